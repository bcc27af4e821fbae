"""Cumulative incidence of each disease by age and sex."""

from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from diseasemap_assets.declarations.columns import SEXES
from diseasemap_assets.declarations.rows import Row
from diseasemap_assets.outcomes.outcome import Cover, Outcome, Outcomes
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
    """Counts by day of age are made once for each sex and cover. Each disease then corrects them for its own people."""

    def __init__(self, members: pl.DataFrame, sex: str, cover: Cover, n_days: int) -> None:
        self.n_days = n_days
        self.is_followed = (members["sex"] == sex).to_numpy() & cover.is_covered
        self.entry = members["entry_age_days"].to_numpy()
        self.exit = self.entry + cover.days
        self.has_died = members["has_died"].to_numpy() & (self.exit == members["exit_age_days"].to_numpy())
        self.net_entries = self._by_day(self.entry[self.is_followed]) - self._by_day(self.exit[self.is_followed])
        self.deaths = self._by_day(self.exit[self.is_followed & self.has_died])

    def _by_day(self, ages: Array) -> Array:
        return np.bincount(np.maximum(ages, 0), minlength=self.n_days)

    def counts(self, outcome: Outcome) -> DailyCounts:
        own = self.is_followed[outcome.members]
        member, is_case = outcome.members[own], outcome.is_case[own]
        # They leave when their own follow-up ends, and not at their exit. A prevalent case leaves on the day of entry.
        leaves = self.entry[member] + outcome.days[own]
        net_entries = self.net_entries + self._by_day(self.exit[member]) - self._by_day(leaves)
        is_no_competing_death = self.has_died[member] & (is_case | (leaves < self.exit[member]))
        other_deaths = self.deaths - self._by_day(self.exit[member[is_no_competing_death]])
        return DailyCounts(np.cumsum(net_entries), self._by_day(leaves[is_case]), other_deaths)


def incidence_curves(
    members: pl.DataFrame, outcomes: Outcomes, diseases: pl.DataFrame, min_cases: int
) -> Iterator[Row]:
    oldest = int(members["exit_age_days"].to_numpy().max())
    birthdays = ages_in_days(pl.int_range(int(oldest / DAYS_PER_YEAR) + 1, eager=True)).to_numpy()
    people_of = cache(partial(OneSex, members, n_days=oldest + 2))
    for disease in diseases.filter(pl.col("n_people") >= min_cases)["disease"]:
        outcome = outcomes.of(disease)
        for sex in SEXES:
            counts = people_of(sex, outcome.cover).counts(outcome)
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
