"""The Cox model with delayed entry, strata and Efron's ties."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, as_column, as_events, as_floats, require_finite, require_length
from .compact import CompactMatrix
from .kernels.linear_algebra import partial_inverse
from .partial_likelihood import CoxProblem, Likelihood
from .proportional_hazards import PHTest, score_test
from .risk_sets import Timeline, build_risk_sets

MAX_STEPS = 100
MAX_HALVINGS = 40
PACE = 50
# The Newton decrement is the squared distance to the optimum in standard errors.
CONVERGED_DECREMENT = 1e-10
SAMPLE_DECREMENT_PER_CASE = 1e-3
SAMPLE_CONTROLS = 8_000


@dataclass(frozen=True)
class CoxFit:
    """An aliased or diverging column has NaN for its coefficient and in its row and column of `cov`."""

    coef: Array
    cov: Array
    loglik: float
    converged: bool
    aliased: Array  # the column is constant within risk sets, or a combination of earlier ones
    diverged: Array  # the likelihood keeps rising as this coefficient runs to infinity
    _at: Likelihood = field(repr=False)
    _timeline: Timeline = field(repr=False)

    @property
    def se(self) -> Array:
        return np.sqrt(np.diag(self.cov))

    def ph_test(self) -> PHTest:
        """The score test of proportional hazards, as R's `cox.zph`."""
        if not self.converged:
            raise ValueError("the fit did not converge, so proportional hazards cannot be tested")
        return score_test(self._at, self._timeline, ~self.aliased, np.nan_to_num(self.cov))

    def expected_events(self) -> Array:
        """Each row's fitted cumulative hazard over its follow-up."""
        return self._at.expected

    def shifts(self, multipliers: Array) -> Array:
        """How the coefficients move, to first order, when each column of `multipliers` is added to the rows' weights.

        With the identity matrix this gives R's `dfbeta` residuals.
        """
        return self._at.score_shifts(multipliers) @ np.nan_to_num(self.cov)


def fit_cox(
    x: ArrayLike, time: ArrayLike, event: ArrayLike, entry: ArrayLike | None = None, strata: ArrayLike | None = None
) -> CoxFit:
    """Fit a Cox model in which each row of `x` is at risk on (entry, time].

    `event` is 1 where follow-up ends in the event. `strata` takes any labels. Raises `ValueError` on missing
    values, lengths that differ, follow-up that ends on or before entry, and data with no event.
    """
    design = as_floats("x", x)
    design = design[:, None] if design.ndim == 1 else design
    if design.ndim != 2 or design.shape[1] == 0:
        raise ValueError(f"x must have one row a person and at least one column, not the shape {design.shape}")
    matrix = CompactMatrix.of(design)
    if not np.isfinite(np.vdot(matrix.dense, matrix.dense)):  # one quick pass finds NaN and overflow alike
        require_finite("x", design)
        raise ValueError("x has values too large to square; rescale them")
    exits = as_column("time", time, len(design))
    events = as_events(event, len(design))
    entries = None if entry is None else as_column("entry", entry, len(design))
    if entries is not None and (n_empty := np.count_nonzero(exits <= entries)):
        raise ValueError(f"time must be after entry, but {n_empty} rows exit on or before their entry")
    if not events.any():
        raise ValueError("there is no event, so there is nothing to fit")
    codes = None if strata is None else _stratum_codes(strata, len(design))
    return fit_timeline(matrix, Timeline.of(exits, events, entries), codes)


def fit_timeline(
    x: CompactMatrix, timeline: Timeline, strata: Array | None = None, start: Array | None = None
) -> CoxFit:
    """`fit_cox` for arrays known to be sound. Rows with empty follow-up are left out without copying `x`."""
    problem = CoxProblem.of(x, build_risk_sets(timeline, strata))
    optimum = _from_sample(problem) if start is None else _from(problem, start, CONVERGED_DECREMENT)
    if optimum is None or not optimum.converged:
        optimum = _from(problem, np.zeros(x.n_columns), CONVERGED_DECREMENT)
    is_known = optimum.is_fitted & ~optimum.diverged
    cov = np.where(np.outer(is_known, is_known), optimum.inverse, np.nan)
    coef = np.where(is_known, optimum.coef, np.nan)
    return CoxFit(
        coef, cov, optimum.at.loglik, optimum.converged, ~optimum.is_fitted, optimum.diverged, optimum.at, timeline
    )


def _stratum_codes(strata: ArrayLike, n_rows: int) -> Array:
    labels = np.asarray(strata)
    if labels.ndim != 1:
        raise ValueError("strata must have one label a row")
    require_length("strata", labels, n_rows)
    if labels.dtype.kind in "iub" and int(labels.max()) - int(labels.min()) < n_rows:
        return np.subtract(labels, labels.min(), dtype=np.int64, casting="unsafe")
    if labels.dtype.kind == "O":
        if any(label is None or label != label for label in labels):
            raise ValueError("strata has missing labels (None or NaN)")
        labels = labels.astype(str)
    elif labels.dtype.kind == "f":
        require_finite("strata", labels)
    return np.searchsorted(np.unique(labels), labels)


