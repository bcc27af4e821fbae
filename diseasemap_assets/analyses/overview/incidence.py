"""Cumulative incidence of each disease by age and sex."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from diseasemap_assets.declarations.columns import SEXES
from diseasemap_assets.declarations.rows import Row
from diseasemap_assets.sources.ages import DAYS_PER_YEAR, ages_in_days
from diseasemap_assets.stats.arrays import Array
from diseasemap_assets.stats.incidence import cumulative_incidence

FEWEST_AT_RISK = 100


class DailyCounts(NamedTuple):
    """An entry for each day of age."""

    at_risk_after: Array
    cases: Array
    other_deaths: Array


class OneSex:
    """Counts by day of age are made once for each sex. Each disease then only corrects them for its own people."""

    def __init__(self, members: pl.DataFrame, sex: str, n_days: int) -> None:
        self.n_days = n_days
        self.is_of_sex = (members["sex"] == sex).to_numpy()
        self.entry = members["entry_age_days"].to_numpy()
        self.exit = members["exit_age_days"].to_numpy()
        self.has_died = members["has_died"].to_numpy()
        self.net_entries = self._by_day(self.entry[self.is_of_sex]) - self._by_day(self.exit[self.is_of_sex])
        self.deaths = self._by_day(self.exit[self.is_of_sex & self.has_died])

    def _by_day(self, ages: Array) -> Array:
        return np.bincount(np.maximum(ages, 0), minlength=self.n_days)

    def counts(self, first_records: pl.DataFrame) -> DailyCounts:
        records = first_records.filter(self.is_of_sex[first_records["member"].to_numpy()])
        member = records["member"].to_numpy()
        is_prevalent = records["is_prevalent"].to_numpy()
        # They leave at their first record and not at their exit. A prevalent case leaves on the day of entry.
        leaves = np.where(is_prevalent, self.entry[member], records["age_days"].fill_null(0).to_numpy())
        net_entries = self.net_entries + self._by_day(self.exit[member]) - self._by_day(leaves)
        later_deaths = self._by_day(self.exit[member[self.has_died[member]]])
        return DailyCounts(np.cumsum(net_entries), self._by_day(leaves[~is_prevalent]), self.deaths - later_deaths)


def incidence_curves(
    members: pl.DataFrame, first_records: pl.DataFrame, diseases: pl.DataFrame, min_cases: int
) -> Iterator[Row]:
    oldest = int(members["exit_age_days"].to_numpy().max())
    birthdays = ages_in_days(pl.int_range(int(oldest / DAYS_PER_YEAR) + 1, eager=True)).to_numpy()
    records = first_records.partition_by("disease", as_dict=True)
    for sex in SEXES:
        people = OneSex(members, sex, n_days=oldest + 2)
        for disease in diseases.filter(pl.col("n_people") >= min_cases, pl.col("sex").is_in(["both", sex]))["disease"]:
            counts = people.counts(records[disease,])
            if counts.cases.sum() >= min_cases:
                yield from ({"disease": disease, "sex": sex} | point for point in _curve(counts, birthdays))


def _curve(counts: DailyCounts, birthdays: Array) -> Iterator[Row]:
    """At each birthday on which enough people are at risk, starting from the first such."""
    ages = np.flatnonzero(counts.at_risk_after[birthdays] >= FEWEST_AT_RISK)
    if len(ages) < 2:
        return
    start = birthdays[ages[0]]
    cases = counts.cases[start + 1 :]
    other_deaths = counts.other_deaths[start + 1 :]
    incidence = np.r_[0, cumulative_incidence(counts.at_risk_after[start:-1], cases, other_deaths)]
    n_cases = np.r_[0, np.cumsum(cases)]
    for age in ages:
        day = birthdays[age]
        yield {
            "age": age,
            "incidence": incidence[day - start],
            "n_at_risk": counts.at_risk_after[day],
            "n_cases": n_cases[day - start],
        }
