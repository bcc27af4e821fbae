"""Ridge and lasso Cox models along a path of penalties, eight penalties in each pass over the data."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.interpolate import BarycentricInterpolator

from .arrays import Array, kernel
from .compact import CompactMatrix
from .cox_loss import CoxLoss
from .descent import Descent
from .lanes import N_LANES
from .linear_algebra import partial_inverse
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
        rows, standard = np.arange(len(x)), np.empty(x.shape, np.float32)
        centred = x - x[0]  # so that a constant column is exactly zero
        mean, square = _column_sums(centred, rows) / len(x)
        scale = np.where(square > mean**2, np.sqrt(np.abs(square - mean**2)), 1.0)
        centred -= mean
        np.divide(centred, scale, out=standard, casting="same_kind")
        leverage = np.einsum("ij,ij->i", standard, standard) + np.float32(1)
        return cls(standard, scale, leverage, _column_sums(standard, rows))

    def spread(self, is_included: Array) -> Array:
        """Each column's sample SD over some rows. Most are included, so it is the others that are read."""
        n, (total, squares) = (
            np.count_nonzero(is_included),
            self.sums - _column_sums(self.x, np.flatnonzero(~is_included)),
        )
        about_mean = squares - total**2 / n
        return np.sqrt(np.where(about_mean > CONSTANT_BELOW * self.sums[1], about_mean, 0) / max(n - 1, 1))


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


def _set_up(design: CoxDesign, time: Array, event: Array, penalty: Penalty) -> tuple[CoxProblem, Array, Array]:
    """The problem, each column's SD, and each penalty's weight on each column."""
    is_included = time > 0
    risk_sets = build_risk_sets(Timeline.of(time, event & is_included))
    spread = design.spread(is_included)
    m = len(risk_sets.cases) if penalty.per == "event" else np.count_nonzero(is_included)
    strength = m * np.outer(penalty.sizes, penalty.is_penalised * spread ** (2 if penalty.kind == "ridge" else 1))
    return CoxProblem.of(CompactMatrix.of(design.x, find_patterns=False), risk_sets), spread, strength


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
    none, penalties = np.zeros_like(strength), penalty.sizes
    l1, l2 = (none, strength) if penalty.kind == "ridge" else (strength, none)

    n_controls = SAMPLE_ROWS_PER_TERM * design.x.shape[1]
    sample = problem.sample(n_controls, design.leverage * (time > 0))
    at_zero = Likelihood(sample, np.zeros(len(spread)))
    l1[:, _aliased(at_zero, problem, spread, l2.min(axis=0))] = np.inf
    tolerance = DECREMENT_PER_EVENT * len(problem.risk_sets.cases)

    # Eight penalties spread over the path are solved first, on the sample and then in full. The solutions are
    # smooth in the log penalty, so the others start so close that one pass usually confirms them.
    anchors = _spread_over(penalties)
    rough = Descent(CoxLoss(sample), np.zeros_like(l1[anchors]), np.array([at_zero.information] * len(anchors)))
    start, _ = rough.solve(l1[anchors], l2[anchors], ROUGH_DECREMENT)
    loss = CoxLoss(problem, design.leverage, n_controls)
    descent = Descent(loss, start)
    coef, converged = np.zeros_like(l1), np.zeros(len(penalties), bool)
    coef[anchors], converged[anchors] = descent.solve(l1[anchors], l2[anchors], tolerance)

    others = np.setdiff1d(np.arange(len(penalties)), anchors)
    for first in range(0, len(others), N_LANES):
        batch = others[first : first + N_LANES]
        log_anchors, log_batch = np.log(penalties[anchors]), np.log(penalties[batch])
        nearest = np.abs(log_batch[:, None] - log_anchors).argmin(axis=1)
        start = BarycentricInterpolator(log_anchors, coef[anchors], rng=0)(log_batch)
        coef[batch], converged[batch] = Descent(loss, start, descent.hessians[nearest]).solve(
            l1[batch], l2[batch], tolerance
        )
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
        chosen.append(next(int(i) for i in np.argsort(np.abs(logs - point)) if i not in chosen))
    return positions[sorted(chosen)]


def _aliased(in_sample: Likelihood, problem: CoxProblem, spread: Array, l2: Array) -> Array:
    is_constant = spread == 0
    for is_sample in (True, False):  # a column can be aliased in the sample alone
        at_zero = in_sample if is_sample else Likelihood(problem, in_sample.coef)
        size = np.where(is_constant, np.inf, at_zero.size)
        is_aliased = ~partial_inverse(at_zero.information + np.diag(l2), size)[0]
        if (is_aliased == is_constant).all():
            break
    return is_aliased


@kernel
def _column_sums(x: Array, rows: Array) -> Array:
    """Of the values, and of their squares."""
    sums = np.zeros((2, x.shape[1]))
    for row in rows:
        for j in range(x.shape[1]):
            value = np.float64(x[row, j])
            sums[0, j] += value
            sums[1, j] += value * value
    return sums
