"""The compiled loops of `stats.scan`."""

import numpy as np

from diseasemap_assets.stats.arrays import Array

from .compiler import kernel


@kernel
def moments(values: Array, is_measured: Array, weight: Array) -> Array:
    sums = np.zeros((3, len(values)))
    for row in range(len(values)):
        mass = square = cube = np.float32(0)
        for i in range(values.shape[1]):
            weighted_square = weight[i] * values[row, i] * values[row, i]
            mass += weight[i] * np.float32(is_measured[row, i])
            square += weighted_square
            cube += weighted_square * values[row, i]
        sums[0, row], sums[1, row], sums[2, row] = mass, square, cube
    return sums
