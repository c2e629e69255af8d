"""Gives each fit a fresh copy of the user's code, and tells one algorithm from another."""
