"""The Dagster graph: thin assets over the methods, their checks, one resource, one job, a sensor and a schedule."""
