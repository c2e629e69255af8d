"""What runs found, as data. Results do not know how they are shown."""
