"""The logistic loss of a sparse 0/1 design: for the fit on all rows and for each fold's fit, one in each lane."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .arrays import Array, kernel
from .lane_products import BLOCK_ROWS, EXP_LIMIT, add_transposed_product, as_lanes, flush, project
from .lanes import N_LANES, add_to, exp, load, maximum, store
from .linear_algebra import partial_inverse

MAX_FOLDS = N_LANES - 1
HESSIAN_ROWS, HESSIAN_ROWS_PER_COLUMN = 40_000, 50


class Rows(NamedTuple):
    """Confounders (orthogonal, intercept first), and each row's indicator columns, numbered after them."""

    dense: Array
    first: Array
    columns: Array
    least_chance: Array  # of being sampled for a Hessian, so that no rare column goes unseen

    def take(self, rows: Array) -> Rows:
        return Rows(self.dense[rows], *_take_columns(self.first, self.columns, rows), self.least_chance[rows])


@dataclass(frozen=True)
class IndicatorDesign:
    """Made once and shared by every disease. Rows are in order of fold."""

    rows: Rows
    first_of_fold: Array
    case_totals: Array  # fold x indicator x column: the design summed over the rows that have the indicator
    first_case: Array  # the rows that have indicator j are cases[first_case[j]:first_case[j + 1]]
    cases: Array

    @classmethod
    def of(cls, indicators: sparse.csr_array, confounders: Array, fold: Array) -> IndicatorDesign:
        if fold.max() >= MAX_FOLDS:
            raise ValueError(f"at most {MAX_FOLDS} folds are supported")
        # Rows of equal length sit together, so that the processor predicts the loops over them.
        order = np.lexsort((np.diff(indicators.indptr), fold))
        present = sparse.csr_array(indicators[order], dtype=bool)
        present.eliminate_zeros()
        present.sort_indices()
        dense = _orthogonal_basis(confounders)[order]
        edges = np.searchsorted(fold[order], np.arange(fold.max() + 2))
        folds = ((present[low:high].astype(float), dense[low:high]) for low, high in pairwise(edges))
        totals = np.array([np.c_[part.T @ own, (part.T @ part).toarray()] for part, own in folds])
        by_column = present.tocsc()
        wanted = HESSIAN_ROWS_PER_COLUMN / np.maximum(np.diff(by_column.indptr), 1)
        least_chance = present @ np.where(wanted > HESSIAN_ROWS / len(fold), wanted, 0)
        columns = (present.indices + dense.shape[1]).astype(np.uint16)
        rows = Rows(dense, present.indptr.astype(np.uint64), columns, least_chance.astype(np.float32))
        return cls(rows, edges, totals, by_column.indptr, by_column.indices)

    @property
    def n_rows(self) -> int:
        return len(self.rows.dense)

    @property
    def counts(self) -> Array:
        return np.diff(self.first_case).astype(np.int64)

    @property
    def varies(self) -> Array:
        return (self.counts > 0) & (self.counts < self.n_rows)


def _orthogonal_basis(confounders: Array) -> Array:
    """Confounders are not penalised, so any basis gives the same fit, and this one suits single precision."""
    centred = confounders - confounders.mean(axis=0)
    gram = centred.T @ centred / len(centred)
    is_kept, _ = partial_inverse(gram, np.mean(confounders**2, axis=0))
    whitening = np.linalg.inv(np.linalg.cholesky(gram[np.ix_(is_kept, is_kept)])).T
    return np.c_[np.ones(len(centred), np.float32), (centred[:, is_kept] @ whitening).astype(np.float32)]


