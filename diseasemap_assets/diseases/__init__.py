"""Disease lists: the built-in one, users' own, and which recorded codes they select."""
