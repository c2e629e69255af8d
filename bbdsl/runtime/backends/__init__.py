"""Where fits run: worker processes, executors and clusters."""
