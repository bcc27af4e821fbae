"""`Study` and `Atlas`. Every command is a thin call of these."""
