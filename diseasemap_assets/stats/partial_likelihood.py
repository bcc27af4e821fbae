"""Cox's log partial likelihood with Efron's ties, and its derivatives, at one vector of coefficients."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Array
from .compact import CompactMatrix
from .kernels.partial_likelihood import read_pieces, residuals, sum_by_piece, systematic_sample
from .kernels.risk_sets import RiskSets, cumulate, efron_sums

RESIDUAL_CELLS = 24_000  # a block of residuals and multipliers that stays in the cache


@dataclass(frozen=True)
class CoxProblem:
    x: CompactMatrix
    risk_sets: RiskSets
    row_weight: Array  # how many people each row stands for; empty if one each
    case_x: Array  # the cases' rows

    @classmethod
    def of(cls, x: CompactMatrix, risk_sets: RiskSets) -> CoxProblem:
        some_cases = risk_sets.cases[:: len(risk_sets.cases) // 256 + 1]
        centred = x.centred_on(some_cases)
        return cls(centred, risk_sets, np.empty(0), centred.rows(risk_sets.cases))

    @cached_property
    def case_total(self) -> Array:
        return np.ones(len(self.case_x)) @ self.case_x

    def sample(self, n_controls: int, importance: Array | None = None) -> CoxProblem:
        """Every case, and other rows taken systematically (in proportion to `importance`) and weighted up to match."""
        is_case = np.zeros(len(self.x), bool)
        is_case[self.risk_sets.cases] = True
        importance = np.ones(len(self.x), np.float32) if importance is None else importance
        rate = n_controls / max(float(importance.sum()), 1e-300)
        rows, row_weight = systematic_sample(importance, rate, is_case)
        return CoxProblem(self.x.take(rows), self.risk_sets.take(rows), row_weight, self.case_x)


class Likelihood:
    """Each derivative costs a pass over the data, so it is computed when first asked for."""

    def __init__(self, problem: CoxProblem, coef: Array) -> None:
        self.problem, self.coef = problem, coef
        sets = problem.risk_sets
        self.weight = problem.x.exp_product(coef)
        if len(problem.row_weight):
            self.weight *= problem.row_weight
        self.case_weight = self.weight[sets.cases, None]
        self.denominator = efron_sums(sets, sum_by_piece(sets, self.weight), self.case_weight)
        self.loglik = float(np.log(self.case_weight / self.denominator).sum())

    def expected_events(self, time_weight: Array | float = 1.0) -> Array:
        """Each row's weight times the cumulative hazard over its follow-up, with a weight on each case's jump."""
        sets = self.problem.risk_sets
        by_piece, at_own_time = cumulate(sets, np.reshape(time_weight, (-1, 1)) / self.denominator)
        expected = read_pieces(sets, self.weight, by_piece[:, 0])
        expected[sets.cases] += (self.case_weight * at_own_time)[:, 0]
        return expected

    @cached_property
    def expected(self) -> Array:
        return self.expected_events()

    @cached_property
    def score(self) -> Array:
        return self.problem.case_total - self.problem.x.weighted_sum(self.expected)

    @cached_property
    def risk_set_means(self) -> Array:
        """The weighted mean of the centred design over each case's risk set."""
        problem, sets = self.problem, self.problem.risk_sets
        by_piece = problem.x.group_sums(self.weight, sets.left, sets.right, len(sets.pieces.low))
        return efron_sums(sets, by_piece, self.case_weight * problem.case_x) / self.denominator

    @cached_property
    def second_moment(self) -> Array:
        return self.problem.x.gram(self.expected)

    @cached_property
    def information(self) -> Array:
        return self.second_moment - self.risk_set_means.T @ self.risk_set_means

    @cached_property
    def size(self) -> Array:
        """The scale against which a column counts as aliased."""
        return self.second_moment.diagonal().copy()

    def weighted_information(self, time_weight: Array) -> Array:
        """The information with each case's risk set weighted by a number that is not negative."""
        moment = self.problem.x.gram(self.expected_events(time_weight))
        return moment - (self.risk_set_means.T * time_weight) @ self.risk_set_means

    def score_shifts(self, multipliers: Array) -> Array:
        """multipliers' @ R, where each row of R is that row's own part of the score. R is never held whole."""
        problem, sets = self.problem, self.problem.risk_sets
        by_piece, at_own_time = cumulate(sets, self.risk_set_means / self.denominator)
        tied_means = np.add.reduceat(self.risk_set_means, sets.first_case[:-1]) / np.diff(sets.first_case)[:, None]
        at_own_event = problem.case_x - tied_means[sets.case_time] + self.case_weight * at_own_time
        total = multipliers[sets.cases].T @ at_own_event
        block = np.empty((RESIDUAL_CELLS // problem.x.n_columns + 1, problem.x.n_columns), multipliers.dtype)
        for first in range(0, len(problem.x), len(block)):
            rows = multipliers[first : first + len(block)]
            x = problem.x.rows(first + np.arange(len(rows)))
            residuals(sets, x, self.weight, self.expected, by_piece, first, block[: len(rows)])
            total += rows.T @ block[: len(rows)]
        return total
