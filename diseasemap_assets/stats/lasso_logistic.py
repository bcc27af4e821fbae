"""Cross-validated lasso-logistic regression of each sparse 0/1 column on all the others.

The fit on all rows and the fits that leave out each fold run side by side, one in each lane.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .arrays import Array, kernel
from .descent import Descent
from .lane_products import BLOCK_ROWS, add_transposed_product, as_lanes, flush, project
from .lanes import N_LANES, add_to, exp, load, maximum, store
from .linear_algebra import independent_columns

MAX_FOLDS = N_LANES - 1
HESSIAN_ROWS = 100_000
# Newton decrements, in squared standard errors. The path is followed closely enough to rank the penalties, and
# those whose held-out deviance is within the margin of the best are then solved in full.
PATH_DECREMENT, FINAL_DECREMENT, DEVIANCE_MARGIN = 0.05, 1e-5, 1.0


class Rows(NamedTuple):
    """Confounders (orthogonal, intercept first), and each row's indicator columns, numbered after them."""

    dense: Array
    first: Array
    columns: Array


@dataclass(frozen=True)
class IndicatorDesign:
    """Made once and shared by every disease. Rows are in order of fold."""

    rows: Rows
    first_of_fold: Array
    case_totals: Array  # fold x indicator x column: the design summed over the rows that have the indicator
    counts: Array

    @classmethod
    def of(cls, indicators: sparse.csr_array, confounders: Array, fold: Array) -> "IndicatorDesign":
        if fold.max() >= MAX_FOLDS:
            raise ValueError(f"at most {MAX_FOLDS} folds are supported")
        # Rows of equal length sit together, so that the processor predicts the loops over them.
        order = np.lexsort((np.diff(indicators.indptr), fold))
        present = sparse.csr_array(indicators[order], dtype=np.float64)
        present.sort_indices()
        dense = _orthogonal_basis(confounders)[order]
        edges = np.searchsorted(fold[order], np.arange(fold.max() + 2))
        totals = np.array(
            [
                np.c_[present[low:high].T @ dense[low:high], (present[low:high].T @ present[low:high]).toarray()]
                for low, high in zip(edges, edges[1:], strict=False)
            ]
        )
        rows = Rows(dense, present.indptr.astype(np.uint64), (present.indices + dense.shape[1]).astype(np.uint16))
        return cls(rows, edges, totals, np.bincount(present.indices, minlength=present.shape[1]))

    @property
    def n_rows(self) -> int:
        return len(self.rows.dense)

    @property
    def varies(self) -> Array:
        return (self.counts > 0) & (self.counts < self.n_rows)


class LassoFit(NamedTuple):
    coef: Array  # one for each indicator; zero for the outcome itself and for constant columns
    penalty: float
    penalties: Array
    deviance: Array  # held out, summed over the folds
    converged: bool


def fit_lasso_logistic(design: IndicatorDesign, outcome: int, n_penalties: int = 20, ratio: float = 1e-3) -> LassoFit:
    """Minimise the mean negative log-likelihood + L * sum(s |b|), at the L with the least held-out deviance.

    s is each indicator's SD over all rows. L runs from the smallest that zeroes every indicator to `ratio` of it.
    """
    n_dense = design.rows.dense.shape[1]
    share = design.counts / design.n_rows
    is_predictor = design.varies & (np.arange(len(share)) != outcome)
    spread = np.sqrt(share * (1 - share))
    loss = _Loss(design, outcome)

    def l1(penalty: float) -> Array:
        weights = np.zeros((len(loss.n_training), n_dense + len(share)))
        weights[:, n_dense:] = np.where(is_predictor, np.outer(loss.n_training * penalty, spread), np.inf)
        return weights

    start = np.zeros_like(l1(1.0))
    start[:, 0] = np.log(share[outcome] / (1 - share[outcome]))
    no_l2 = np.zeros_like(start)
    descent = Descent(loss, start)
    null, _ = descent.solve(np.where(l1(1.0) > 0, np.inf, 0), no_l2, FINAL_DECREMENT)
    pull = np.abs(loss.evaluate(null)[1][0, n_dense:])[is_predictor] / spread[is_predictor]
    penalties = pull.max(initial=1e-9) / design.n_rows * np.geomspace(1, ratio, n_penalties)

    path, deviance = [], np.zeros(n_penalties)
    descent = Descent(loss, null, descent.hessians)
    for position, penalty in enumerate(penalties):
        coef, _ = descent.solve(l1(penalty), no_l2, PATH_DECREMENT)
        deviance[position] = loss.held_out_deviance(coef)
        path.append((coef, descent.hessians))

    finals = {}
    for position in np.flatnonzero(deviance <= deviance.min() + DEVIANCE_MARGIN):
        finals[position] = Descent(loss, *path[position]).solve(l1(penalties[position]), no_l2, FINAL_DECREMENT)
        deviance[position] = loss.held_out_deviance(finals[position][0])
    best = min(finals, key=lambda position: deviance[position])
    coef, converged = finals[best]
    # The largest penalty zeroes everything by definition, but sits on the edge of doing so.
    chosen = coef[0, n_dense:] if best else np.zeros(len(share))
    return LassoFit(chosen, float(penalties[best]), penalties, deviance, bool(converged.all()))


