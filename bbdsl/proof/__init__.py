"""Whether a script keeps its error level, and the most that it can use."""
