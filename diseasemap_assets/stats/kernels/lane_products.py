"""Products of a block of a design with eight models. Four rows at a time keep the multipliers busy."""

import numpy as np

from diseasemap_assets.stats.arrays import Array

from .compiler import kernel
from .lanes import N_LANES, add_to, load, store

BLOCK_ROWS = 256
EXP_LIMIT = 60.0  # single precision ends at exp(88)


def as_lanes(by_model: Array) -> Array:
    """A matrix with a row for each model, as single-precision lanes. Spare lanes hold zeros."""
    lanes = np.zeros((by_model.shape[1], N_LANES), np.float32)
    lanes[:, : len(by_model)] = by_model.T
    return lanes


@kernel
def project(x: Array, coef: Array, out: Array) -> None:
    """out = x @ coef, over the columns that `x` has."""
    last = np.uint64(len(x) - 1)
    for first in range(0, len(x), 4):
        a, b, c, d = _four_rows(first, last)
        sum_a = sum_b = sum_c = sum_d = load(coef, 0) * 0.0
        for j in range(np.uint64(x.shape[1])):
            lanes = load(coef, j)
            sum_a, sum_b = sum_a + lanes * x[a, j], sum_b + lanes * x[b, j]
            sum_c, sum_d = sum_c + lanes * x[c, j], sum_d + lanes * x[d, j]
        store(out, a, sum_a)
        store(out, b, sum_b)
        store(out, c, sum_c)
        store(out, d, sum_d)


@kernel
def add_transposed_product(x: Array, weight: Array, out: Array) -> None:
    """out += x' @ weight."""
    last = np.uint64(len(x) - 1)
    for first in range(0, len(x), 4):
        a, b, c, d = _four_rows(first, last)
        wa, wb = load(weight, a), load(weight, b) * (b > a)
        wc, wd = load(weight, c) * (c > b), load(weight, d) * (d > c)
        for j in range(np.uint64(x.shape[1])):
            store(out, j, load(out, j) + wa * x[a, j] + wb * x[b, j] + wc * x[c, j] + wd * x[d, j])


@kernel
def flush(partial: Array, total: Array) -> None:
    """Move single-precision sums into double-precision totals before they grow long enough to lose digits."""
    for j in range(len(partial)):
        add_to(total, j, load(partial, j))
        store(partial, j, 0.0)


@kernel
def _four_rows(first: int, last: np.uint64) -> tuple[np.uint64, ...]:
    # Unsigned, which spares numba its test for negative indexes. The last row repeats to fill the group.
    return (
        np.uint64(first),
        min(np.uint64(first + 1), last),
        min(np.uint64(first + 2), last),
        min(np.uint64(first + 3), last),
    )
