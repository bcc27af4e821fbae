"""Ranks of many values among a few sorted ones, without sorting the many."""

import numpy as np

from .arrays import Array, kernel


@kernel
def count_at_most(ordered: Array, values: Array) -> Array:
    """`np.searchsorted(ordered, values, "right")` for distinct `ordered`, in nearly constant time a value.

    An even grid narrows each search to the few entries in the value's own cell.
    """
    counts = np.zeros(len(values), np.int32)
    if len(ordered) == 0:
        return counts
    n_cells = 4 * len(ordered) + 1024
    lowest, span = ordered[0], ordered[-1] - ordered[0]
    per_unit = n_cells / span if 1e-290 < span < np.inf else 0.0
    before_cell = np.zeros(n_cells + 2, np.int32)
    for value in ordered:
        before_cell[_cell(value, lowest, per_unit, n_cells) + 1] += 1
    for cell in range(n_cells + 1):
        before_cell[cell + 1] += before_cell[cell]
    last = len(ordered) - 1
    for row, value in enumerate(values):
        cell = _cell(value, lowest, per_unit, n_cells)
        low, high = before_cell[cell], before_cell[cell + 1]
        while high - low > 1:
            middle = (low + high) >> 1
            low, high = (middle, high) if ordered[middle] <= value else (low, middle)
        counts[row] = low + ((low < high) & (ordered[min(low, last)] <= value))
    return counts


@kernel
def _cell(value: float, lowest: float, per_unit: float, n_cells: int) -> int:
    position = (value - lowest) * per_unit
    return int(min(position, n_cells)) if position > 0 else 0
