"""Ridge and lasso Cox models along a path of penalties, eight penalties in each pass over the data."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.interpolate import BarycentricInterpolator

from .arrays import Array, kernel
from .descent import Descent
from .lane_products import BLOCK_ROWS, add_transposed_product, as_lanes, flush, project
from .lanes import N_LANES, add_to, exp, load, store
from .linear_algebra import independent_columns, inverse_of_block
from .partial_likelihood import CoxProblem, Likelihood
from .risk_sets import Timeline, build_risk_sets, cumulate, efron_sums

# The last step moves coefficients of standardised columns by under 1e-5, and what it leaves is ten times less.
DECREMENT_PER_EVENT = 1e-10
ROUGH_DECREMENT = 2.0
SAMPLE_ROWS_PER_TERM = 300
SHARED_HESSIANS = 3


@dataclass(frozen=True)
class CoxDesign:
    """A standardised single-precision copy of a design, made once and shared by every disease.

    Single precision halves the memory traffic and moves coefficients by about 1e-7.
    """

    x: Array
    scale: Array
    leverage: Array

    @classmethod
    def of(cls, x: Array) -> "CoxDesign":
        scale = x.std(axis=0)
        scale[np.ptp(x, axis=0) == 0] = 1.0
        standard = np.ascontiguousarray((x - x.mean(axis=0)) / scale, dtype=np.float32)
        return cls(standard, scale, np.einsum("ij,ij->i", standard, standard) + np.float32(1))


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
    spread = _column_sd(design.x, is_included)
    m = len(risk_sets.cases) if penalty.per == "event" else np.count_nonzero(is_included)
    strength = m * np.outer(penalty.sizes, penalty.is_penalised * spread ** (2 if penalty.kind == "ridge" else 1))
    return CoxProblem.of(design.x, risk_sets), spread, strength


def ridge_shifts(
    design: CoxDesign, time: Array, event: Array, penalty: Penalty, weights: Array, coef: Array, multipliers: Array
) -> Array:
    """How `coef`, a weighted mean of ridge fits, moves with each column of `multipliers` as extra row weights."""
    problem, spread, strength = _set_up(design, time, event, penalty)
    at = Likelihood(problem, coef * design.scale)
    sample = problem.sample_by_importance(at.expected * design.leverage, SAMPLE_ROWS_PER_TERM * len(coef))
    rough = Likelihood(sample, at.coef)
    is_fitted = independent_columns(
        rough.information + np.diag(strength.min(axis=0)), np.where(spread == 0, np.inf, np.diag(rough.second_moment))
    )
    inverses = [inverse_of_block(rough.information + np.diag(l2), is_fitted) for l2 in strength]
    return at.score_shifts(multipliers) @ np.tensordot(weights, inverses, 1) / design.scale


def fit_cox_path(design: CoxDesign, time: Array, event: Array, penalty: Penalty) -> CoxPath:
    """Maximise the log partial likelihood less each penalty.

    Follow-up starts at time 0, and a row whose time is 0 or less is left out.
    """
    problem, spread, strength = _set_up(design, time, event, penalty)
    none, penalties = np.zeros_like(strength), penalty.sizes
    l1, l2 = (none, strength) if penalty.kind == "ridge" else (strength, none)

    n_controls = SAMPLE_ROWS_PER_TERM * design.x.shape[1]
    sample = problem.sample_by_importance(design.leverage * (time > 0), n_controls)
    at_zero = Likelihood(sample, np.zeros(len(spread)))
    l1[:, _aliased(at_zero, problem, spread, l2.min(axis=0))] = np.inf
    tolerance = DECREMENT_PER_EVENT * len(problem.risk_sets.cases)

    # Eight penalties spread over the path are solved first, on the sample and then in full. The solutions are
    # smooth in the log penalty, so the others start so close that one pass usually confirms them.
    anchors = _spread_over(penalties)
    rough = Descent(_Loss(sample, None), np.zeros_like(l1[anchors]), np.array([at_zero.information] * len(anchors)))
    start, _ = rough.solve(l1[anchors], l2[anchors], ROUGH_DECREMENT)
    loss = _Loss(problem, design.leverage, n_controls)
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
        size = np.where(is_constant, np.inf, np.diag(at_zero.second_moment))
        is_aliased = ~independent_columns(at_zero.information + np.diag(l2), size)
        if (is_aliased == is_constant).all():
            break
    return is_aliased


class _Loss:
    """Minus the log partial likelihood, for up to eight coefficient vectors."""

    def __init__(self, problem: CoxProblem, leverage: Array | None, n_controls: int = 0) -> None:
        self.problem, self.leverage, self.n_controls = problem, leverage, n_controls
        self.rounding = 1e-6 * len(problem.risk_sets.cases)
        self.case_x = problem.x[problem.risk_sets.cases].astype(np.float64)
        self.case_total = self.case_x.sum(axis=0)
        self.expected = np.empty((len(problem.x), N_LANES), np.float32)
        self.n_asked = 0

    def evaluate(self, coef: Array) -> tuple[Array, Array]:
        problem, sets = self.problem, self.problem.risk_sets
        lanes = as_lanes(coef)
        # With no delayed entry, each row's follow-up is its right piece alone.
        level = as_lanes((coef @ self.case_total / len(sets.cases))[:, None])  # so that a typical case weighs 1
        by_piece = _weigh(problem.x, lanes, level, problem.row_weight, sets.right, len(sets.pieces.low), self.expected)
        case_weight = self.expected[sets.cases].astype(np.float64)
        denominator = efron_sums(sets, by_piece, case_weight)
        hazard, at_own_time = cumulate(sets, 1 / denominator)
        gradient = _expect(problem.x, sets.right, hazard.astype(np.float32), self.expected)
        gradient += self.case_x.T @ (case_weight * at_own_time)
        value = np.log(denominator / case_weight).sum(axis=0)
        return value[: len(coef)], np.ascontiguousarray(gradient.T[: len(coef)] - self.case_total)

    def curvature(self, coef: Array) -> Array:
        """First the two end models' Hessians with the others between them; if that is too rough, each its own."""
        problem = self.problem
        if self.leverage is not None and self.n_controls < len(problem.x):
            problem = problem.sample_by_importance(self.expected[:, 0] * self.leverage, self.n_controls)
            self.n_controls *= 3
        span = coef[-1] - coef[0]
        self.n_asked += 1
        if self.n_asked > SHARED_HESSIANS:
            return np.array([Likelihood(problem, row).information for row in coef])
        first = Likelihood(problem, coef[0]).information
        if not span.any():
            return np.array([first] * len(coef))
        share = np.clip((coef - coef[0]) @ span / (span @ span), 0, 1)[:, None, None]
        return first + share * (Likelihood(problem, coef[-1]).information - first)


