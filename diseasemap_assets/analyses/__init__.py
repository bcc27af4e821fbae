"""A folder for each question. They meet only through their tables, and `catalogue` lists them."""
