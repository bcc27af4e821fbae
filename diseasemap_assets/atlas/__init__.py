"""The atlas file: building and opening it, and what may leave it."""
