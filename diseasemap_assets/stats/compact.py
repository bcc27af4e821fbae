"""A design matrix held so that products with it read little memory, which is what bounds a Cox fit.

Most risk factors are 0/1 columns, and people share a few thousand patterns of them. So a row is its other columns
and the number of its pattern, and work on the 0/1 columns is done once for each pattern. The other columns are read
in strips of four, and are centred as they are read, so that many diseases can share one matrix.
"""

from dataclasses import dataclass, replace

import numpy as np

from .arrays import Array
from .kernels.compact import add_to_groups, exp_product, expand, gram_of, split, weighted_sum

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
        n_slots = _padded(dense.shape[1])
        slot = np.full(x.shape[1], -1)
        slot[flags] = n_slots + np.arange(len(flags))
        slot[slot < 0] = _slots(dense.shape[1])[: x.shape[1] - len(flags)]
        bit_numbers = np.arange(_padded(len(flags)), dtype=np.uint16)
        table = ((codes[:, None] >> bit_numbers) & 1).astype(np.float64)
        return cls(dense, np.zeros(n_slots), pattern, table, slot)

    def __len__(self) -> int:
        return len(self.dense)

    @property
    def n_columns(self) -> int:
        return len(self.slot)

    def rows(self, rows: Array) -> Array:
        """The rows with these numbers as an ordinary array, centred."""
        return expand(self.dense, self.centre, self.pattern, self.table, self.slot, rows.astype(np.int64, copy=False))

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
        return exp_product(self.dense, self.centre, self.pattern, self.table @ by_slot[len(self.centre) :], by_slot)

    def weighted_sum(self, weight: Array) -> Array:
        """X' w."""
        sums, by_pattern = weighted_sum(self.dense, self.centre, self.pattern, len(self.table), weight)
        return np.concatenate([sums, by_pattern @ self.table])[self.slot]

    def group_sums(self, weight: Array, left: Array, right: Array, n_groups: int) -> Array:
        """X' w for each group. A row is in its `left` and its `right` group, and group 0 is none."""
        sums = np.zeros((n_groups, len(self.centre) + self.table.shape[1]))
        add_to_groups(self.dense, self.centre, self.pattern, self.table, weight, left, right, sums)
        return sums.take(self.slot, axis=1)

    def gram(self, weight: Array) -> Array:
        """X' diag(w) X."""
        n = len(self.centre)
        gram = np.empty((n + self.table.shape[1],) * 2)
        cross = np.zeros((len(self.table), n))
        total = np.zeros(len(self.table))
        gram[:n, :n] = gram_of(self.dense, self.centre, self.pattern, weight, cross, total)
        gram[n:, :n] = self.table.T @ cross
        gram[:n, n:] = gram[n:, :n].T
        gram[n:, n:] = gram_of(self.table, np.zeros(self.table.shape[1]), self.pattern, total, cross[:0], total)
        return gram[self.slot[:, None], self.slot]


def _padded(n_columns: int) -> int:
    return -(-n_columns // 4) * 4


def _slots(width: int) -> Array:
    """Where each column of a row lands when it is read in strips."""
    columns = np.arange(width)
    is_in_last_strip = columns >= _padded(width) - 4
    overlap = _padded(width) - width
    return columns + is_in_last_strip * overlap


def _flag_columns(x: Array, every: int) -> Array:
    """The 0/1 columns to hold as patterns: so many that eight rows or more share a pattern on average."""
    n_bits = min(MOST_PATTERN_BITS, max(len(x).bit_length() - 4, 0))
    rows = x[::every]
    is_flag = ((rows == 0) | (rows == 1)).all(axis=0)
    flags = np.flatnonzero(is_flag)[:n_bits]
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
    dense = np.zeros((len(x), max(len(others), 4)), x.dtype)
    bits_by_slot = np.zeros(_padded(len(bits)))
    bits_by_slot[_slots(len(bits))] = bits
    codes = split(x, others, bits_by_slot, dense, pattern)
    return (dense, pattern, codes) if len(codes) else None
