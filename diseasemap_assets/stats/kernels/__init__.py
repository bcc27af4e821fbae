"""The compiled loops. Each module serves its namesake in `stats`."""
