"""Follow-up: who is at risk of a disease, from when to when, and who is a case."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from diseasemap_assets.declarations.settings import Position
from diseasemap_assets.outcomes.outcome import Outcomes
from diseasemap_assets.sources.ages import in_days
from diseasemap_assets.stats.arrays import Array


@dataclass(frozen=True)
class FollowUp:
    """Each row of a population is at risk for `days`, starting `delay` days after entry. Those left out have none."""

    days: Array
    cases: Array  # the rows whose follow-up ends in the disease
    delay: int = 0

    @classmethod
    def ending(cls, days_after_entry: Array, landmark_years: float = 0) -> FollowUp:
        """With no case yet. Someone whose follow-up ends by its start, as a prevalent case's does, is left out."""
        delay = in_days(landmark_years) if landmark_years else 0
        return cls(np.maximum(days_after_entry - delay, 0), np.empty(0, np.int32), delay)

    def with_cases(self, diagnosed: Array) -> FollowUp:
        """`diagnosed` are the rows whose follow-up ends in the disease, whether at risk or not."""
        return replace(self, cases=np.sort(diagnosed[self.days[diagnosed] > 0]))

    def without(self, is_left_out: Array) -> FollowUp:
        return replace(self, days=np.where(is_left_out, 0, self.days)).with_cases(self.cases)

    @property
    def is_at_risk(self) -> Array:
        return self.days > 0

    @property
    def n_participants(self) -> int:
        return int(np.count_nonzero(self.days))

    @property
    def event(self) -> Array:
        event = np.zeros(len(self.days), bool)
        event[self.cases] = True
        return event

    def time_and_event(self, rows: Array | slice = slice(None)) -> tuple[Array, Array]:
        return self.days[rows].astype(float), self.event[rows]


class FirstEventRule:
    """Some people's follow-up of each disease, until the first event of its definition."""

    def __init__(self, people: pl.DataFrame, outcomes: Outcomes, position: Position = "any") -> None:
        self._members, self._outcomes, self._position = people["member"].to_numpy(), outcomes, position

    def follow_up(self, disease: str, landmark_years: float = 0) -> FollowUp:
        outcome = self._outcomes.of(disease, self._position)
        is_case = np.zeros(len(outcome.cover.days), bool)
        is_case[outcome.cases] = True
        at_risk = FollowUp.ending(outcome.of_everyone()[self._members], landmark_years)
        return at_risk.with_cases(np.flatnonzero(is_case[self._members]))
