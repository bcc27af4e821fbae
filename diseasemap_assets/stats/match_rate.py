"""The true match rate: how often strongly associated pairs share a cluster."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array

MIN_PAIRS = 20
N_THRESHOLDS = 101


@dataclass(frozen=True)
class MatchRate:
    """The pairs with a positive association, and which of them lie above each threshold."""

    first: Array
    second: Array
    thresholds: Array
    is_above: Array
    weights: Array  # each pair's part in the area under the curve

    @classmethod
    def of(cls, first: Array, second: Array, association: Array) -> MatchRate | None:
        """None if too few pairs have a positive association."""
        is_positive = association > 0
        if is_positive.sum() < MIN_PAIRS:
            return None
        # The last threshold is the highest that leaves enough pairs above it.
        weakest_of_top = np.sort(association)[-MIN_PAIRS]
        thresholds = np.linspace(0, np.nextafter(weakest_of_top, 0), N_THRESHOLDS)
        is_above = association[is_positive] > thresholds[:, None]
        trapezoid = np.r_[0.5, np.ones(N_THRESHOLDS - 2), 0.5] / (N_THRESHOLDS - 1)
        weights = (trapezoid / is_above.sum(axis=1)) @ is_above
        return cls(first[is_positive], second[is_positive], thresholds, is_above, weights)

    def _matches(self, labels: Array) -> Array:
        is_same = labels[self.first] == labels[self.second]
        is_clustered = labels[self.first] >= 0
        return is_same & is_clustered

    def curve(self, labels: Array) -> Array:
        return (self.is_above & self._matches(labels)).sum(axis=1) / self.is_above.sum(axis=1)

    def area(self, labels: Array) -> float:
        """The trapezoid area over the range of thresholds, so it is a mean rate."""
        return float(self.weights @ self._matches(labels))
