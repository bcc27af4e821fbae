"""Where a frame keeps the variables that users name.

polars reads some column names as patterns, and a user's could clash with one of ours. So each gets a prefix.
"""

from collections.abc import Mapping

import polars as pl

PREFIX = "variable:"


def key(name: str) -> str:
    """The column that holds a variable. Sex is the cohort's own."""
    return name if name == "sex" else PREFIX + name


def column(name: str) -> pl.Expr:
    return pl.col(key(name))


def variables_in(frame: pl.DataFrame) -> dict[str, pl.Series]:
    return {values.name.removeprefix(PREFIX): values for values in frame if values.name.startswith(PREFIX)}


def as_columns(variables: Mapping[str, pl.Series]) -> list[pl.Series]:
    return [values.alias(key(name)) for name, values in variables.items()]
