"""Frames and settings as a notebook holds them, made into what a study's files can hold."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from diseasemap_assets.plumbing.errors import StudyError


def as_polars(frame: Any, name: str) -> pl.DataFrame:
    import pandas

    if isinstance(frame, pl.LazyFrame):
        return frame.collect()
    if isinstance(frame, pl.DataFrame):
        return frame
    if not isinstance(frame, pandas.DataFrame):
        raise StudyError(f"{name} must be a polars or pandas data frame, not a {type(frame).__name__}.")
    is_index_data = any(frame.index.names) and not set(frame.index.names) & set(frame.columns)
    frame = frame.reset_index() if is_index_data else frame
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise StudyError(f"{name} has more than one column named {repeated}; keep one.")
    return pl.DataFrame({str(column): _as_series(values) for column, values in frame.items()})


def _as_series(values: Any) -> pl.Series:
    import pandas

    if isinstance(values.dtype, pandas.CategoricalDtype):
        return pl.Series(values.astype("string")).cast(pl.Categorical)
    if values.dtype == object:  # which can mix numbers, words and lists, as the cells of a file can
        return pl.Series(values.map(_list_as_cell).astype("string"))
    if isinstance(values.dtype, pandas.PeriodDtype | pandas.IntervalDtype):
        return pl.Series(values.astype("string"))
    return pl.Series(values)


def _list_as_cell(value: Any) -> Any:
    is_list = isinstance(value, list | tuple | set) or getattr(value, "ndim", 0) > 0
    return "|".join(map(str, value)) if is_list else value


def as_setting(value: Any) -> Any:
    """Arrays become lists, and NumPy's numbers Python's. A setting of None is left at its default."""
    if isinstance(value, Mapping):
        return {str(name): as_setting(each) for name, each in value.items() if each is not None}
    if isinstance(value, list | tuple | range | pl.Series):
        return [as_setting(each) for each in value]
    if isinstance(value, set):
        return as_setting(sorted(value))
    if isinstance(value, Path):
        return str(value.absolute())
    return as_setting(value.tolist()) if hasattr(value, "tolist") else value
