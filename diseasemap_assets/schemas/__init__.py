"""One pandera schema for each table. Validation, Dagster's and DuckDB's column descriptions, the data dictionary
and the disclosure control of exports all come from it."""

from ..declarations.tables import TABLES, Schema, conform, count_columns, empty, is_private, published_name
from . import biomarkers, cohort, comorbidity, extensions, publication, risk_factors

__all__ = [
    "TABLES",
    "Schema",
    "biomarkers",
    "cohort",
    "comorbidity",
    "conform",
    "count_columns",
    "empty",
    "extensions",
    "is_private",
    "publication",
    "published_name",
    "risk_factors",
]
