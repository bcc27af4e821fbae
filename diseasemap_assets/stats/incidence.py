"""Cumulative incidence with delayed entry and a competing risk (Aalen-Johansen)."""

import numpy as np

from .arrays import Array


def cumulative_incidence(n_at_risk: Array, n_cases: Array, n_competing: Array) -> Array:
    """The chance of having had the event by each time, from the counts at successive times."""
    at_risk = np.maximum(n_at_risk, 1)
    still_free = np.cumprod(np.r_[1.0, 1 - (n_cases + n_competing) / at_risk])[:-1]
    return np.cumsum(still_free * n_cases / at_risk)
