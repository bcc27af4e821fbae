"""Ages in years as whole days."""

import polars as pl

DAYS_PER_YEAR = 365.25


def ages_in_days(years: pl.Series) -> pl.Series:
    """At + 0.5 every fourth whole age would be an exact tie, and rounding error would decide its day."""
    return (years * DAYS_PER_YEAR + 0.51).floor().cast(pl.Int32)


def in_days(years: float) -> int:
    return int(ages_in_days(pl.Series([float(years)])).item())
