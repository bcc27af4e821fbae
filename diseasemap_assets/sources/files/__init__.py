"""Any table in any file, and what its cells mean."""
