"""Minus Cox's log partial likelihood with no delayed entry, for up to eight models, one in each lane."""

import numpy as np

from .arrays import Array
from .kernels.cox_loss import expect, weigh
from .kernels.lane_products import as_lanes
from .kernels.lanes import N_LANES
from .kernels.risk_sets import cumulate, efron_sums
from .partial_likelihood import CoxProblem, Likelihood

SHARED_HESSIANS = 3


class CoxLoss:
    """With `leverage`, Hessians come from a sample of `n_controls` rows. The design must hold no patterns."""

    def __init__(self, problem: CoxProblem, leverage: Array | None = None, n_controls: int = 0) -> None:
        self.problem, self.leverage, self.n_controls = problem, leverage, n_controls
        x, sets = problem.x, problem.risk_sets
        self.x = np.ascontiguousarray(x.dense[:, : x.n_columns])
        self.rounding = 1e-6 * len(sets.cases)
        self.case_total = problem.case_total + len(sets.cases) * x.centre[x.slot]
        self.row_weight = problem.row_weight.astype(np.float32)
        # A row's follow-up is its right piece alone. A case is also at risk at its own time, so has its own hazard.
        self.hazard_of = sets.right.copy()
        self.hazard_of[sets.cases] = len(sets.pieces.low) + np.arange(len(sets.cases))
        self.weight = np.empty((len(x), N_LANES), np.float32)
        self.n_asked = 0

    def evaluate(self, coef: Array) -> tuple[Array, Array]:
        sets = self.problem.risk_sets
        lanes = as_lanes(coef)
        level = as_lanes(lanes.T @ self.case_total[:, None] / len(sets.cases))  # so that a typical case weighs 1
        by_piece = weigh(self.x, lanes, level, self.row_weight, sets.right, len(sets.pieces.low), self.weight)
        case_weight = self.weight.take(sets.cases, axis=0).astype(np.float64)
        denominator = efron_sums(sets, by_piece, case_weight)
        by_piece, at_own_time = cumulate(sets, 1 / denominator)
        at_own_time += by_piece.take(sets.right[sets.cases], axis=0)
        self.hazard = np.concatenate([by_piece, at_own_time], dtype=np.float32)
        gradient = expect(self.x, self.hazard_of, self.hazard, self.weight).T - self.case_total
        value = np.ones(len(sets.cases)) @ np.log(denominator / case_weight)
        return value[: len(coef)], np.ascontiguousarray(gradient[: len(coef)])

    def curvature(self, coef: Array) -> Array:
        """First the two end models' Hessians with the others between them; if that is too rough, each its own."""
        problem = self.problem
        if self.leverage is not None and self.n_controls < len(problem.x):
            expected = self.weight[:, 0] * self.hazard[:, 0].take(self.hazard_of)
            problem = problem.sample(self.n_controls, expected * self.leverage)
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
