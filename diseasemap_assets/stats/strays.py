"""Finds values that are not measurements: codes for "missing", and strays far from all the others.

Long tails and spikes at zero are left alone. What marks a stray is an empty stretch between it and the rest that is
wide beside the spread of the rest.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .arrays import Array

_LONG_CODES = [first * 10 + last for first in (9, 99, 999, 9999, 99999) for last in (6, 7, 8, 9)]
_REPEATED = [int(digit * length) for digit in "678" for length in range(2, 7)]
CODES = np.array([7, 8, 9, *_LONG_CODES, *_REPEATED, 9.99, 99.9, 99.99, 999.9, 999.99, 9999.9])
FEWEST_VALUES = 20  # with fewer, their spread says too little
MOST_LEVELS = 12  # a variable with more distinct values is a measurement
RARE = 0.05
# How many times the spread of the rest an empty stretch must be, on the log scale.
STRAY_GAP, STRAY_GAP_IF_SIGNED, CODE_GAP = 3.0, 1.5, 1.0
SMALLEST_GAP, VAST_GAP = np.log(2), np.log(50)  # the last serves for long tails
LOW_GAP, ZERO_GAP = 0.25, 0.75  # in distances from the 1st percentile to the median
FEWEST_STEPS = 10
SPIKE, FEWEST_IN_SPIKE = 20, 10


class Strays(NamedTuple):
    codes: list[float]
    n_coded: int
    limits: tuple[float, float]  # of the values that hang together
    n_beyond: int


@dataclass(frozen=True)
class _Tally:
    """Distinct values in rising order, with how many hold each."""

    values: Array
    counts: Array

    def __getitem__(self, rows: Array | slice) -> _Tally:
        return _Tally(self.values[rows], self.counts[rows])

    @property
    def n(self) -> int:
        return int(self.counts.sum())

    @property
    def is_whole(self) -> bool:
        return bool((self.values == np.round(self.values)).all())

    def quantile(self, share: float) -> float:
        return float(self.values[np.searchsorted(np.cumsum(self.counts), share * self.n)])

    @property
    def log_spread(self) -> float:
        """From the median to the 99th percentile, of positive values."""
        return float(np.log(self.quantile(0.99) / self.quantile(0.5)))

    def mapped(self, new_values: Array) -> _Tally:
        values, position = np.unique(new_values, return_inverse=True)
        return _Tally(values, np.bincount(position, self.counts).astype(int))


def find_strays(numbers: Array) -> Strays:
    """`numbers` may hold NaN for missing."""
    tally = _Tally(*np.unique(numbers[np.isfinite(numbers)], return_counts=True))
    if tally.n < FEWEST_VALUES or len(tally.values) < 2:
        return Strays([], 0, (-np.inf, np.inf), 0)
    is_code = _is_negative_code(tally)
    is_code[~is_code] = _is_high_code(tally[~is_code]) | _is_spike(tally[~is_code])
    rest = tally[~is_code]
    is_stray = _is_stray(rest)
    body = rest.values[~is_stray]
    return Strays(tally.values[is_code].tolist(), tally[is_code].n, (body[0], body[-1]), rest[is_stray].n)


def looks_like_a_code(values: Array) -> Array:
    return np.isin(np.abs(values).astype(np.float32), CODES.astype(np.float32))


def _is_negative_code(tally: _Tally) -> Array:
    """A few negative whole numbers in a variable that cannot otherwise be negative."""
    is_negative = tally.values < 0
    negative, rest = tally[is_negative], tally[~is_negative]
    nothing = np.zeros_like(is_negative)
    if not 0 < len(negative.values) <= 5 or not negative.is_whole or len(rest.values) < 2:
        return nothing
    steps_down = np.diff(np.r_[negative.values, rest.values[0]])
    is_scale = (
        rest.is_whole and (steps_down == steps_down[0]).all() and steps_down[0] == rest.values[1] - rest.values[0]
    )
    # A score such as -2 to 2 goes down in even steps, and either goes far or has its negative values often.
    is_centred = -negative.values[0] >= rest.values[-1] and negative.n >= 2 * RARE * tally.n
    return nothing if is_scale and (is_centred or len(negative.values) > 2) else is_negative


def _is_high_code(tally: _Tally) -> Array:
    """Codes that stand apart from every other value, such as 9 beside 0 and 1, or 999 beside BMIs."""
    is_code = looks_like_a_code(tally.values)
    nothing = np.zeros_like(is_code)
    if is_code.all():
        return nothing
    if tally.values[0] < 0:
        distance = np.abs(tally.values - tally[~is_code].quantile(0.5))
        rest = tally[~is_code & (distance > 0)].mapped(distance[~is_code & (distance > 0)])
        if not rest.n:
            return nothing
        return is_code & (distance > rest.values[-1] * np.exp(max(CODE_GAP * rest.log_spread, SMALLEST_GAP)))
    for top in range(np.flatnonzero(~is_code)[-1] + 1, len(is_code)):
        if _stands_apart(tally[:top], tally[top:]):
            return np.arange(len(is_code)) >= top
    return nothing


def _stands_apart(rest: _Tally, codes: _Tally) -> bool:
    highest, lowest_code = rest.values[-1], codes.values[0]
    if lowest_code < 10 and rest.is_whole:
        # Answers run 0, 1, 2 and stop. A count thins out instead, so one person with nine is no code.
        is_unbroken = bool((np.diff(rest.values) == 1).all())
        stops_short = rest.counts[-1] >= 0.01 * rest.n or codes.counts.max() >= max(
            FEWEST_IN_SPIKE, 3 * rest.counts[-1]
        )
        return bool(is_unbroken and stops_short and lowest_code >= highest + 2 and codes.values[-1] >= highest + 3)
    if highest <= 0:
        return False
    gap = np.log(lowest_code / highest)
    is_shared = codes.counts.max() >= 3
    return bool(gap > SMALLEST_GAP and (is_shared or gap > CODE_GAP * rest[rest.values > 0].log_spread))


def _is_spike(tally: _Tally) -> Array:
    """A code inside a measurement's range, which far more people hold than any value near it."""
    is_spike = np.zeros(len(tally.values), bool)
    if len(tally.values) <= 2 * MOST_LEVELS:
        return is_spike
    is_candidate = looks_like_a_code(tally.values) & (tally.counts >= FEWEST_IN_SPIKE)
    for position in np.flatnonzero(is_candidate):
        distance = np.abs(tally.values - tally.values[position])
        is_near = (distance > 0) & (distance <= max(2, 0.1 * abs(tally.values[position])))
        is_spike[position] = tally.counts[position] >= SPIKE * tally.counts[is_near].max(initial=0)
    return is_spike


