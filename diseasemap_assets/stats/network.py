"""The graphical-lasso network of variables that far outnumber their observations."""

import numpy as np

from .arrays import Array, kernel
from .descent import coordinate_descent

N_PENALTIES = 10
MAX_ROUNDS = 500
TOLERANCE = 1e-4  # of the penalty, for the largest change of a covariance in one round


def correlations(rows: Array) -> Array:
    """Pearson's r between rows; 0 with one that is constant."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.nan_to_num(np.corrcoef(rows))


def penalty_grid(observations: Array) -> Array:
    """From the penalty that leaves no edge down to 1% of it."""
    return np.abs(np.triu(correlations(observations.T), 1)).max() * np.geomspace(1, 0.01, N_PENALTIES)


def fit_precision(observations: Array, penalty: float) -> Array:
    """The sparse inverse of the correlation matrix, with the diagonal not penalised, as R's `glasso`.

    The matrix is singular. scikit-learn's solver then stops at some penalties, when a midway precision matrix is not
    positive definite. This one (Friedman, Hastie and Tibshirani 2008) keeps the covariance matrix, which stays so.
    """
    sample = correlations(observations.T)
    np.fill_diagonal(sample, 1)
    shrinkage = min(penalty / max(np.abs(np.triu(sample, 1)).max(), 1e-300), 1.0)
    covariance = (1 - shrinkage) * sample + shrinkage * np.eye(len(sample))
    slopes = _regress_each_on_the_rest(sample, covariance, penalty)
    precision = (np.eye(len(sample)) - slopes) / (1 - np.sum(slopes * covariance, axis=1, keepdims=True))
    return (precision + precision.T) / 2


@kernel
def _regress_each_on_the_rest(sample: Array, covariance: Array, penalty: float) -> Array:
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


def held_out_log_likelihood(precision: Array, training: Array, held_out: Array) -> float:
    standard = (held_out - training.mean(axis=0)) / np.maximum(training.std(axis=0), 1e-12)
    return float(np.linalg.slogdet(precision)[1] - np.sum(standard @ precision * standard) / len(standard)) / 2


def partial_correlations(precision: Array) -> Array:
    root = np.sqrt(np.diag(precision))
    return -precision / np.outer(root, root)
