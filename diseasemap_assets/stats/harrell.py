"""Harrell's concordance index, as R's `concordance`."""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array, as_column, as_events
from .kernels.harrell import group, half_points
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
    rows, first_row = group(n_outlived, len(timeline.times) + 1)
    order, first_case = group(n_outlived[timeline.cases], len(timeline.times))
    cases = timeline.cases[order]
    n_pairs = int(np.diff(first_row) @ first_case)
    if n_pairs == 0:
        return np.full(len(risks), np.nan)
    scores = []
    for risk in risks:
        levels = np.unique(risk[cases])
        rank = count_at_most(levels, risk)
        place = 2 * rank - (levels[rank - 1] == risk)  # odd if equal to a case's risk, even if between two
        scores.append(half_points(place[rows], first_row, place[cases], first_case, 2 * len(levels) + 1))
    return np.array(scores) / (2 * n_pairs)
