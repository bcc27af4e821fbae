"""The compiled loops of `stats.risk_sets`."""

from typing import NamedTuple

import numpy as np

from diseasemap_assets.stats.arrays import Array

from .compiler import kernel
from .lanes import leading_zeros


class Pieces(NamedTuple):
    """Piece i is the event times `low[i]:high[i]` plus piece `inner[i]`, which comes earlier. Piece 0 is empty."""

    low: Array
    high: Array
    inner: Array


class RiskSets(NamedTuple):
    """Event times are numbered through the strata in turn. A case's pieces stop short of its own event time."""

    left: Array  # each row's two pieces
    right: Array
    pieces: Pieces
    cases: Array  # rows with an event, in order of event time
    first_case: Array  # the cases of event time k are cases[first_case[k]:first_case[k + 1]]
    case_time: Array  # each case's event time
    efron_share: Array  # how much of the tied cases' weight is still at risk, for each case in turn

    def take(self, rows: Array) -> RiskSets:
        """The same risk sets with only these rows, which must be ascending and include every case."""
        return self._replace(left=self.left[rows], right=self.right[rows], cases=np.searchsorted(rows, self.cases))


@kernel
def net_entries(start: Array, stop: Array, size: int) -> Array:
    counts = np.zeros((2, size), np.int32)
    for row in range(len(start)):
        counts[0, np.uint32(start[row])] += 1
        counts[1, np.uint32(stop[row])] += 1
    return counts[0] - counts[1]


@kernel
def cut_into_pieces(start: Array, stop: Array, n_times: int) -> tuple[Array, Array, Array, Array, Array]:
    # Slot (level, k) is the piece from time k to the middle of k's block of 2 ** (level + 1) times. The last
    # level holds pieces that start at time 0, so follow-up with no delayed entry is a single piece.
    from_zero = 64 - leading_zeros(n_times)
    empty = (from_zero + 1) * n_times
    piece_of_slot = np.zeros(empty + 1, np.int32)
    left, right = np.empty(len(start), np.uint32), np.empty(len(start), np.uint32)
    for row in range(len(start)):
        first, last = np.int64(start[row]), np.int64(stop[row]) - 1
        level = from_zero if first == 0 else 63 - leading_zeros((first ^ last) | 1)
        left[row] = level * n_times + first if 0 < first < last else empty
        right[row] = level * n_times + last if first <= last else empty
        piece_of_slot[left[row]] = piece_of_slot[right[row]] = 1
    piece_of_slot[empty] = 0

    size = piece_of_slot.sum() + 1
    low, high, inner = np.zeros(size, np.int32), np.zeros(size, np.int32), np.zeros(size, np.int32)
    piece = 0
    for level in range(from_zero + 1):
        half = 1 << level
        for block in range(0, n_times, half):
            end = min(block + half, n_times)
            grows_right = level == from_zero or (block & half) > 0
            edge, previous = (block if grows_right else end), 0
            for k in range(block, end) if grows_right else range(end - 1, block - 1, -1):
                if piece_of_slot[level * n_times + k]:
                    piece += 1
                    piece_of_slot[level * n_times + k] = piece
                    low[piece], high[piece] = (edge, k + 1) if grows_right else (k, edge)
                    inner[piece], previous, edge = previous, piece, k + grows_right
    for row in range(len(start)):
        left[row], right[row] = piece_of_slot[left[row]], piece_of_slot[right[row]]
    return left, right, low, high, inner


@kernel
def efron_sums(risk_sets: RiskSets, by_piece: Array, by_case: Array) -> Array:
    """Sums over each case's risk set, with tied cases leaving in equal shares. Overwrites `by_piece`."""
    low, high, inner = risk_sets.pieces
    width = by_piece.shape[1]
    survivors = np.zeros((len(risk_sets.first_case) - 1, width))
    for piece in range(len(low) - 1, 0, -1):
        for k in range(low[piece], high[piece]):
            for j in range(width):
                survivors[k, j] += by_piece[piece, j]
        for j in range(width):
            by_piece[inner[piece], j] += by_piece[piece, j]
    tied = np.zeros_like(survivors)
    for case, k in enumerate(risk_sets.case_time):
        for j in range(width):
            tied[k, j] += by_case[case, j]
    sums = np.empty((len(by_case), width))
    for case, k in enumerate(risk_sets.case_time):
        for j in range(width):
            sums[case, j] = survivors[k, j] + risk_sets.efron_share[case] * tied[k, j]
    return sums


@kernel
def cumulate(risk_sets: RiskSets, jumps: Array) -> tuple[Array, Array]:
    """The transpose of `efron_sums`: one jump a case, totalled over each piece and at each case's own time."""
    low, high, inner = risk_sets.pieces
    width = jumps.shape[1]
    for_survivors = np.zeros((len(risk_sets.first_case) - 1, width))
    for_tied = np.zeros_like(for_survivors)
    for case, k in enumerate(risk_sets.case_time):
        for j in range(width):
            for_survivors[k, j] += jumps[case, j]
            for_tied[k, j] += risk_sets.efron_share[case] * jumps[case, j]
    by_piece = np.zeros((len(low), width))
    for piece in range(1, len(low)):
        for j in range(width):
            by_piece[piece, j] = by_piece[inner[piece], j]
        for k in range(low[piece], high[piece]):
            for j in range(width):
                by_piece[piece, j] += for_survivors[k, j]
    return by_piece, for_tied[risk_sets.case_time]
