"""The mathematics of searching a small finite space, for `exhaustive` evidence."""
