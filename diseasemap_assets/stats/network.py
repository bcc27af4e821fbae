"""The graphical-lasso network of variables that far outnumber their observations."""

import numpy as np

from .arrays import Array
from .kernels.network import regress_each_on_the_rest

N_PENALTIES = 10


def correlations(rows: Array) -> Array:
    """Pearson's r between rows; 0 with one that is constant."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.nan_to_num(np.corrcoef(rows))


def penalty_grid(observations: Array) -> Array:
    """From the penalty that leaves no edge down to 1% of it."""
    return _strongest(correlations(observations.T)) * np.geomspace(1, 0.01, N_PENALTIES)


def _strongest(correlation: Array) -> float:
    return float(np.abs(np.triu(correlation, 1)).max())


def fit_precision(observations: Array, penalty: float) -> Array:
    """The sparse inverse of the correlation matrix, with the diagonal not penalised, as R's `glasso`.

    The matrix is singular. scikit-learn's solver then stops at some penalties, when a midway precision matrix is not
    positive definite. This one (Friedman, Hastie and Tibshirani 2008) keeps the covariance matrix, which stays so.
    """
    sample = correlations(observations.T)
    np.fill_diagonal(sample, 1)
    shrinkage = min(penalty / max(_strongest(sample), 1e-300), 1.0)
    covariance = (1 - shrinkage) * sample + shrinkage * np.eye(len(sample))
    slopes = regress_each_on_the_rest(sample, covariance, penalty)
    residual_variance = 1 - np.sum(slopes * covariance, axis=1, keepdims=True)
    precision = (np.eye(len(sample)) - slopes) / residual_variance
    return (precision + precision.T) / 2


def held_out_log_likelihood(precision: Array, training: Array, held_out: Array) -> float:
    standard = (held_out - training.mean(axis=0)) / np.maximum(training.std(axis=0), 1e-12)
    mean_square = np.sum(standard @ precision * standard) / len(standard)
    return float(np.linalg.slogdet(precision).logabsdet - mean_square) / 2


def partial_correlations(precision: Array) -> Array:
    root = np.sqrt(np.diag(precision))
    return -precision / np.outer(root, root)
