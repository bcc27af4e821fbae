"""The page and the export, put together from each analysis's views."""
