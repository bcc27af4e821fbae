"""Comparisons between estimates that are normal with known covariances."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from .arrays import Array

Z_95 = 1.959964  # half a 95% interval, in standard errors


class Test(NamedTuple):
    statistic: float
    p: float


def chi_square(estimate: Array, cov: Array) -> Test:
    """Wald's test of a mean of zero."""
    statistic = float(estimate @ np.linalg.solve(cov, estimate))
    return Test(statistic, float(chdtrc(len(estimate), statistic)))


def benjamini_hochberg(p: Array) -> Array:
    from scipy.stats import false_discovery_control

    return np.asarray(false_discovery_control(p)) if len(p) else np.empty(0)


class Bhattacharyya:
    """The two terms of the distance between every two fits, in SciPy's condensed order.

    The covariances are factorised once, so the first term is cheap to repeat for resampled estimates.
    """

    def __init__(self, covs: Array) -> None:
        self.covs = covs
        self.first, self.second = np.triu_indices(len(covs), 1)
        self.roots = np.linalg.cholesky((covs[self.first] + covs[self.second]) / 2)

    @cached_property
    def _whitening(self) -> Array:
        return np.linalg.inv(self.roots)

    def mean_term(self, means: Array) -> Array:
        white = np.einsum("ijk,ik->ij", self._whitening, means[self.first] - means[self.second])
        return np.sum(white**2, axis=1) / 8

    @cached_property
    def shape_term(self) -> Array:
        own = _half_log_determinants(np.linalg.cholesky(self.covs))
        return np.maximum(_half_log_determinants(self.roots) - (own[self.first] + own[self.second]) / 2, 0)

    def distance(self, means: Array) -> Array:
        return self.mean_term(means) + self.shape_term


def _half_log_determinants(roots: Array) -> Array:
    return np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)