def _orthogonal_basis(confounders: Array) -> Array:
    """Confounders are not penalised, so any basis gives the same fit, and this one suits single precision."""
    centred = confounders - confounders.mean(axis=0)
    gram = centred.T @ centred / len(centred)
    is_kept = independent_columns(gram, np.mean(confounders**2, axis=0))
    whitening = np.linalg.inv(np.linalg.cholesky(gram[np.ix_(is_kept, is_kept)])).T
    return np.c_[np.ones(len(centred), np.float32), (centred[:, is_kept] @ whitening).astype(np.float32)]


class _Loss:
    """Minus the log-likelihood. Model 0 is trained on all rows, and model f + 1 on all but fold f."""

    def __init__(self, design: IndicatorDesign, outcome: int) -> None:
        self.design, self.case_totals = design, design.case_totals[:, outcome]
        n_folds = len(self.case_totals)
        self.trains_on = np.r_[np.ones((1, n_folds)), 1 - np.eye(n_folds)]
        self.n_training = self.trains_on @ np.diff(design.first_of_fold)
        self.rounding = 1e-6 * (design.counts[outcome] + np.sqrt(design.n_rows))
        n_beside_cases = self.case_totals[:, design.rows.dense.shape[1] :].sum()
        self.rate = HESSIAN_ROWS / n_beside_cases if design.n_rows > HESSIAN_ROWS else np.inf

    def evaluate(self, coef: Array) -> tuple[Array, Array]:
        lanes = as_lanes(coef)
        values, gradients = _sum_by_fold(self.design.rows, self.design.first_of_fold, lanes)
        self.at = coef
        self.values = (values - self.case_totals @ lanes)[:, : len(coef)]
        self.gradients = (gradients - self.case_totals[:, :, None])[:, :, : len(coef)]
        return np.einsum("mf,fm->m", self.trains_on, self.values), np.einsum(
            "mf,fjm->mj", self.trains_on, self.gradients, order="C"
        )

    def held_out_deviance(self, coef: Array) -> float:
        """At coefficients one small step from those last evaluated."""
        folds = np.arange(len(self.values))
        slopes = self.gradients[folds, :, folds + 1]
        return float(2 * (self.values[folds, folds + 1].sum() + np.sum(slopes * (coef - self.at)[1:])))

    def curvature(self, coef: Array) -> Array:
        design = self.design
        lower = _hessians(design.rows, design.first_of_fold, as_lanes(coef), as_lanes(self.trains_on), self.rate)
        self.rate *= 1.2  # a fit that keeps asking ends up with exact Hessians
        lower = np.ascontiguousarray(lower.transpose(2, 0, 1)[: len(coef)], dtype=np.float64)
        hessians = lower + lower.transpose(0, 2, 1)
        diagonal = np.arange(coef.shape[1])
        # A little more than the true diagonal, so that single-precision rounding leaves it positive definite.
        hessians[:, diagonal, diagonal] = lower[:, diagonal, diagonal] * (1 + 2e-6) + 1e-9
        return hessians


