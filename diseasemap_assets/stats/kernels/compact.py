"""The compiled loops of `stats.compact`."""

import numpy as np

from diseasemap_assets.stats.arrays import Array

from .compiler import kernel
from .lanes import add_to, exp, four, item, lane_sum, maximum, prefetch, store, zero_four

# A row this far from the centre owns every risk set that it is in, so holding it here changes no digit.
LOG_WEIGHT_LIMIT = 300.0
BLOCK_ROWS, BLOCK_CELLS = 128, 1024  # what stays in the fastest cache


@kernel
def split(x: Array, others: Array, bits: Array, dense: Array, pattern: Array) -> Array:
    """Fill `dense` and `pattern`, and return each pattern's bits; or none, if a column with a bit is not 0/1."""
    width = x.shape[1]
    number_of = np.full(int(bits.sum()) + 1, -1, np.int32)
    codes, n_patterns, block_codes = np.empty(len(number_of), np.uint16), 0, np.empty(BLOCK_ROWS)
    for first in range(0, len(x), BLOCK_ROWS):
        block, stray = np.ascontiguousarray(x[first : first + BLOCK_ROWS]), zero_four()
        for i in range(len(block)):
            code = row_stray = zero_four()
            for j in range(0, len(bits), 4):
                values = four(block, i * width + min(j, width - 4))
                own = values * four(bits, j)
                code += own
                miss = own * values - own
                row_stray += maximum(miss, 0.0 - miss)
            block_codes[i], stray = lane_sum(code), stray + row_stray
            for k in range(len(others)):
                dense[np.uint64(first + i), k] = block[i, others[k]]
        if lane_sum(stray) != 0:
            return codes[:0]
        for i in range(len(block)):
            bits_set = np.uint16(block_codes[i])
            if number_of[bits_set] < 0:
                number_of[bits_set], codes[n_patterns] = n_patterns, bits_set
                n_patterns += 1
            pattern[np.uint64(first + i)] = number_of[bits_set]
    return codes[:n_patterns]


@kernel
def expand(dense: Array, centre: Array, pattern: Array, table: Array, slot: Array, rows: Array) -> Array:
    """These rows, centred, with the columns in their original order."""
    x, n_slots, width = np.empty((len(rows), len(slot))), len(centre), dense.shape[1]
    by_slot = np.empty(n_slots + table.shape[1])
    for i, row in enumerate(rows):
        for j in range(0, n_slots, 4):
            store(by_slot, j >> 2, four(dense, row * width + min(j, width - 4)) - four(centre, j))
        for j in range(0, table.shape[1], 4):
            store(by_slot, (n_slots + j) >> 2, four(table, pattern[row] * table.shape[1] + j))
        for j in range(len(slot)):
            x[i, j] = item(by_slot, slot[j])
    return x


@kernel
def exp_product(dense: Array, centre: Array, pattern: Array, by_pattern: Array, coef: Array) -> Array:
    """exp(X b), where `by_pattern` holds the 0/1 columns' part of X b."""
    (n_rows, width), last = dense.shape, len(centre) - 4
    out = np.empty(n_rows + 3)
    out[n_rows:] = 0
    for first in range(0, n_rows, BLOCK_ROWS):
        end = min(first + BLOCK_ROWS, n_rows)
        for row in range(np.uint64(first), np.uint64(end)):
            at = np.int64(row) * width
            total = (four(dense, at + width - 4) - four(centre, last)) * four(coef, last)
            for j in range(0, last, 4):
                total += (four(dense, at + j) - four(centre, j)) * four(coef, j)
            out[row] = lane_sum(total) + (by_pattern[pattern[row]] if len(by_pattern) else 0.0)
        for row in range(first, end, 4):
            for ahead in range((row + BLOCK_ROWS) * width, (row + BLOCK_ROWS + 4) * width, 8):
                prefetch(dense, ahead)
            store(out, row >> 2, exp(four(out, row), LOG_WEIGHT_LIMIT))
    return out[:n_rows]


