"""Finds out why a model moves. No certificate rests on this package."""