class _Optimum(NamedTuple):
    at: Likelihood  # the last point evaluated, a negligible step from `coef`
    coef: Array
    inverse: Array
    is_fitted: Array
    diverged: Array
    converged: bool


def _from_sample(problem: CoxProblem) -> _Optimum | None:
    """Start from a fit on the cases and some controls. None if that would not pay, or if anything is amiss."""
    n_cases = len(problem.risk_sets.cases)
    n_controls = max(SAMPLE_CONTROLS, 2 * n_cases, 200 * problem.x.n_columns)
    if len(problem.x) < 4 * n_controls:
        return None
    tolerance = SAMPLE_DECREMENT_PER_CASE * n_cases
    rough = _from(problem.sample(n_controls), np.zeros(problem.x.n_columns), tolerance, pace=3)
    if not (rough.converged and rough.is_fitted.all()):
        return None
    return _climb(Likelihood(problem, rough.coef), rough.inverse, rough.is_fitted, CONVERGED_DECREMENT, is_exact=False)


def _from(problem: CoxProblem, start: Array, tolerance: float, pace: float = PACE) -> _Optimum:
    at = Likelihood(problem, start)
    is_fitted, inverse = partial_inverse(at.information, at.size)
    return _climb(at, inverse, is_fitted, tolerance, is_exact=True, pace=pace)


def _climb(
    at: Likelihood, inverse: Array, is_fitted: Array, tolerance: float, is_exact: bool, pace: float = PACE
) -> _Optimum:
    """Newton's method that keeps an old information matrix for as long as each step divides the decrement by `pace`."""
    previous_decrement = np.inf
    step = np.zeros_like(at.coef)
    for _ in range(MAX_STEPS):
        decrement = at.score @ inverse @ at.score
        is_gaining_fast = tolerance < decrement < previous_decrement / pace
        if not is_exact and not is_gaining_fast:
            has_information, exact = partial_inverse(at.information, np.where(is_fitted, at.size, np.inf))
            if not has_information[is_fitted].all():
                break
            inverse, is_exact = exact, True
            decrement = at.score @ inverse @ at.score
        step = inverse @ at.score
        if is_exact and decrement <= tolerance:
            # At a true optimum the steps vanish with the decrement. On the way to infinity they keep their length.
            if _reach(at, step).max() < 1e3 * np.sqrt(tolerance):
                none = np.zeros_like(is_fitted)
                return _Optimum(at, at.coef + step, inverse, is_fitted, diverged=none, converged=True)
            if decrement < tolerance * 1e-3:
                break
        higher = _uphill(at, step)
        if higher is None:
            break
        inverse = _secant_update(inverse, higher.coef - at.coef, at.score - higher.score)
        at, is_exact, previous_decrement = higher, False, decrement
    reach = _reach(at, step)
    has_settled = reach < 0.01 * reach.max()
    return _Optimum(at, at.coef, inverse, is_fitted, diverged=is_fitted & ~has_settled, converged=False)


def _reach(at: Likelihood, step: Array) -> Array:
    """How far each term's step moves the log hazard ratio between a typical row and the centre."""
    x = at.problem.x
    some_rows = x.rows(np.arange(0, len(x), len(x) // 256 + 1))
    some_cases = at.problem.case_x[:256]
    distance = np.abs(np.concatenate([some_rows, some_cases]))
    typical = distance.sum(axis=0) / np.maximum(np.count_nonzero(distance, axis=0), 1)
    if step[typical == 0].any():  # a level too rare to be among those rows
        typical = np.where(typical == 0, np.sqrt(x.gram(np.ones(len(x))).diagonal()), typical)
    return np.abs(step) * typical


def _uphill(at: Likelihood, step: Array) -> Likelihood | None:
    rounding = 1e-13 * (abs(at.loglik) + len(at.problem.risk_sets.cases))
    for halvings in range(MAX_HALVINGS):
        trial = Likelihood(at.problem, at.coef + step / 2**halvings)
        if trial.loglik >= at.loglik - rounding:
            return trial
    return None


def _secant_update(inverse: Array, step: Array, score_drop: Array) -> Array:
    """BFGS: correct the inverse information by what the last step showed."""
    curvature = step @ score_drop
    if not curvature > 0:
        return inverse
    moved, column = inverse @ score_drop / curvature, step[:, None]
    return inverse + column * (step * (1 + score_drop @ moved) / curvature - moved) - moved[:, None] * step
