"""Finds what one fit leaves on disk for another."""
