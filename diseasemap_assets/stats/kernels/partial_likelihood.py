"""The compiled loops of `stats.partial_likelihood`."""

import numpy as np

from diseasemap_assets.stats.arrays import Array

from .compiler import kernel
from .risk_sets import RiskSets


@kernel
def systematic_sample(importance: Array, rate: float, is_case: Array) -> tuple[Array, Array]:
    rows, row_weight = np.empty(len(importance), np.int64), np.empty(len(importance))
    n_taken, total, threshold = 0, 0.0, 0.5
    for row in range(len(importance)):
        chance = min(rate * importance[row], 1.0)
        total += 0.0 if is_case[row] else chance
        if is_case[row] or total >= threshold:
            rows[n_taken], row_weight[n_taken] = row, 1.0 if is_case[row] else 1 / chance
            n_taken += 1
            threshold += total >= threshold
    return rows[:n_taken], row_weight[:n_taken]


@kernel
def sum_by_piece(sets: RiskSets, weight: Array) -> Array:
    sums = np.zeros((len(sets.pieces.low), 1))
    for row in range(len(weight)):
        sums[sets.left[row], 0] += weight[row]
        sums[sets.right[row], 0] += weight[row]
    return sums


@kernel
def read_pieces(sets: RiskSets, weight: Array, by_piece: Array) -> Array:
    totals = np.empty(len(weight))
    for row in range(len(weight)):
        totals[row] = weight[row] * (by_piece[sets.left[row]] + by_piece[sets.right[row]])
    return totals


@kernel
def residuals(
    sets: RiskSets, x: Array, weight: Array, expected: Array, by_piece: Array, first: int, out: Array
) -> None:
    """What each row from `first` on adds to the score by being at risk."""
    for i in range(len(out)):
        row = np.uint64(first + i)
        left, right, row_weight, row_expected = sets.left[row], sets.right[row], weight[row], expected[row]
        for j in range(x.shape[1]):
            out[i, j] = row_weight * (by_piece[left, j] + by_piece[right, j]) - row_expected * x[i, j]
