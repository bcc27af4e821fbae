"""The compiled loops of `stats.penalised_cox`."""

import numpy as np

from diseasemap_assets.stats.arrays import Array

from .compiler import kernel


@kernel
def column_sums(x: Array, rows: Array) -> Array:
    """Of the values, and of their squares."""
    sums = np.zeros((2, x.shape[1]))
    for row in rows:
        for j in range(x.shape[1]):
            value = np.float64(x[row, j])
            sums[0, j] += value
            sums[1, j] += value * value
    return sums