def _is_stray(tally: _Tally) -> Array:
    values = tally.values
    if values[0] < 0:
        distance = np.abs(values - tally.quantile(0.5))
        return distance > _last_before_gap(tally[distance > 0].mapped(distance[distance > 0]), STRAY_GAP_IF_SIGNED)
    positive = tally[values > 0]
    highest = _last_before_gap(positive, STRAY_GAP)
    is_high = values > highest
    if is_high.any() and not tally.is_whole:  # a measurement that is rounded to a few steps can skip some
        is_high &= values[is_high][0] > highest + FEWEST_STEPS * np.median(
            np.diff(values[~is_high][-MOST_LEVELS:], prepend=0)
        )
    rest = tally[(values > 0) & ~is_high]
    if len(rest.values) <= MOST_LEVELS:
        return is_high
    # The low side is the high side of the reciprocals.
    lowest = 1 / _last_before_gap(rest.mapped(1 / rest.values), STRAY_GAP)
    rest = rest[rest.values >= lowest * (1 - 1e-12)]
    lower_spread = rest.quantile(0.5) - rest.quantile(0.01)
    rounding = np.median(np.diff(rest.values[:MOST_LEVELS]))  # a coarse measurement reaches zero in one step
    is_far_from_zero = rest.values[0] > max(ZERO_GAP * lower_spread, 3 * rounding)
    is_stray_zero = (values == 0) & is_far_from_zero & (tally.counts < RARE * tally.n)
    # Near zero any step is long on the log scale, so the stretch must be wide in the variable's own units too.
    is_low = (values > 0) & (values < rest.values[0] - LOW_GAP * lower_spread)
    is_undetectable = is_low.sum() == 1 and rest.log_spread > SMALLEST_GAP  # one stand-in below a long-tailed assay
    return is_high | is_stray_zero | (is_low & (not is_undetectable))


def _last_before_gap(tally: _Tally, width: float) -> float:
    """The value above which there is a wide empty stretch, or infinity. All values are positive."""
    gaps = np.diff(np.log(tally.values))
    n_up_to = np.cumsum(tally.counts)[:-1]
    fewest_below = (1 - RARE if len(tally.values) <= MOST_LEVELS else 0.5) * tally.n
    for position in np.flatnonzero((gaps > SMALLEST_GAP + 1e-9) & (n_up_to >= max(fewest_below, FEWEST_VALUES))):
        spread = tally[: position + 1].log_spread
        if gaps[position] > min(width * spread, max(VAST_GAP, STRAY_GAP_IF_SIGNED * spread)):
            return float(tally.values[position])
    return np.inf