@kernel
def _column_sd(x: Array, is_included: Array) -> Array:
    origin = x[np.argmax(is_included)]  # so that a constant column gives exactly zero
    total, squares, n = np.zeros(x.shape[1]), np.zeros(x.shape[1]), 0
    for row in range(len(x)):
        if is_included[row]:
            n += 1
            for j in range(x.shape[1]):
                distance = np.float64(x[row, j] - origin[j])
                total[j] += distance
                squares[j] += distance * distance
    return np.sqrt(np.maximum(squares - total * total / n, 0) / max(n - 1, 1))


@kernel
def _weigh(x: Array, coef: Array, level: Array, row_weight: Array, piece: Array, n_pieces: int, weight: Array) -> Array:
    """Fill `weight` with exp(x b) and return its sums by piece."""
    by_piece = np.zeros((n_pieces, N_LANES))
    for block in range(0, len(x), BLOCK_ROWS):
        end = min(block + BLOCK_ROWS, len(x))
        project(x[block:end], coef, weight[block:end])
        for row in range(block, end):
            store(weight, row, exp(load(weight, row) - load(level, 0)) * (row_weight[row] if len(row_weight) else 1.0))
        for row in range(block, end):
            add_to(by_piece, piece[row], load(weight, row))
    return by_piece


@kernel
def _expect(x: Array, piece: Array, hazard: Array, weight: Array) -> Array:
    """Turn `weight` into expected events before each row's own event time, and return X' times them."""
    total, partial = np.zeros((x.shape[1], N_LANES)), np.zeros((x.shape[1], N_LANES), np.float32)
    for block in range(0, len(x), BLOCK_ROWS):
        end = min(block + BLOCK_ROWS, len(x))
        for row in range(block, end):
            store(weight, row, load(weight, row) * load(hazard, piece[row]))
        add_transposed_product(x[block:end], weight[block:end], partial)
        flush(partial, total)
    return total
