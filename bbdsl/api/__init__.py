"""What Python callers and the command line use: tests, runs and their results."""
