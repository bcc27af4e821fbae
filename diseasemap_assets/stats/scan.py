"""Many exposures against one outcome: a score test for all of them at once, then exact fits where it matters."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from .arrays import Array
from .compact import CompactMatrix
from .cox import CoxFit, fit_timeline
from .kernels.scan import moments
from .risk_sets import Timeline


@dataclass(frozen=True)
class Exposures:
    """Exposures in SD units, less their regression on the confounders, and zero where missing.

    Subtracting that regression changes no adjusted hazard ratio. It lets one confounder model serve exposures that
    are measured in different people, because each is orthogonal to the confounders among its own people.
    """

    confounders: Array
    null_design: CompactMatrix  # the confounders again, as every fit of them alone takes them
    values: Array  # exposures x people
    is_measured: Array

    @classmethod
    def of(cls, exposures: Array, confounders: Array) -> Exposures:
        centred = confounders - confounders.mean(axis=0)
        basis = np.c_[np.ones(len(centred)), centred]
        gram = basis.T @ basis
        is_measured = ~np.isnan(exposures)
        values = np.zeros(exposures.shape, np.float32)
        for row, (exposure, has_it) in enumerate(zip(exposures, is_measured, strict=True)):
            values[row] = _residual(exposure, has_it, basis, gram)
        confounders = np.ascontiguousarray(confounders)
        return cls(confounders, CompactMatrix.of(confounders), values, is_measured)


def _residual(exposure: Array, has_it: Array, basis: Array, gram: Array) -> Array | float:
    """The exposure in SD units less its regression on `basis`, or zero if that leaves nothing."""
    measured = exposure[has_it]
    if len(measured) < 2 or np.ptp(measured) == 0:
        return 0.0
    standard = np.where(has_it, exposure - measured.mean(), 0) / measured.std(ddof=1)
    absent = basis[~has_it]
    gram_of_measured = gram - absent.T @ absent
    slopes = np.linalg.lstsq(gram_of_measured, standard @ basis, rcond=1e-10)[0]
    residual = np.where(has_it, standard - basis @ slopes, 0)
    return residual if residual @ residual > 1e-10 * len(measured) else 0.0


class _Scores(NamedTuple):
    score: Array
    variance: Array
    skew: Array


class _Estimate(NamedTuple):
    log_hr: float
    se: float
    p: float


class Scan(NamedTuple):
    """An entry for each exposure. `p` is NaN where there are too few cases or nothing to estimate."""

    n_cases: Array
    log_hr: Array
    se: Array
    p: Array
    is_exact: Array


def scan(exposures: Exposures, time: Array, event: Array, refit_below: float = 0.1, min_cases: int = 2) -> Scan:
    """Follow-up starts at time 0, and a row whose time is 0 or less is left out."""
    event = event & (time > 0)
    n_cases = exposures.is_measured[:, event].sum(axis=1)
    log_hr, se, p = np.full((3, len(n_cases)), np.nan)
    is_exact = np.zeros(len(n_cases), bool)
    if event.sum() < min_cases:
        return Scan(n_cases, log_hr, se, p, is_exact)

    # A confounder level with no case sends its coefficient to minus infinity, and the fit then stands at that limit.
    null = fit_timeline(exposures.null_design, Timeline.of(time, event))
    score, variance, skew = _score_statistics(exposures, null.expected_events(), event)
    is_tested = (n_cases >= min_cases) & (variance > 1e-9 * n_cases)
    variance = np.where(is_tested, variance, np.nan)
    z = score / np.sqrt(variance)
    log_hr = score / variance
    se = 1 / np.sqrt(variance)
    p = _two_sided(_without_skew(z, skew))

    is_exact = np.minimum(p, _two_sided(z)) < refit_below
    for row in np.flatnonzero(is_exact).tolist():
        log_hr[row], se[row], p[row] = _refit(exposures, row, time, event, null, log_hr[row])
    return Scan(n_cases, log_hr, se, p, is_exact)


def _score_statistics(exposures: Exposures, expected: Array, event: Array) -> _Scores:
    """Each exposure's score at a hazard ratio of 1, given each row's `expected` events under the confounders."""
    centred = exposures.confounders - expected @ exposures.confounders / expected.sum()
    basis = np.c_[np.ones(len(expected)), centred]
    weighted_basis = basis * expected[:, None]
    martingale_residuals = event - expected
    products = (exposures.values @ np.c_[martingale_residuals, weighted_basis].astype(np.float32)).astype(float)
    score, with_basis = products[:, 0], products[:, 1:]
    total = with_basis[:, 0]

    # Sums over the measured people, weighted by their expected events.
    n_expected, square, cube = moments(exposures.values, exposures.is_measured, expected.astype(np.float32))
    share_measured = np.maximum(n_expected / expected.sum(), 1e-12)
    inverse_gram = np.linalg.pinv(basis.T @ weighted_basis, hermitian=True)
    explained = np.sum(with_basis @ inverse_gram * with_basis, axis=1) / share_measured
    mean = total / np.maximum(n_expected, 1e-12)
    third_moment = cube - 3 * mean * square + 2 * n_expected * mean**3

    # Chance puts more or fewer cases among the measured than the confounder model expects. The test conditions on it.
    n_observed = exposures.is_measured[:, event].sum(axis=1)
    surplus = n_observed / np.maximum(n_expected, 1e-12)
    variance = np.maximum((square - explained) * surplus, 1e-30)
    return _Scores(score - (surplus - 1) * total, variance, third_moment * surplus / variance**1.5)


def _without_skew(z: Array, skew: Array) -> Array:
    """Wilson and Hilferty's cube root, for a statistic with this skewness."""
    skew = np.where(np.abs(skew) < 1e-6, 1e-6, skew)
    return 6 / skew * (np.cbrt(1 + skew * z / 2) - 1) + skew / 6


def _two_sided(z: Array | float) -> Array:
    return np.asarray(2 * ndtr(-np.abs(z)))


def _refit(exposures: Exposures, row: int, time: Array, event: Array, null: CoxFit, guess: float) -> _Estimate:
    """The exact fit of one exposure, in the people who have it."""
    has_it = exposures.is_measured[row]
    timeline = Timeline.of(np.where(has_it, time, 0), event & has_it)
    if not has_it.all():
        null = fit_timeline(exposures.null_design, timeline, start=np.nan_to_num(null.coef))
    x = np.concatenate([exposures.confounders, exposures.values[row, :, None]], axis=1)
    start = np.r_[np.nan_to_num(null.coef), np.clip(guess, -0.3, 0.3)]
    fit = fit_timeline(CompactMatrix.of(x), timeline, start=start)
    log_hr, se = fit.coef[-1], fit.se[-1]
    if np.isnan(log_hr):
        return _Estimate(np.nan, np.nan, np.nan)

    # Wald's p-value is far too small for a skewed exposure with few cases. Barndorff-Nielsen's r* is not.
    likelihood_ratio = max(2 * (fit.loglik - null.loglik), 0)
    signed_root = np.sign(log_hr) * np.sqrt(likelihood_ratio)
    wald = log_hr / se
    correction = np.log(wald / signed_root) / signed_root if abs(signed_root) > 0.1 else 0.0
    return _Estimate(log_hr, se, float(_two_sided(signed_root + correction)))
