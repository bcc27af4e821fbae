"""The graphical-lasso network of variables that far outnumber their observations."""

import warnings

import numpy as np

from .arrays import Array

N_PENALTIES = 10


def penalty_grid(observations: Array) -> Array:
    """From the penalty that leaves no edge down to 1% of it."""
    return np.abs(np.triu(np.corrcoef(observations.T), 1)).max() * np.geomspace(1, 0.01, N_PENALTIES)


def fit_precision(observations: Array, penalty: float) -> Array | None:
    """The sparse inverse of the correlation matrix, or None where the solver breaks down."""
    from sklearn.covariance import graphical_lasso
    from sklearn.exceptions import ConvergenceWarning

    # The matrix is singular, and scikit-learn's default inner tolerance then loses positive definiteness.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        try:
            return np.asarray(
                graphical_lasso(np.corrcoef(observations.T), penalty, enet_tol=1e-7, max_iter=2000, tol=1e-2)[1]
            )
        except FloatingPointError:
            return None


def held_out_log_likelihood(precision: Array, training: Array, held_out: Array) -> float:
    standard = (held_out - training.mean(axis=0)) / training.std(axis=0)
    return float(np.linalg.slogdet(precision)[1] - np.sum(standard @ precision * standard) / len(standard)) / 2


def partial_correlations(precision: Array) -> Array:
    root = np.sqrt(np.diag(precision))
    return -precision / np.outer(root, root)