class LogisticLoss:
    """Minus the log-likelihood. Model 0 is trained on all rows, and model f + 1 on all but fold f.

    With `every` above 1 it is a rough copy, on the cases and every so-manyth other row, weighted up to match.
    """

    def __init__(self, design: IndicatorDesign, outcome: int, every: int = 1) -> None:
        self.rows, self.edges, self.case_totals = design.rows, design.first_of_fold, design.case_totals[:, outcome]
        n_folds = len(self.case_totals)
        self.trains_on = np.r_[np.ones((1, n_folds)), 1 - np.eye(n_folds)]  # model x run of rows
        self.rounding = 1e-6 * (design.counts[outcome] + np.sqrt(design.n_rows))
        n_beside_cases = self.case_totals[:, design.rows.dense.shape[1] :].sum()
        self.rate = HESSIAN_ROWS / n_beside_cases if design.n_rows > HESSIAN_ROWS else np.inf
        if every > 1:
            cases = design.cases[design.first_case[outcome] : design.first_case[outcome + 1]]
            controls = np.setdiff1d(np.arange(0, design.n_rows, every), cases, assume_unique=True)
            self.rows = design.rows.take(np.r_[cases, controls])
            self.edges = np.r_[
                np.searchsorted(cases, self.edges[:-1]), len(cases) + np.searchsorted(controls, self.edges)
            ]
            self.trains_on = np.c_[self.trains_on, every * self.trains_on]
            self.case_totals = np.r_[self.case_totals, 0 * self.case_totals]

    def evaluate(self, coef: Array) -> tuple[Array, Array]:
        lanes = as_lanes(coef)
        values, gradients = _sum_by_fold(self.rows, self.edges, lanes)
        self._values = (values - self.case_totals @ lanes)[:, : len(coef)]
        self._gradients = (gradients - self.case_totals[:, :, None])[:, :, : len(coef)]
        return np.einsum("mf,fm->m", self.trains_on, self._values), np.einsum(
            "mf,fjm->mj", self.trains_on, self._gradients, order="C"
        )

    def held_out(self) -> tuple[float, Array]:
        """At the last point evaluated: the loss of every fold under the model that left it out, and the gradients."""
        folds = np.arange(len(self._values))
        return float(self._values[folds, folds + 1].sum()), self._gradients[folds, :, folds + 1]

    def curvature(self, coef: Array) -> Array:
        lower = _hessians(self.rows, self.edges, as_lanes(coef), as_lanes(self.trains_on), self.rate)
        self.rate *= 1.5  # a fit that keeps asking ends up with exact Hessians
        return _symmetric(lower, len(coef))


@kernel
def _take_columns(first: Array, columns: Array, rows: Array) -> tuple[Array, Array]:
    new_first = np.zeros(len(rows) + 1, np.uint64)
    for i, row in enumerate(rows):
        new_first[i + 1] = new_first[i] + first[row + 1] - first[row]
    new_columns = np.empty(new_first[-1], np.uint16)
    for i, row in enumerate(rows):
        for offset in range(first[row + 1] - first[row]):
            new_columns[new_first[i] + offset] = columns[first[row] + offset]
    return new_first, new_columns


@kernel
def _symmetric(lower: Array, n_models: int) -> Array:
    hessians = np.empty((n_models, len(lower), len(lower)))
    for model in range(n_models):
        for j in range(len(lower)):
            for k in range(j):
                hessians[model, j, k] = hessians[model, k, j] = lower[j, k, model]
            # A little more than the true diagonal, so that single-precision rounding leaves it positive definite.
            hessians[model, j, j] = lower[j, j, model] * (1 + 2e-6) + 1e-9
    return hessians


@kernel
def _predict(rows: Rows, block: int, end: int, coef: Array, chance: Array, loss: Array) -> None:
    """Fill `chance` with a block's fitted probabilities, and add the sum of log(1 + exp(x b)) to `loss`."""
    dense, first, columns, _ = rows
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
        store(chance, i, exp(load(chance, i), EXP_LIMIT))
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
    dense, first, columns, _ = rows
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
    dense, first, columns, least_chance = rows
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
                share = rate * variance * (first[row + 1] - first[row] + 0.5)
                share = min(1.0, trains_on[fold, 0] * max(share, least_chance[row]))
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
                if n_taken % 8192 == 0:
                    flush(lower, total)
    flush(lower, total)
    return total.reshape(size, size, N_LANES)
