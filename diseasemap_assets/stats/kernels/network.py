"""The compiled loops of `stats.network`."""

import numpy as np

from diseasemap_assets.stats.arrays import Array

from .compiler import kernel
from .descent import coordinate_descent

MAX_ROUNDS = 500
TOLERANCE = 1e-4  # of the penalty, for the largest change of a covariance in one round


@kernel
def regress_each_on_the_rest(sample: Array, covariance: Array, penalty: float) -> Array:
    """Each variable's lasso slopes on the others, a row for each. `covariance` is moved to the solution."""
    size = len(sample)
    slopes, l1, everything = np.zeros((size, size)), np.full(size, penalty), np.arange(size)
    tolerance = 1e-3 * penalty**4
    for _ in range(MAX_ROUNDS):
        largest_change = 0.0
        for j in range(size):
            gradient = -sample[j]
            for other in np.flatnonzero(slopes[j]):
                gradient += slopes[j, other] * covariance[other]
            coordinate_descent(covariance, gradient, slopes[j], l1, everything[everything != j], tolerance)
            for k in range(size):
                if k != j:
                    largest_change = max(largest_change, abs(gradient[k] + sample[j, k] - covariance[j, k]))
                    covariance[j, k] = covariance[k, j] = gradient[k] + sample[j, k]
        if largest_change < TOLERANCE * penalty:
            break
        tolerance = min(tolerance, (1e-2 * largest_change) ** 2)
    return slopes
