"""Harrell's concordance index, as R's `concordance`."""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, as_column, as_events, kernel
from .ranks import count_at_most
from .risk_sets import Timeline


def concordance(risk: ArrayLike, time: ArrayLike, event: ArrayLike) -> float:
    """The share of comparable pairs in which the higher risk has the earlier event; NaN if there is no such pair.

    Someone censored at an event's time outlives it, tied events are not compared, and tied risks score a half.
    """
    risks = as_column("risk", risk)
    timeline = Timeline.of(as_column("time", time, len(risks)), as_events(event, len(risks)))
    return float(concordances(risks[None, :], timeline)[0])


def concordances(risks: Array, timeline: Timeline) -> Array:
    """C for each row of `risks`, over the same follow-up."""
    n_outlived = timeline.stop.copy()  # event times that the person is known to have outlived
    n_outlived[timeline.cases] -= 1
    rows, first_row = _group(n_outlived, len(timeline.times) + 1)
    order, first_case = _group(n_outlived[timeline.cases], len(timeline.times))
    cases = timeline.cases[order]
    n_pairs = int(np.diff(first_row) @ first_case)
    if n_pairs == 0:
        return np.full(len(risks), np.nan)
    scores = []
    for risk in risks:
        levels = np.unique(risk[cases])
        rank = count_at_most(levels, risk)
        place = 2 * rank - (levels[rank - 1] == risk)  # odd if equal to a case's risk, even if between two
        scores.append(_half_points(place[rows], first_row, place[cases], first_case, 2 * len(levels) + 1))
    return np.array(scores) / (2 * n_pairs)


@kernel
def _group(keys: Array, n_keys: int) -> tuple[Array, Array]:
    """A counting sort: the order, and where each key starts in it."""
    first = np.zeros(n_keys + 1, np.int64)
    for key in keys:
        first[key + 1] += 1
    first = np.cumsum(first)
    order, cursor = np.empty(len(keys), np.int64), first.copy()
    for row, key in enumerate(keys):
        order[cursor[key]] = row
        cursor[key] += 1
    return order, first


@kernel
def _half_points(place: Array, first_row: Array, case_place: Array, first_case: Array, n_places: int) -> int:
    # A case gives 2 points to every later row placed below it and 1 to its equals. Points are kept at three
    # scales, so a row reads three numbers and a case updates three short runs.
    shift = max(1, int(np.ceil(np.log2(n_places) / 3)))
    points = np.zeros((3, n_places), np.int32)
    total = 0
    for k in range(1, len(first_row) - 1):
        for own in case_place[first_case[k - 1] : first_case[k]]:
            points[0, own] += 1
            for scale in range(3):
                cell = own >> (scale * shift)
                run = points[scale, cell >> shift << shift if scale < 2 else 0 : cell]
                for i in range(len(run)):
                    run[i] += 2
        for own in place[first_row[k] : first_row[k + 1]]:
            total += points[0, own] + points[1, own >> shift] + points[2, own >> (2 * shift)]
    return total
