"""Ridge and lasso Cox models along a path of penalties, eight penalties in each pass over the data."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.interpolate import BarycentricInterpolator

from .arrays import Array
from .compact import CompactMatrix
from .cox_loss import CoxLoss
from .descent import Descent
from .kernels.lanes import N_LANES
from .kernels.linear_algebra import partial_inverse
from .kernels.penalised_cox import column_sums
from .partial_likelihood import CoxProblem, Likelihood
from .risk_sets import Timeline, build_risk_sets

# The last step moves coefficients of standardised columns by under 1e-5, and what it leaves is ten times less.
DECREMENT_PER_EVENT = 1e-10
ROUGH_DECREMENT = 2.0
CONSTANT_BELOW = 1e-9  # of a column's sum of squares, what rounding could leave of a constant
SAMPLE_ROWS_PER_TERM = 300


@dataclass(frozen=True)
class CoxDesign:
    """A standardised single-precision copy of a design, made once and shared by every disease.

    Single precision halves the memory traffic and moves coefficients by about 1e-7.
    """

    x: Array
    scale: Array
    leverage: Array
    sums: Array  # of each column's values, and of their squares

    @classmethod
    def of(cls, x: Array) -> CoxDesign:
        rows = np.arange(len(x))
        centred = x - x[0]  # so that a constant column is exactly zero
        mean, square = column_sums(centred, rows) / len(x)
        scale = np.where(square > mean**2, np.sqrt(np.abs(square - mean**2)), 1.0)
        centred -= mean
        standard = np.empty(x.shape, np.float32)
        np.divide(centred, scale, out=standard, casting="same_kind")
        leverage = np.einsum("ij,ij->i", standard, standard) + np.float32(1)
        return cls(standard, scale, leverage, column_sums(standard, rows))

    def spread(self, is_included: Array) -> Array:
        """Each column's sample SD over some rows. Most are included, so it is the others that are read."""
        n_included = np.count_nonzero(is_included)
        total, squares = self.sums - column_sums(self.x, np.flatnonzero(~is_included))
        about_mean = squares - total**2 / n_included
        varies = about_mean > CONSTANT_BELOW * self.sums[1]
        return np.sqrt(np.where(varies, about_mean, 0) / max(n_included - 1, 1))


class CoxPath(NamedTuple):
    coef: Array  # a row for each penalty, on the scale of the original columns; zero for an aliased column
    converged: Array


@dataclass(frozen=True)
class Penalty:
    """For each size L: m L / 2 * sum((s b)^2) for ridge, or m L * sum(|s b|) for the lasso.

    m counts the events or the rows, and s is each penalised column's sample SD over the rows in the fit.
    """

    sizes: Array
    is_penalised: Array
    per: Literal["event", "row"] = "event"
    kind: Literal["ridge", "lasso"] = "ridge"


class _SetUp(NamedTuple):
    problem: CoxProblem
    spread: Array  # each column's SD
    strength: Array  # each penalty's weight on each column


def _set_up(design: CoxDesign, time: Array, event: Array, penalty: Penalty) -> _SetUp:
    is_included = time > 0
    risk_sets = build_risk_sets(Timeline.of(time, event & is_included))
    spread = design.spread(is_included)
    m = len(risk_sets.cases) if penalty.per == "event" else np.count_nonzero(is_included)
    unit = spread**2 if penalty.kind == "ridge" else spread
    strength = m * np.outer(penalty.sizes, penalty.is_penalised * unit)
    matrix = CompactMatrix.of(design.x, find_patterns=False)
    return _SetUp(CoxProblem.of(matrix, risk_sets), spread, strength)


