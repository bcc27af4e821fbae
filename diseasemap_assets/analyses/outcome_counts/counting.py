"""Counts what a definition did, from its follow-up."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from diseasemap_assets.declarations.bases import BAND_YEARS
from diseasemap_assets.declarations.rows import Row
from diseasemap_assets.outcomes.disease import ROLES
from diseasemap_assets.outcomes.outcome import Cover, Outcome
from diseasemap_assets.outcomes.records import Found
from diseasemap_assets.sources.ages import DAYS_PER_YEAR, ages_in_days
from diseasemap_assets.sources.kinds import SOURCES
from diseasemap_assets.stats.arrays import Array

BAND_STARTS = ages_in_days(pl.int_range(0, 150, BAND_YEARS, eager=True)).to_numpy()


class Totals(NamedTuple):
    """Of a disease that no one has."""

    n_of_sex: int
    n_covered: int
    n_followed: int
    days: int


def _n(is_counted: Array) -> int:
    return int(np.count_nonzero(is_counted))


class Counter:
    def __init__(self, recorded_codes: pl.DataFrame, entry: Array) -> None:
        self._codes = recorded_codes.select("vocabulary", "code", "source").rows(named=True)
        numbers = {source: number for number, source in enumerate(SOURCES)}
        self._source_of = recorded_codes["source"].replace_strict(numbers, default=0, return_dtype=pl.UInt8).to_numpy()
        self._entry = entry
        self._totals = cache(self._totals_of)

    def _totals_of(self, cover: Cover) -> Totals:
        return Totals(_n(cover.is_of_sex), _n(cover.is_covered), _n(cover.days), int(cover.days.sum(dtype=np.int64)))

    def counts(self, outcome: Outcome) -> Row:
        totals = self._totals(outcome.cover)
        covered_days = outcome.cover.days[outcome.members]
        n_participants = totals.n_followed - _n(covered_days) + _n(outcome.days)
        days = totals.days - int((covered_days - outcome.days).sum(dtype=np.int64))

        is_prevalent, by_reason = np.zeros(len(outcome.members), bool), dict.fromkeys([*ROLES, "other"], 0)
        for role, has_match in outcome.is_prevalent.items():
            by_reason[role if role in ROLES else "other"] += _n(has_match & ~is_prevalent)
            is_prevalent |= has_match
        is_no_case = (outcome.days > 0) & ~outcome.is_case
        return {
            "n_of_other_sex": len(self._entry) - totals.n_of_sex,
            "n_not_covered": totals.n_of_sex - totals.n_covered,
            "n_prevalent": _n(is_prevalent),
            "n_not_followed": totals.n_covered - _n(is_prevalent) - n_participants,
            "n_participants": n_participants,
            "n_cases": _n(outcome.is_case),
            "person_years": days / DAYS_PER_YEAR,
            **{f"n_prevalent_by_{reason}": n for reason, n in by_reason.items()},
            "n_ended_by_related": _n(is_no_case & (outcome.days < covered_days)),
            "n_too_few_records": _n(is_no_case & outcome.has_case_match),
        }

    def records_of_cases(self, outcome: Outcome) -> tuple[Found, Found]:
        """Their case records on the day of the event, and at any time while they are covered."""
        records = outcome.case_records.where(outcome.is_case[outcome.case_records.member])
        days = records.age_days - self._entry[outcome.members][records.member]
        is_of_event = days == outcome.days[records.member]
        return records.where(is_of_event), records.where(days <= outcome.cover.days[outcome.members][records.member])

    def by_sources(self, records: Found) -> Iterator[Row]:
        """People, by the set of sources that their records are from."""
        source = self._source_of[records.code_id]
        sets = np.zeros(records.member.max(initial=0) + 1, np.uint8)  # with a bit for each source
        for number in np.flatnonzero(np.bincount(source)):
            sets[records.member[source == number]] |= np.uint8(1 << number)
        for bits, n_cases in enumerate(np.bincount(sets)):
            if bits and n_cases:
                named = [name for number, name in enumerate(SOURCES) if bits >> number & 1]
                yield {"sources": " ".join(named), "n_cases": n_cases}

    def by_code(self, records: Found) -> Iterator[Row]:
        for code_id, n_cases in zip(*np.unique_counts(records.code_id), strict=True):
            yield self._codes[code_id] | {"n_cases": n_cases}

    def by_age(self, outcome: Outcome) -> Iterator[Row]:
        ages = self._entry[outcome.cases] + outcome.days[outcome.is_case]
        counts = np.diff(np.searchsorted(np.sort(ages), BAND_STARTS))
        yield from ({"age": band * BAND_YEARS, "n_cases": counts[band]} for band in np.flatnonzero(counts))
