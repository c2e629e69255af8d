"""Empty, until views/pages.py no longer imports it."""
