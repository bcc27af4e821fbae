"""The compiled loops of `stats.ranks`."""

import numpy as np

from diseasemap_assets.stats.arrays import Array

from .compiler import kernel
from .lanes import item


@kernel
def look_up(table: Array, origin: int, values: Array) -> Array:
    found = np.empty(len(values), np.int32)
    for row in range(len(values)):
        found[row] = item(table, min(max(values[row] - origin, 0), len(table) - 1))
    return found


@kernel
def search(ordered: Array, values: Array) -> Array:
    """An even grid narrows each search to the few entries in the value's own cell. `ordered` ends with a NaN."""
    n_cells = 8 * len(ordered) + 1024
    lowest, span = ordered[0], ordered[-2] - ordered[0]
    per_unit = n_cells / span if 1e-290 < span < np.inf else 0.0
    before_cell = np.zeros(n_cells + 2, np.int32)
    for value in ordered[:-1]:
        before_cell[_cell(value, lowest, per_unit, n_cells) + 1] += 1
    for cell in range(n_cells + 1):
        before_cell[cell + 1] += before_cell[cell]
    counts = np.empty(len(values), np.int32)
    for row in range(len(values)):
        counts[row] = _cell(values[row], lowest, per_unit, n_cells)
    for row in range(len(values)):
        low, high = item(before_cell, counts[row]), item(before_cell, counts[row] + 1)
        while high - low > 1:
            middle = (low + high) >> 1
            low, high = (middle, high) if ordered[middle] <= values[row] else (low, middle)
        counts[row] = low + (item(ordered, low) <= values[row])
    return counts


@kernel
def _cell(value: float, lowest: float, per_unit: float, n_cells: int) -> np.int32:
    position = (value - lowest) * per_unit
    return np.int32(min(position if position > 0 else 0.0, np.float64(n_cells)))
