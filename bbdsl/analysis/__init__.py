"""What can be known of a script without data: validity, cost and power."""
