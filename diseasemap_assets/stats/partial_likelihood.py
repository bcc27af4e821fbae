"""Cox's log partial likelihood with Efron's ties, and its derivatives, at one vector of coefficients."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .arrays import Array, kernel
from .risk_sets import RiskSets, cumulate, efron_sums

# A row this far from the centre owns every risk set that it is in, so holding it here changes no digit.
LOG_WEIGHT_LIMIT = 300.0
BLOCK_ROWS = 512
RESIDUAL_ROWS = 2048


@dataclass(frozen=True)
class CoxProblem:
    """The design is centred as it is read and never copied, so many diseases can share it."""

    x: Array
    centre: Array
    risk_sets: RiskSets
    row_weight: Array  # how many people each row stands for; empty if one each

    @classmethod
    def of(cls, x: Array, risk_sets: RiskSets) -> "CoxProblem":
        # Medians, so that one extreme row cannot push the weights of all the others out of range.
        some_cases = risk_sets.cases[:: len(risk_sets.cases) // 256 + 1]
        return cls(x, np.median(x[some_cases], axis=0).astype(np.float64), risk_sets, np.empty(0))

    @cached_property
    def case_x(self) -> Array:
        return self.x[self.risk_sets.cases] - self.centre

    def sample(self, chance: Array | float) -> "CoxProblem":
        """Every case, and other rows taken systematically with the given chance and weighted up to match."""
        chances = np.minimum(np.broadcast_to(chance, len(self.x)), 1.0)
        chances[self.risk_sets.cases] = 1.0
        rows = _systematic_sample(chances)
        return CoxProblem(self.x[rows], self.centre, self.risk_sets.take(rows), 1 / chances[rows])

    def sample_by_importance(self, importance: Array, n_rows: int) -> "CoxProblem":
        return self.sample(importance * np.float64(n_rows / max(importance.sum(dtype=float), 1e-300)))


class Likelihood:
    """Each derivative costs a pass over the data, so it is computed when first asked for."""

    def __init__(self, problem: CoxProblem, coef: Array) -> None:
        self.problem, self.coef = problem, coef
        sets = problem.risk_sets
        self.weight = _linear_predictor(problem.x, problem.centre, coef)
        case_predictor = self.weight[sets.cases]
        np.exp(self.weight, out=self.weight)
        if len(problem.row_weight):
            self.weight *= problem.row_weight
        self.case_weight = self.weight[sets.cases, None]
        self.denominator = efron_sums(sets, _sum_by_piece(sets, self.weight), self.case_weight)
        self.loglik = float(np.sum(case_predictor - np.log(self.denominator[:, 0])))

    def expected_events(self, time_weight: Array | float = 1.0) -> Array:
        """Each row's weight times the cumulative hazard over its follow-up, with a weight on each case's jump."""
        sets = self.problem.risk_sets
        by_piece, at_own_time = cumulate(sets, np.reshape(time_weight, (-1, 1)) / self.denominator)
        expected = _read_pieces(sets, self.weight, by_piece[:, 0])
        expected[sets.cases] += (self.case_weight * at_own_time)[:, 0]
        return expected

    @cached_property
    def expected(self) -> Array:
        return self.expected_events()

    @cached_property
    def score(self) -> Array:
        return self.problem.case_x.sum(axis=0) - _weighted_sum(self.problem.x, self.problem.centre, self.expected)

    @cached_property
    def risk_set_means(self) -> Array:
        """The weighted mean of the centred design over each case's risk set."""
        problem = self.problem
        by_piece = _design_by_piece(problem.risk_sets, problem.x, problem.centre, self.weight)
        return efron_sums(problem.risk_sets, by_piece, self.case_weight * problem.case_x) / self.denominator

    @cached_property
    def second_moment(self) -> Array:
        return _weighted_gram(self.problem.x, self.problem.centre, self.expected)

    @cached_property
    def information(self) -> Array:
        return self.second_moment - self.risk_set_means.T @ self.risk_set_means

    def weighted_information(self, time_weight: Array) -> Array:
        """The information with each case's risk set weighted by a number that is not negative."""
        moment = _weighted_gram(self.problem.x, self.problem.centre, self.expected_events(time_weight))
        return moment - (self.risk_set_means.T * time_weight) @ self.risk_set_means

    def score_shifts(self, multipliers: Array) -> Array:
        """multipliers' @ R, where each row of R is that row's own part of the score. R is never held whole."""
        problem, sets = self.problem, self.problem.risk_sets
        by_piece, at_own_time = cumulate(sets, self.risk_set_means / self.denominator)
        tied_means = np.add.reduceat(self.risk_set_means, sets.first_case[:-1]) / np.diff(sets.first_case)[:, None]
        total = multipliers[sets.cases].T @ (
            problem.case_x - tied_means[sets.case_time] + self.case_weight * at_own_time
        )
        block = np.empty((RESIDUAL_ROWS, problem.x.shape[1]), multipliers.dtype)
        for first in range(0, len(problem.x), RESIDUAL_ROWS):
            rows = multipliers[first : first + RESIDUAL_ROWS]
            _residuals(sets, problem.x, problem.centre, self.weight, self.expected, by_piece, first, block[: len(rows)])
            total += rows.T @ block[: len(rows)]
        return total


