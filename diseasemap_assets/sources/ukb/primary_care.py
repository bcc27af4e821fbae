"""UK Biobank's GP tables: the coded records of `gp_clinical`, and the spells of `gp_registrations`."""

from collections.abc import Iterator
from datetime import date

import polars as pl

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.code_columns import CodeColumn
from diseasemap_assets.sources.files.cells import Cells, without_point_zero
from diseasemap_assets.sources.records import SPELLS, day_number, is_placeholder
from diseasemap_assets.study.folder import Release

from .record_tables import Part, RecordTables, days_of_labels
from .settings import PROVIDERS, GpLastDays, UkbSettings

PROVIDER_LABELS = {
    "england (vision)": 1,
    "england(vision)": 1,
    "scotland": 2,
    "england (tpp)": 3,
    "england(tpp)": 3,
    "wales": 4,
}
# The placeholders for a day before or around birth. The others say nothing of when.
AT_BIRTH = [day_number(date(1900 + n, n, n)) for n in (1, 2, 3, 4)]


def gp_records(records: RecordTables) -> Iterator[CodeColumn]:
    for part in records.read("gp_clinical", "event_dt", optional=("read_2", "read_3")):
        if len(part.columns) == 1:
            part.rows.table.require("read_2", "read_3")
        codes = part.codes(part.days("event_dt"), "gp", read_2="read2", read_3="ctv3")
        records.findings.count_lost(
            "GP records left out because they have no code", codes.n_without_code, len(part.rows)
        )
        yield codes


def gp_spells(records: RecordTables, release: Release) -> Iterator[pl.DataFrame]:
    """Each ends when the person left the practice, or on the last day of its provider's data."""
    last_days = release.settings_as(UkbSettings).censoring.gp or GpLastDays()
    for part in records.read("gp_registrations", "data_provider", "reg_date", "deduct_date"):
        part.rows.learn_date_order(part.columns["reg_date"], part.columns["deduct_date"])
        start, end = (part.rows.each(part.columns[name], _spell_days) for name in ("reg_date", "deduct_date"))
        spells = pl.select(
            person=part.person,
            source=pl.lit("gp"),
            start=start,
            end=pl.min_horizontal(end, _last_day_of_provider(part, last_days, release)),
        )
        usable = spells.filter(pl.col("start") <= pl.col("end"))
        finding = "GP registrations left out, as they have no start or it is after their end or their provider's date"
        records.findings.count_lost(finding, len(spells) - len(usable), len(spells))
        is_filled = part.rows.each(part.columns["deduct_date"], Cells.text).is_not_null()
        records.findings.count(
            "GP registrations with a placeholder for an end, taken as open", (is_filled & end.is_null()).sum()
        )
        yield usable.cast(SPELLS)


def _spell_days(cells: Cells, column: str) -> pl.Series:
    days = days_of_labels(cells, column)
    return days.set(is_placeholder(days) & ~days.is_in(AT_BIRTH).fill_null(False), None)


def _last_day_of_provider(part: Part, last_days: GpLastDays, release: Release) -> pl.Series:
    column = part.columns["data_provider"]
    numbers = {str(number): number for number in PROVIDERS} | PROVIDER_LABELS
    provider = part.rows.each(column, lambda cells, name: without_point_zero(cells.text(name).str.to_lowercase()))
    provider = provider.replace_strict(numbers, default=None)
    part.rows.refuse(column, provider.is_null(), "not a provider (1 to 4)", "Correct it or remove the row")
    days = {}
    for number in provider.unique().sort():
        if (last_day := last_days.of(number)) is None:
            name, nation = PROVIDERS[number]
            raise StudyError(
                f"{release.settings_file}: [censoring.gp] has no date for provider {number} of gp_registrations. "
                f"Add {' or '.join(dict.fromkeys([name, nation]))}, with the day to which its records are complete."
            )
        days[number] = day_number(last_day)
    return provider.replace_strict(days, default=None, return_dtype=pl.Int32)
