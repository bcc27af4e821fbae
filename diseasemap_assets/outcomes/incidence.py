"""Cumulative incidence of each disease by age and sex."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from ..rows import Row
from ..stats.arrays import Array
from ..stats.incidence import cumulative_incidence
from ..terms import DAYS_PER_YEAR, in_days
from .disease import SEXES

FEWEST_AT_RISK = 100


def incidence_curves(
    cohort: pl.DataFrame, first_records: pl.DataFrame, diseases: pl.DataFrame, min_cases: int
) -> Iterator[Row]:
    """Counts by day of age are made once for each sex. Each disease then only corrects them for its own people."""
    entry, exit_, has_died = (cohort[name].to_numpy() for name in ("entry_age_days", "exit_age_days", "has_died"))
    n_days = int(exit_.max()) + 2
    birthdays = np.array([in_days(age) for age in range(int((n_days - 2) / DAYS_PER_YEAR) + 1)])
    applies_to = dict(diseases.filter(pl.col("n_people") >= min_cases).select("disease", "sex").iter_rows())
    # Someone with the disease at entry is never at risk, as if their record were at birth.
    first_age = pl.when("is_prevalent").then(0).otherwise("age_days").alias("age_days")
    records = first_records.with_columns(first_age).partition_by("disease", as_dict=True, include_key=False)

    def by_day(days: Array) -> Array:
        return np.bincount(np.maximum(days, 0), minlength=n_days)

    for sex in SEXES:
        is_of_sex = (cohort["sex"] == sex).to_numpy()
        net_entries, deaths = by_day(entry[is_of_sex]) - by_day(exit_[is_of_sex]), by_day(exit_[is_of_sex & has_died])
        for disease in (name for name in applies_to if applies_to[name] in ("both", sex)):
            member, age = (records[(disease,)][name].to_numpy() for name in ("member", "age_days"))
            member, age = member[is_of_sex[member]], age[is_of_sex[member]]
            after_day = np.cumsum(net_entries + by_day(exit_[member]) - by_day(np.maximum(age, entry[member])))
            cases = by_day(age[age > entry[member]])
            ages = np.flatnonzero(after_day[birthdays] >= FEWEST_AT_RISK)
            if len(ages) < 2 or cases.sum() < min_cases:
                continue
            start, days = birthdays[ages[0]], birthdays[ages] - birthdays[ages[0]]
            others = deaths - by_day(exit_[member[has_died[member]]])
            curve = np.r_[0, cumulative_incidence(after_day[start:-1], cases[start + 1 :], others[start + 1 :])]
            n_cases = np.r_[0, np.cumsum(cases[start + 1 :])]
            for years, day in zip(ages, days, strict=True):
                counts = {"n_at_risk": after_day[start + day], "n_cases": n_cases[day]}
                yield {"disease": disease, "sex": sex, "age": years, "incidence": curve[day]} | counts
