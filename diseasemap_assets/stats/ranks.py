"""Ranks of many values among a few sorted ones, without sorting the many."""

import numpy as np

from .arrays import Array
from .kernels.ranks import look_up, search


def count_at_most(ordered: Array, values: Array) -> Array:
    """`np.searchsorted(ordered, values, "right")` for distinct `ordered`, in nearly constant time a value."""
    if len(ordered) == 0:
        return np.zeros(len(values), np.int32)
    if values.dtype.kind == "i" and int(ordered[-1]) - int(ordered[0]) < len(values):
        below = int(ordered[0]) - 1
        counts = np.cumsum(np.bincount(ordered - below), dtype=np.int32)
        return look_up(counts, below, values)
    return search(np.append(ordered, np.nan), values)
