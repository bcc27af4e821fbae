"""Disease lists: the study's own, the built-in ones, phecodes and published code lists."""
