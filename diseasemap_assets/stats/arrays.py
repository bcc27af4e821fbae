"""The array type, and the checks on arrays that callers pass in."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]


def as_floats(name: str, values: ArrayLike) -> Array:
    try:
        return np.atleast_1d(np.asarray(values, dtype=np.float64))
    except TypeError, ValueError:
        pass  # NumPy's message quotes the value, which may be a participant's
    raise ValueError(f"{name} must hold numbers only")


def as_column(name: str, values: ArrayLike, n_rows: int | None = None) -> Array:
    """One finite number a row."""
    column = as_floats(name, values)
    if column.ndim != 1:
        raise ValueError(f"{name} must have one dimension, not {column.ndim}")
    require_length(name, column, n_rows)
    require_finite(name, column)
    return np.ascontiguousarray(column)


def as_events(event: ArrayLike, n_rows: int) -> Array:
    column = np.asarray(event)
    if column.dtype == bool and column.shape == (n_rows,):
        return np.ascontiguousarray(column)
    column = as_column("event", column, n_rows)
    happened = column == 1
    if np.count_nonzero(column) != np.count_nonzero(happened):
        raise ValueError("event must hold only 0 and 1, or False and True")
    return happened


def require_length(name: str, values: Array, n_rows: int | None) -> None:
    if n_rows is not None and len(values) != n_rows:
        raise ValueError(f"{name} has length {len(values)}, but the other arrays have length {n_rows}")


def require_finite(name: str, values: Array) -> None:
    if n_bad := values.size - np.count_nonzero(np.isfinite(values)):
        raise ValueError(f"{name} has {n_bad} NaN or infinite values; drop or fill those rows first")
