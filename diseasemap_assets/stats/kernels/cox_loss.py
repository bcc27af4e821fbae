"""The compiled loops of `stats.cox_loss`."""

import numpy as np

from diseasemap_assets.stats.arrays import Array

from .compiler import kernel
from .lane_products import BLOCK_ROWS, EXP_LIMIT, add_transposed_product, flush, project
from .lanes import N_LANES, add_to, exp, item, load, store


@kernel
def weigh(x: Array, coef: Array, level: Array, row_weight: Array, piece: Array, n_pieces: int, weight: Array) -> Array:
    """Fill `weight` with exp(x b) and return its sums by piece."""
    by_piece, predictor = np.zeros((n_pieces, N_LANES)), np.empty((BLOCK_ROWS, N_LANES), np.float32)
    for block in range(0, len(x), BLOCK_ROWS):
        end = min(block + BLOCK_ROWS, len(x))
        project(x[block:end], coef, predictor)
        for row in range(block, end):
            store(weight, row, exp(load(predictor, row - block) - load(level, 0), EXP_LIMIT))
        for row in range(block, end if len(row_weight) else block):
            store(weight, row, load(weight, row) * item(row_weight, row))
        for row in range(block, end):
            add_to(by_piece, item(piece, row), load(weight, row))
    return by_piece


@kernel
def expect(x: Array, hazard_of: Array, hazard: Array, weight: Array) -> Array:
    """X' times each row's expected events."""
    total, partial = np.zeros((x.shape[1], N_LANES)), np.zeros((x.shape[1], N_LANES), np.float32)
    expected = np.empty((BLOCK_ROWS, N_LANES), np.float32)
    for block in range(0, len(x), BLOCK_ROWS):
        end = min(block + BLOCK_ROWS, len(x))
        for row in range(block, end):
            store(expected, row - block, load(weight, row) * load(hazard, item(hazard_of, row)))
        add_transposed_product(x[block:end], expected, partial)
        flush(partial, total)
    return total