@kernel
def weighted_sum(dense: Array, centre: Array, pattern: Array, n_patterns: int, weight: Array) -> tuple[Array, Array]:
    """X' w for the strips, and the sum of the weights for each pattern."""
    n_rows, width = dense.shape
    sums, by_pattern = np.zeros(len(centre)), np.zeros(n_patterns)
    for first in range(0, n_rows, BLOCK_ROWS):
        end = min(first + BLOCK_ROWS, n_rows)
        for j in range(0, len(centre), 4):
            total, column = zero_four(), min(j, width - 4)
            for row in range(first, end):
                total += (four(dense, row * width + column) - four(centre, j)) * item(weight, row)
                prefetch(dense, (row + BLOCK_ROWS) * width + column)
            add_to(sums, j >> 2, total)
        for row in range(first, end if n_patterns else first):
            by_pattern[item(pattern, row)] += item(weight, row)
    return sums, by_pattern


@kernel
def add_to_groups(
    dense: Array, centre: Array, pattern: Array, table: Array, weight: Array, left: Array, right: Array, sums: Array
) -> None:
    """Add each weighted row to the `sums` of its left and of its right group."""
    (n_rows, width), n_slots, n_strips = dense.shape, len(centre), sums.shape[1] >> 2
    for row in range(n_rows):
        a, b, row_weight = left[row] * n_strips, right[row] * n_strips, weight[row]
        for j in range(0, n_slots, 4):
            part = (four(dense, row * width + min(j, width - 4)) - four(centre, j)) * row_weight
            add_to(sums, a + (j >> 2), part)
            add_to(sums, b + (j >> 2), part)
        for j in range(0, table.shape[1], 4):
            part = four(table, pattern[row] * table.shape[1] + j) * row_weight
            add_to(sums, a + ((n_slots + j) >> 2), part)
            add_to(sums, b + ((n_slots + j) >> 2), part)


@kernel
def gram_of(dense: Array, centre: Array, pattern: Array, weight: Array, cross: Array, total: Array) -> Array:
    """The strips' own products. Each pattern's sums go into `cross` and `total`, unless `cross` is empty."""
    (n_rows, width), n_slots = dense.shape, len(centre)
    gram = np.zeros((n_slots, n_slots))
    block_rows = max(BLOCK_CELLS // max(n_slots, 4), 24)
    plain, weighted = np.zeros((block_rows + 1, n_slots)), np.zeros((block_rows + 1, n_slots))
    for first in range(0, n_rows, block_rows):
        size = min(block_rows, n_rows - first)
        for i in range(size):
            row = np.uint64(first + i)
            for j in range(0, n_slots, 4):
                part = four(dense, (first + i) * width + min(j, width - 4)) - four(centre, j)
                store(plain, (i * n_slots + j) >> 2, part)
                store(weighted, (i * n_slots + j) >> 2, part * weight[row])
                if len(cross):
                    add_to(cross, (pattern[row] * n_slots + j) >> 2, part * weight[row])
            if len(cross):
                total[pattern[row]] += weight[row]
        plain[size] = 0
        for j in range(0, n_slots, 4):
            for k in range(0, j + 4, 4):
                _add_tile(gram, plain, weighted, size, j, k)
    for j in range(n_slots):
        for k in range(j):
            gram[k, j] = gram[j, k]
    return gram


@kernel
def _add_tile(gram: Array, plain: Array, weighted: Array, size: int, j: int, k: int) -> None:
    """Four rows and columns of the product. Two rows of the block at a time keep the multipliers busy."""
    n = len(gram)
    a = b = c = d = e = f = g = h = zero_four()
    for i in range(0, size * n, 2 * n):
        one, other = four(weighted, i + k), four(weighted, i + n + k)
        p, q = i + j, i + n + j
        a, b = a + one * item(plain, p), b + one * item(plain, p + 1)
        c, d = c + one * item(plain, p + 2), d + one * item(plain, p + 3)
        e, f = e + other * item(plain, q), f + other * item(plain, q + 1)
        g, h = g + other * item(plain, q + 2), h + other * item(plain, q + 3)
    add_to(gram, (j * n + k) >> 2, a + e)
    add_to(gram, ((j + 1) * n + k) >> 2, b + f)
    add_to(gram, ((j + 2) * n + k) >> 2, c + g)
    add_to(gram, ((j + 3) * n + k) >> 2, d + h)