def ridge_shifts(
    design: CoxDesign, time: Array, event: Array, penalty: Penalty, weights: Array, coef: Array, multipliers: Array
) -> Array:
    """How `coef`, a weighted mean of ridge fits, moves with each column of `multipliers` as extra row weights."""
    problem, spread, strength = _set_up(design, time, event, penalty)
    at = Likelihood(problem, coef * design.scale)
    sample = problem.sample(SAMPLE_ROWS_PER_TERM * len(coef), at.expected * design.leverage)
    rough = Likelihood(sample, at.coef)
    size = np.where(spread == 0, np.inf, rough.size)
    inverses = [partial_inverse(rough.information + np.diag(l2), size)[1] for l2 in strength]
    return at.score_shifts(multipliers) @ np.tensordot(weights, inverses, 1) / design.scale


def fit_cox_path(design: CoxDesign, time: Array, event: Array, penalty: Penalty) -> CoxPath:
    """Maximise the log partial likelihood less each penalty.

    Follow-up starts at time 0, and a row whose time is 0 or less is left out.
    """
    problem, spread, strength = _set_up(design, time, event, penalty)
    penalties = penalty.sizes
    none = np.zeros_like(strength)
    l1, l2 = (none, strength) if penalty.kind == "ridge" else (strength, none)

    n_controls = SAMPLE_ROWS_PER_TERM * design.x.shape[1]
    sample = problem.sample(n_controls, design.leverage * (time > 0))
    at_zero = Likelihood(sample, np.zeros(len(spread)))
    l1[:, _aliased(at_zero, problem, spread, l2.min(axis=0))] = np.inf
    tolerance = DECREMENT_PER_EVENT * len(problem.risk_sets.cases)

    # Eight penalties spread over the path are solved first, on the sample and then in full. The solutions are
    # smooth in the log penalty, so the others start so close that one pass usually confirms them.
    anchors = _spread_over(penalties)
    hessians_at_zero = np.array([at_zero.information] * len(anchors))
    rough = Descent(CoxLoss(sample), np.zeros_like(l1[anchors]), hessians_at_zero)
    start, _ = rough.solve(l1[anchors], l2[anchors], ROUGH_DECREMENT)
    loss = CoxLoss(problem, design.leverage, n_controls)
    descent = Descent(loss, start)
    coef = np.zeros_like(l1)
    converged = np.zeros(len(penalties), bool)
    coef[anchors], converged[anchors] = descent.solve(l1[anchors], l2[anchors], tolerance)

    others = np.setdiff1d(np.arange(len(penalties)), anchors)
    for first in range(0, len(others), N_LANES):
        batch = others[first : first + N_LANES]
        log_anchors = np.log(penalties[anchors])
        log_batch = np.log(penalties[batch])
        nearest = np.abs(log_batch[:, None] - log_anchors).argmin(axis=1)
        start = BarycentricInterpolator(log_anchors, coef[anchors], rng=0)(log_batch)
        from_nearby = Descent(loss, start, descent.hessians[nearest])
        coef[batch], converged[batch] = from_nearby.solve(l1[batch], l2[batch], tolerance)
    return CoxPath(coef / design.scale, converged)


def _spread_over(penalties: Array) -> Array:
    """Up to eight distinct penalties near the Chebyshev points of the log scale."""
    values, positions = np.unique(penalties, return_index=True)
    if len(values) <= N_LANES:
        return positions
    logs = np.log(values)
    points = logs[0] + np.ptp(logs) * (1 - np.cos(np.linspace(0, np.pi, N_LANES))) / 2
    chosen: list[int] = []
    for point in points:
        by_closeness = np.argsort(np.abs(logs - point)).tolist()
        chosen.append(next(index for index in by_closeness if index not in chosen))
    return positions[sorted(chosen)]


def _aliased(in_sample: Likelihood, problem: CoxProblem, spread: Array, l2: Array) -> Array:
    is_constant = spread == 0

    def aliased_at(at_zero: Likelihood) -> Array:
        size = np.where(is_constant, np.inf, at_zero.size)
        has_information, _ = partial_inverse(at_zero.information + np.diag(l2), size)
        return ~has_information

    if (aliased_at(in_sample) == is_constant).all():
        return is_constant
    # A column can be aliased in the sample alone, so all rows decide.
    return aliased_at(Likelihood(problem, in_sample.coef))
