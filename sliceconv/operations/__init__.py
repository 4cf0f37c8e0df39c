"""Each command as a function that returns data."""
