"""The compiled loops of `stats.logistic_loss`."""

from typing import NamedTuple

import numpy as np

from diseasemap_assets.stats.arrays import Array

from .compiler import kernel
from .lane_products import BLOCK_ROWS, EXP_LIMIT, add_transposed_product, flush, project
from .lanes import N_LANES, add_to, exp, load, maximum, store


class Rows(NamedTuple):
    """Confounders (orthogonal, intercept first), and each row's indicator columns, numbered after them."""

    dense: Array
    first: Array
    columns: Array
    least_chance: Array  # of being sampled for a Hessian, so that no rare column goes unseen

    def take(self, rows: Array) -> Rows:
        return Rows(self.dense[rows], *_take_columns(self.first, self.columns, rows), self.least_chance[rows])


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
def symmetric(lower: Array, n_models: int) -> Array:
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
def sum_by_fold(rows: Rows, first_of_fold: Array, coef: Array) -> tuple[Array, Array]:
    """For each fold and lane, the sum of log(1 + exp(x b)) and its gradient."""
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
def hessians_of(rows: Rows, first_of_fold: Array, coef: Array, trains_on: Array, rate: float) -> Array:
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
