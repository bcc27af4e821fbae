"""Whom a table's statistics rest on. Each basis removes the values through which a few people would show."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import polars as pl

Read = Callable[[str], pl.DataFrame]  # the atlas's tables, with exact counts
Basis = Callable[[pl.DataFrame, Read, int], pl.DataFrame]  # the last is the threshold
BAND_YEARS = 5
SMALLEST_CHECKSUMMED = 512  # bytes; the ids in a shorter list could be found from its checksum by trial


def pooled(table: pl.DataFrame, read: Read, threshold: int) -> pl.DataFrame:
    """The whole cohort, many fits together, or no one."""
    return table


def _hidden(table: pl.DataFrame, is_few: pl.Series, keeps_rows: bool) -> pl.DataFrame:
    return table.with_columns(pl.when(~is_few).then(pl.col(pl.Float64))) if keeps_rows else table.filter(~is_few)


@dataclass(frozen=True)
class OwnCases:
    """The row's own `n_cases`. A count that is not known is taken as small."""

    keeps_rows: bool = False  # and only empties their statistics

    def __call__(self, table: pl.DataFrame, read: Read, threshold: int) -> pl.DataFrame:
        return _hidden(table, table["n_cases"].fill_null(0) <= threshold, self.keeps_rows)


@dataclass(frozen=True)
class CasesIn:
    """The cases that another table counts. `on` maps this table's columns to that one's; with none, all rows count."""

    source: str
    on: Mapping[str, str]
    count: str = "n_cases"
    atlas: str | None = None  # only this atlas's rows rest on them
    keeps_rows: bool = False

    def __call__(self, table: pl.DataFrame, read: Read, threshold: int) -> pl.DataFrame:
        few = read(self.source).filter(pl.col(self.count) <= threshold)
        if few.is_empty():
            return table
        is_few = pl.repeat(True, len(table), eager=True)
        if self.on:
            keys = few.select(**self.on).unique().with_columns(_is_few=True)
            matched = table.join(keys, on=list(self.on), how="left", nulls_equal=True, maintain_order="left")
            is_few = matched["_is_few"].is_not_null()
        return _hidden(table, is_few & (table["atlas"] == self.atlas) if self.atlas else is_few, self.keeps_rows)


def people_who_differ(table: pl.DataFrame, read: Read, threshold: int) -> pl.DataFrame:
    """An exposure that is the same in all but a few people rests on those few."""
    return table.filter((pl.col("n_differing") > threshold).fill_null(True))


def group_summaries(table: pl.DataFrame, read: Read, threshold: int) -> pl.DataFrame:
    """The `n` people of the row. Means and SDs are cut short, so that two releases cannot be subtracted."""
    return table.with_columns(pl.when(pl.col("n") > threshold).then(pl.col("mean", "sd").round_sig_figs(3)))


def paired_summaries(table: pl.DataFrame, read: Read, threshold: int) -> pl.DataFrame:
    """The `n` people of the row, whose statistics are cut short as in `group_summaries`."""
    return table.filter(pl.col("n") > threshold).with_columns(pl.col(pl.Float64).round_sig_figs(3))


def person_time(table: pl.DataFrame, read: Read, threshold: int) -> pl.DataFrame:
    """The `n_participants` of the row. It is cut short, so that subtraction gives no one's own follow-up."""
    has_enough = pl.col("n_participants") > threshold
    return table.with_columns(pl.when(has_enough).then(pl.col("person_years").round_sig_figs(3)))


def people_with_the_code(table: pl.DataFrame, read: Read, threshold: int) -> pl.DataFrame:
    """A code that no list names is text from the data."""
    return table.filter(pl.col("disease").is_not_null() | (pl.col("n_people") > threshold))


def whole_files(table: pl.DataFrame, read: Read, threshold: int) -> pl.DataFrame:
    return table.with_columns(sha256=pl.when(pl.col("n_bytes") >= SMALLEST_CHECKSUMMED).then("sha256"))


def age_bands(curves: pl.DataFrame, read: Read, threshold: int) -> pl.DataFrame:
    """A curve's start, and then every fifth birthday by which enough new cases have come."""
    is_kept, curve, n_before = [], None, 0
    points = curves.select("disease", "sex", "age", "n_at_risk", "n_cases")
    for disease, sex, age, n_at_risk, n_cases in points.iter_rows():
        has_enough = min(n_cases - n_before, n_at_risk) > threshold
        is_kept.append(curve != (disease, sex) or (age % BAND_YEARS == 0 and has_enough))
        curve, n_before = (disease, sex), n_cases if is_kept[-1] else n_before
    kept = curves.filter(pl.Series(is_kept, dtype=pl.Boolean)).filter(pl.len().over("disease", "sex") > 1)
    return kept.with_columns(pl.col("incidence").round_sig_figs(2))