@kernel
def _predict(rows: Rows, block: int, end: int, coef: Array, chance: Array, loss: Array) -> None:
    """Fill `chance` with a block's fitted probabilities, and add the sum of log(1 + exp(x b)) to `loss`."""
    dense, first, columns = rows
    project(dense[block:end], coef, chance)
    for row in range(np.uint64(block), np.uint64(end)):
        predictor = load(chance, row - np.uint64(block))
        for position in range(first[row], first[row + np.uint64(1)]):
            predictor += load(coef, columns[position])
        store(chance, row - np.uint64(block), predictor)
    # log(1 + exp(t)) = max(t, 0) - log(the likelier outcome's chance), and one log serves a whole block.
    sums = np.ones((2, N_LANES))
    product, positive = load(sums, 0), load(coef, 0) * 0.0
    for i in range(end - block):
        positive += maximum(load(chance, i), 0.0)
        store(chance, i, exp(load(chance, i)))
    for i in range(end - block):
        fitted = load(chance, i) / (load(chance, i) + 1.0)
        store(chance, i, fitted)
        product *= maximum(fitted, 1.0 - fitted)
    store(sums, 0, product)
    store(sums, 1, positive)
    for lane in range(N_LANES):
        loss[lane] += sums[1, lane] - np.log(sums[0, lane])


@kernel
def _sum_by_fold(rows: Rows, first_of_fold: Array, coef: Array) -> tuple[Array, Array]:
    dense, first, columns = rows
    n_folds = len(first_of_fold) - 1
    values, gradients = np.zeros((n_folds, N_LANES)), np.zeros((n_folds, len(coef), N_LANES))
    chance, partial = np.empty((BLOCK_ROWS, N_LANES), np.float32), np.zeros_like(coef)
    for fold in range(n_folds):
        for block in range(first_of_fold[fold], first_of_fold[fold + 1], BLOCK_ROWS):
            end = min(block + BLOCK_ROWS, first_of_fold[fold + 1])
            _predict(rows, block, end, coef, chance, values[fold])
            add_transposed_product(dense[block:end], chance, partial)
            for row in range(np.uint64(block), np.uint64(end)):
                fitted = load(chance, row - np.uint64(block))
                for position in range(first[row], first[row + np.uint64(1)]):
                    add_to(partial, columns[position], fitted)
            if block // BLOCK_ROWS % 4 == 0:
                flush(partial, gradients[fold])
        flush(partial, gradients[fold])
    return values, gradients


@kernel
def _hessians(rows: Rows, first_of_fold: Array, coef: Array, trains_on: Array, rate: float) -> Array:
    """Lower triangles, from a systematic sample: a row's chance is `rate` times its variance times its length."""
    dense, first, columns = rows
    size, n_dense = len(coef), dense.shape[1]
    lower, total = np.zeros((size * size, N_LANES), np.float32), np.zeros((size * size, N_LANES))
    n_taken = 0
    chance, unused, owed = np.empty((BLOCK_ROWS, N_LANES), np.float32), np.zeros(N_LANES), 0.5
    for fold in range(len(first_of_fold) - 1):
        for block in range(first_of_fold[fold], first_of_fold[fold + 1], BLOCK_ROWS):
            end = min(block + BLOCK_ROWS, first_of_fold[fold + 1])
            _predict(rows, block, end, coef, chance, unused)
            for row in range(block, end):
                variance = chance[row - block, 0] * (1 - chance[row - block, 0]) + 1e-12
                share = min(1.0, rate * variance * (first[row + 1] - first[row] + 0.5))
                owed += share
                if owed < 1:
                    continue
                owed -= 1
                fitted = load(chance, row - block)
                weight = fitted * (1.0 - fitted) * load(trains_on, fold) * (1 / share)
                for j in range(n_dense):
                    weighted = weight * dense[row, j]
                    for k in range(j + 1):
                        add_to(lower, j * size + k, weighted * dense[row, k])
                for position in range(first[row], first[row + 1]):
                    line = columns[position] * size
                    for k in range(n_dense):
                        add_to(lower, line + k, weight * dense[row, k])
                    for earlier in range(first[row], position + np.uint64(1)):
                        add_to(lower, line + columns[earlier], weight)
                n_taken += 1
                if n_taken % 4096 == 0:
                    flush(lower, total)
    flush(lower, total)
    return total.reshape(size, size, N_LANES)
