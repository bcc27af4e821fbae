"""Each disease's follow-up from entry to its first record, with prevalent cases left out."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from ..outcomes.disease import SEXES
from ..settings import BiomarkerSettings
from ..stats.arrays import Array
from ..terms import in_days


@dataclass(frozen=True)
class Outcome:
    days: Array  # zero for those left out
    cases: Array

    @property
    def n_participants(self) -> int:
        return int(np.count_nonzero(self.days))

    def arrays(self, rows: Array | slice = slice(None)) -> tuple[Array, Array]:
        """Time and event."""
        event = np.zeros(len(self.days), bool)
        event[self.cases] = True
        return self.days[rows].astype(float), event[rows]


class Outcomes:
    """Outcomes for the rows of `people`."""

    def __init__(
        self, people: pl.DataFrame, first_records: pl.DataFrame, diseases: pl.DataFrame, settings: BiomarkerSettings
    ) -> None:
        entry = people["entry_age_days"].to_numpy()
        follow_up = people["exit_age_days"].to_numpy() - entry
        self.follow_up = {sex: follow_up * (people["sex"] == sex).to_numpy() for sex in SEXES} | {"both": follow_up}
        self.sex = dict(diseases.select("disease", "sex").iter_rows())
        age = pl.col("primary_age_days" if settings.position == "primary" else "age_days")
        days = pl.when("is_prevalent").then(0).otherwise(age - pl.col("entry_age_days"))
        records = first_records.join(people.select("member", "entry_age_days").with_row_index("row"), on="member")
        self.records = records.select("disease", "row", days=days).drop_nulls().partition_by("disease", as_dict=True)

    def of(self, disease: str, landmark: float = 0) -> Outcome:
        days, rows = self.follow_up[self.sex[disease]].copy(), np.empty(0, np.uint32)
        if (records := self.records.get((disease,))) is not None:
            rows = records["row"].to_numpy()
            days[rows] = np.clip(records["days"].to_numpy(), 0, days[rows])
        if landmark:
            days = np.maximum(days - in_days(landmark), 0)
        return Outcome(days, np.sort(rows[days[rows] > 0]))
