"""The user's tables, read by position."""
