"""A design matrix held so that products with it read little memory, which is what bounds a Cox fit.

Most risk factors are 0/1 columns, and people share a few thousand patterns of them. So a row is its other columns
and the number of its pattern, and work on the 0/1 columns is done once for each pattern. The other columns are read
in strips of four, and are centred as they are read, so that many diseases can share one matrix.
"""

from dataclasses import dataclass, replace

import numpy as np

from .arrays import Array, kernel
from .lanes import add_to, exp, four, item, lane_sum, maximum, prefetch, store, zero_four

# A row this far from the centre owns every risk set that it is in, so holding it here changes no digit.
LOG_WEIGHT_LIMIT = 300.0
BLOCK_ROWS, BLOCK_CELLS = 128, 1024  # what stays in the fastest cache
MOST_PATTERN_BITS, FEWEST_PATTERN_BITS = 16, 4
ROWS_LOOKED_AT = 256


@dataclass(frozen=True)
class CompactMatrix:
    """Products are made in *slots*: four for each strip of `dense`, and then one for each column of `table`."""

    dense: Array  # at least four columns wide; if the width is no multiple of four, the last strip overlaps
    centre: Array  # for each slot of the strips
    pattern: Array  # each row's row of `table`, if that has any
    table: Array
    slot: Array  # of each of the original columns

    @classmethod
    def of(cls, x: Array, find_patterns: bool = True) -> CompactMatrix:
        # A few rows suggest which columns are 0/1. If another row proves that wrong, all are looked at.
        flags = _flag_columns(x, len(x) // ROWS_LOOKED_AT + 1) if find_patterns else np.empty(0, int)
        while (parts := _parts(x, flags)) is None:
            flags = _flag_columns(x, 1) if np.isfinite(x).all() else flags[:0]
        dense, pattern, codes = parts
        n_slots, slot = _padded(dense.shape[1]), np.full(x.shape[1], -1)
        slot[flags] = n_slots + np.arange(len(flags))
        slot[slot < 0] = _slots(dense.shape[1])[: x.shape[1] - len(flags)]
        table = (codes[:, None] >> np.arange(_padded(len(flags)), dtype=np.uint16) & 1).astype(np.float64)
        return cls(dense, np.zeros(n_slots), pattern, table, slot)

    def __len__(self) -> int:
        return len(self.dense)

    @property
    def n_columns(self) -> int:
        return len(self.slot)

    def rows(self, rows: Array) -> Array:
        """The rows with these numbers as an ordinary array, centred."""
        return _expand(self.dense, self.centre, self.pattern, self.table, self.slot, rows.astype(np.int64, copy=False))

    def take(self, rows: Array) -> CompactMatrix:
        return replace(self, dense=self.dense.take(rows, axis=0), pattern=self.pattern[rows])

    def centred_on(self, rows: Array) -> CompactMatrix:
        """On their medians, so that one extreme row cannot push the weights of all the others out of range."""
        medians = np.sort(self.dense[rows], axis=0)[len(rows) // 2].astype(np.float64)
        return replace(self, centre=np.concatenate([medians[: len(self.centre) - 4], medians[-4:]]))

    def exp_product(self, coef: Array) -> Array:
        """exp(X b)."""
        by_slot = np.zeros(len(self.centre) + self.table.shape[1])
        by_slot[self.slot] = coef
        return _exp_product(self.dense, self.centre, self.pattern, self.table @ by_slot[len(self.centre) :], by_slot)

    def weighted_sum(self, weight: Array) -> Array:
        """X' w."""
        sums, by_pattern = _weighted_sum(self.dense, self.centre, self.pattern, len(self.table), weight)
        return np.concatenate([sums, by_pattern @ self.table])[self.slot]

    def group_sums(self, weight: Array, left: Array, right: Array, n_groups: int) -> Array:
        """X' w for each group. A row is in its `left` and its `right` group, and group 0 is none."""
        sums = np.zeros((n_groups, len(self.centre) + self.table.shape[1]))
        _add_to_groups(self.dense, self.centre, self.pattern, self.table, weight, left, right, sums)
        return sums.take(self.slot, axis=1)

    def gram(self, weight: Array) -> Array:
        """X' diag(w) X."""
        n = len(self.centre)
        gram = np.empty((n + self.table.shape[1],) * 2)
        cross, total = np.zeros((len(self.table), n)), np.zeros(len(self.table))
        gram[:n, :n] = _gram(self.dense, self.centre, self.pattern, weight, cross, total)
        gram[n:, :n] = self.table.T @ cross
        gram[:n, n:] = gram[n:, :n].T
        gram[n:, n:] = _gram(self.table, np.zeros(self.table.shape[1]), self.pattern, total, cross[:0], total)
        return gram[self.slot[:, None], self.slot]


def _padded(n_columns: int) -> int:
    return -(-n_columns // 4) * 4


def _slots(width: int) -> Array:
    """Where each column of a row lands when it is read in strips."""
    columns = np.arange(width)
    return columns + (columns >= _padded(width) - 4) * (_padded(width) - width)


def _flag_columns(x: Array, every: int) -> Array:
    """The 0/1 columns to hold as patterns: so many that eight rows or more share a pattern on average."""
    n_bits = min(MOST_PATTERN_BITS, max(len(x).bit_length() - 4, 0))
    flags = np.flatnonzero(((x[::every] == 0) | (x[::every] == 1)).all(axis=0))[:n_bits]
    return flags if len(flags) >= FEWEST_PATTERN_BITS else flags[:0]


def _parts(x: Array, flags: Array) -> tuple[Array, Array, Array] | None:
    """The other columns, each row's pattern, and each pattern's bits. None if `flags` are not all 0/1 columns."""
    pattern = np.zeros(len(x), np.uint16)
    if len(flags) == 0:
        dense = x if x.shape[1] >= 4 else np.pad(x, ((0, 0), (0, 4 - x.shape[1])))
        return np.ascontiguousarray(dense), pattern, np.empty(0, np.uint16)
    bits = np.zeros(x.shape[1])
    bits[flags] = 2.0 ** np.arange(len(flags))
    others = np.flatnonzero(bits == 0).astype(np.uint64)
    dense, bits_by_slot = np.zeros((len(x), max(len(others), 4)), x.dtype), np.zeros(_padded(len(bits)))
    bits_by_slot[_slots(len(bits))] = bits
    codes = _split(x, others, bits_by_slot, dense, pattern)
    return (dense, pattern, codes) if len(codes) else None


@kernel
def _split(x: Array, others: Array, bits: Array, dense: Array, pattern: Array) -> Array:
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
def _expand(dense: Array, centre: Array, pattern: Array, table: Array, slot: Array, rows: Array) -> Array:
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
def _exp_product(dense: Array, centre: Array, pattern: Array, by_pattern: Array, coef: Array) -> Array:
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
def _weighted_sum(dense: Array, centre: Array, pattern: Array, n_patterns: int, weight: Array) -> tuple[Array, Array]:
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
def _add_to_groups(
    dense: Array, centre: Array, pattern: Array, table: Array, weight: Array, left: Array, right: Array, sums: Array
) -> None:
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
def _gram(dense: Array, centre: Array, pattern: Array, weight: Array, cross: Array, total: Array) -> Array:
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