@kernel
def _systematic_sample(chances: Array) -> Array:
    rows, n_taken, owed = np.empty(len(chances) + 1, np.int64), 0, 0.5
    for row, chance in enumerate(chances):
        owed += chance
        is_taken = owed >= 1
        rows[n_taken] = row
        n_taken += is_taken
        owed -= is_taken
    return rows[:n_taken]


@kernel
def _linear_predictor(x: Array, centre: Array, coef: Array) -> Array:
    predictor = np.empty(len(x))
    for row in range(len(x)):
        total = 0.0
        for j in range(x.shape[1]):
            total += (x[row, j] - centre[j]) * coef[j]
        predictor[row] = min(max(total, -LOG_WEIGHT_LIMIT), LOG_WEIGHT_LIMIT)
    return predictor


@kernel
def _sum_by_piece(sets: RiskSets, weight: Array) -> Array:
    sums = np.zeros((len(sets.pieces.low), 1))
    for row in range(len(weight)):
        sums[sets.left[row], 0] += weight[row]
        sums[sets.right[row], 0] += weight[row]
    return sums


@kernel
def _design_by_piece(sets: RiskSets, x: Array, centre: Array, weight: Array) -> Array:
    sums = np.zeros((len(sets.pieces.low), x.shape[1]))
    for row in range(len(x)):
        for piece in (sets.left[row], sets.right[row]):
            if piece:
                row_weight = weight[row]
                for j in range(x.shape[1]):
                    sums[piece, j] += row_weight * (x[row, j] - centre[j])
    return sums


@kernel
def _read_pieces(sets: RiskSets, weight: Array, by_piece: Array) -> Array:
    totals = np.empty(len(weight))
    for row in range(len(weight)):
        totals[row] = weight[row] * (by_piece[sets.left[row]] + by_piece[sets.right[row]])
    return totals


@kernel
def _residuals(
    sets: RiskSets, x: Array, centre: Array, weight: Array, expected: Array, by_piece: Array, first: int, out: Array
) -> None:
    """What each row from `first` on adds to the score by being at risk."""
    for i in range(len(out)):
        row = np.uint64(first + i)
        left, right, row_weight, row_expected = sets.left[row], sets.right[row], weight[row], expected[row]
        for j in range(x.shape[1]):
            out[i, j] = row_weight * (by_piece[left, j] + by_piece[right, j]) - row_expected * (x[row, j] - centre[j])


@kernel
def _weighted_sum(x: Array, centre: Array, weight: Array) -> Array:
    total = np.zeros(x.shape[1])
    for row in range(len(x)):
        row_weight = weight[row]
        for j in range(x.shape[1]):
            total[j] += row_weight * (x[row, j] - centre[j])
    return total


@kernel
def _weighted_gram(x: Array, centre: Array, weight: Array) -> Array:
    """X' diag(weight) X of the centred design, a block at a time, in 3 x 3 tiles that stay in registers."""
    n_terms = x.shape[1]
    padded = -(-n_terms // 3) * 3
    gram, block = np.zeros((padded, padded)), np.zeros((padded, BLOCK_ROWS + 8))
    row = 0
    while row < len(x):
        size = 0
        while size < BLOCK_ROWS and row < len(x):
            if weight[row] > 0:
                root = np.sqrt(weight[row])
                for j in range(n_terms):
                    block[j, size] = root * (x[row, j] - centre[j])
                size += 1
            row += 1
        for j in range(0, padded, 3):
            for k in range(0, j + 1, 3):
                _add_tile(gram, block, size, j, k)
    lower = np.tril(gram[:n_terms, :n_terms])
    return lower + np.tril(lower, -1).T


@kernel
def _add_tile(gram: Array, block: Array, size: int, j: int, k: int) -> None:
    a, b, c, u, v, w = block[j], block[j + 1], block[j + 2], block[k], block[k + 1], block[k + 2]
    au = av = aw = bu = bv = bw = cu = cv = cw = 0.0
    for i in range(size):
        au, av, aw = au + a[i] * u[i], av + a[i] * v[i], aw + a[i] * w[i]
        bu, bv, bw = bu + b[i] * u[i], bv + b[i] * v[i], bw + b[i] * w[i]
        cu, cv, cw = cu + c[i] * u[i], cv + c[i] * v[i], cw + c[i] * w[i]
    for cell, total in enumerate((au, av, aw, bu, bv, bw, cu, cv, cw)):
        gram[j + cell // 3, k + cell % 3] += total
