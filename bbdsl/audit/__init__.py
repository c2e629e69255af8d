"""Searches for an unstable algorithm that a script certifies too often."""
