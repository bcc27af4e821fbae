"""Many exposures against one outcome: a score test for all of them at once, then exact fits where it matters."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from .arrays import Array, kernel
from .compact import CompactMatrix
from .cox import CoxFit, fit_timeline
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
        basis = np.c_[np.ones(len(confounders)), confounders - confounders.mean(axis=0)]
        gram, is_measured = basis.T @ basis, ~np.isnan(exposures)
        values = np.zeros(exposures.shape, np.float32)
        for row, (exposure, has_it) in enumerate(zip(exposures, is_measured, strict=True)):
            if has_it.sum() > 1 and np.ptp(exposure[has_it]) > 0:
                standard = np.where(has_it, exposure - exposure[has_it].mean(), 0) / exposure[has_it].std(ddof=1)
                absent = basis[~has_it]
                slopes = np.linalg.lstsq(gram - absent.T @ absent, standard @ basis, rcond=1e-10)[0]
                rest = np.where(has_it, standard - basis @ slopes, 0)
                values[row] = rest if rest @ rest > 1e-10 * has_it.sum() else 0
        confounders = np.ascontiguousarray(confounders)
        return cls(confounders, CompactMatrix.of(confounders), values, is_measured)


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
    log_hr, se, p = score / variance, 1 / np.sqrt(variance), _two_sided(_without_skew(z, skew))

    is_exact = np.minimum(p, _two_sided(z)) < refit_below
    for row in np.flatnonzero(is_exact).tolist():
        log_hr[row], se[row], p[row] = _refit(exposures, row, time, event, null, log_hr[row])
    return Scan(n_cases, log_hr, se, p, is_exact)


def _score_statistics(exposures: Exposures, expected: Array, event: Array) -> tuple[Array, Array, Array]:
    centred = exposures.confounders - expected @ exposures.confounders / expected.sum()
    basis = np.c_[np.ones(len(expected)), centred]
    weighted = basis * expected[:, None]
    products = (exposures.values @ np.c_[event - expected, weighted].astype(np.float32)).astype(float)
    score, cross = products[:, 0], products[:, 1:]
    mass, square, cube = _moments(exposures.values, exposures.is_measured, expected.astype(np.float32))
    share = np.maximum(mass / expected.sum(), 1e-12)
    explained = np.sum(cross @ np.linalg.pinv(basis.T @ weighted, hermitian=True) * cross, axis=1) / share
    mean = cross[:, 0] / np.maximum(mass, 1e-12)
    variance = square - explained
    # Chance puts more or fewer cases among the measured than the confounder model expects. The test conditions on it.
    surplus = exposures.is_measured[:, event].sum(axis=1) / np.maximum(mass, 1e-12)
    third = (cube - 3 * mean * square + 2 * mass * mean**3) * surplus
    variance = np.maximum(variance * surplus, 1e-30)
    return score - (surplus - 1) * cross[:, 0], variance, third / variance**1.5


@kernel
def _moments(values: Array, is_measured: Array, weight: Array) -> Array:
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


def _without_skew(z: Array, skew: Array) -> Array:
    """Wilson and Hilferty's cube root, for a statistic with this skewness."""
    skew = np.where(np.abs(skew) < 1e-6, 1e-6, skew)
    return 6 / skew * (np.cbrt(1 + skew * z / 2) - 1) + skew / 6


def _two_sided(z: Array | float) -> Array:
    return np.asarray(2 * ndtr(-np.abs(z)))


def _refit(
    exposures: Exposures, row: int, time: Array, event: Array, null: CoxFit, guess: float
) -> tuple[float, float, float]:
    has_it = exposures.is_measured[row]
    start = np.nan_to_num(null.coef)
    timeline = Timeline.of(np.where(has_it, time, 0), event & has_it)
    if not has_it.all():
        null = fit_timeline(exposures.null_design, timeline, start=start)
    x = np.concatenate([exposures.confounders, exposures.values[row, :, None]], axis=1)
    fit = fit_timeline(CompactMatrix.of(x), timeline, start=np.r_[np.nan_to_num(null.coef), np.clip(guess, -0.3, 0.3)])
    log_hr, se = fit.coef[-1], fit.se[-1]
    if np.isnan(log_hr):
        return np.nan, np.nan, np.nan
    # Wald's p-value is far too small for a skewed exposure with few cases. Barndorff-Nielsen's r* is not.
    root = np.sign(log_hr) * np.sqrt(max(2 * (fit.loglik - null.loglik), 0))
    return log_hr, se, float(_two_sided(root + np.log(log_hr / se / root) / root if abs(root) > 0.1 else root))
