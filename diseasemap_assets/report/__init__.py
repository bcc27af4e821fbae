"""Everything that leaves the secure environment: the report, its figures and the export."""
