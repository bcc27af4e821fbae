"""Follow-up: who is at risk of a disease, from when to when, and who is a case."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from diseasemap_assets.declarations.columns import SEXES
from diseasemap_assets.declarations.settings import Position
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


class FirstRecordRule:
    """A disease is followed until its first record, in the sex that it applies to. Prevalent cases are left out."""

    def __init__(
        self, people: pl.DataFrame, first_records: pl.DataFrame, diseases: pl.DataFrame, position: Position = "any"
    ) -> None:
        days_to_exit = (people["exit_age_days"] - people["entry_age_days"]).to_numpy()
        self._days_to_exit = {sex: np.where(people["sex"] == sex, days_to_exit, 0) for sex in SEXES}
        self._days_to_exit["both"] = days_to_exit
        self._sex = dict(diseases.select("disease", "sex").iter_rows())

        age = pl.col("primary_age_days" if position == "primary" else "age_days")
        days_to_record = pl.when("is_prevalent").then(0).otherwise(age - pl.col("entry_age_days"))
        records = first_records.join(people.select("member", "entry_age_days").with_row_index("row"), on="member")
        records = records.select("disease", "row", days=days_to_record).drop_nulls()
        self._records = defaultdict(records.clear, records.partition_by("disease", as_dict=True))

    def follow_up(self, disease: str, landmark_years: float = 0) -> FollowUp:
        records = self._records[disease,]
        diagnosed = records["row"].to_numpy()
        days = self._days_to_exit[self._sex[disease]].copy()
        days[diagnosed] = np.minimum(days[diagnosed], records["days"].to_numpy())
        return FollowUp.ending(days, landmark_years).with_cases(diagnosed)
