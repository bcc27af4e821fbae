"""Who is at risk at each event time, arranged so that sums over risk sets need no sorting and no subtraction.

A row is at risk over a run of event times. The run is cut at its roundest binary index into two *pieces*, one
ending there and one starting there. Pieces with the same cut nest inside each other, so a sum over every risk
set is one scatter into pieces and one sweep along the nests. A running sum that adds at entry and subtracts at
exit would do the same work, but one huge weight would wipe out the digits of all the others.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Array
from .kernels.risk_sets import Pieces, RiskSets, cut_into_pieces, net_entries
from .ranks import count_at_most


class Timeline(NamedTuple):
    """Follow-up in ranks of the event times of all strata pooled: a row is at risk at ranks `start:stop`."""

    times: Array
    start: Array
    stop: Array
    cases: Array

    @classmethod
    def of(cls, time: Array, event: Array, entry: Array | None = None) -> Timeline:
        cases = np.flatnonzero(event)
        times = np.unique(time[cases])
        start = np.zeros(len(time), np.int32) if entry is None else count_at_most(times, entry)
        return cls(times, start, count_at_most(times, time), cases)

    def n_at_risk(self) -> Array:
        return np.cumsum(net_entries(self.start, self.stop, len(self.times) + 1))[:-1]

    def n_events(self) -> Array:
        return np.bincount(self.stop[self.cases] - 1, minlength=len(self.times))

    def survival_before(self) -> Array:
        """The Kaplan-Meier curve just before each event time."""
        return np.cumprod(np.r_[1.0, 1 - self.n_events() / self.n_at_risk()])[:-1]


def build_risk_sets(timeline: Timeline, strata: Array | None = None) -> RiskSets:
    """`strata` holds small whole numbers. A row whose follow-up is empty is in no risk set."""
    times, start, stop, cases = timeline if strata is None else _end_to_end(timeline, strata)
    stop = stop.copy()
    stop[cases] -= 1  # a case's own time is dealt with apart, for Efron's ties
    cases = cases[np.argsort(stop[cases], kind="stable")]
    case_time = stop[cases]
    first_case = np.searchsorted(case_time, np.arange(len(times) + 1))
    place_in_tie = np.arange(len(cases)) - first_case[case_time]
    size_of_tie = np.diff(first_case)[case_time]
    efron_share = 1 - place_in_tie / size_of_tie
    left, right, low, high, inner = cut_into_pieces(start, stop, len(times))
    return RiskSets(left, right, Pieces(low, high, inner), cases, first_case, case_time, efron_share)


def _end_to_end(timeline: Timeline, strata: Array) -> Timeline:
    """One timeline in which each stratum follows the last, so that no two strata share a risk set."""
    stratum_length = len(timeline.times) + 1
    fits_32_bits = (strata.max() + 1.0) * stratum_length < 2**31
    entries = np.multiply(strata, stratum_length, dtype=np.int32 if fits_32_bits else np.int64)
    exits = entries + timeline.stop
    entries += timeline.start
    times = np.unique(exits[timeline.cases])
    return Timeline(times, count_at_most(times, entries), count_at_most(times, exits), timeline.cases)
