"""Data files as pandas frames."""
