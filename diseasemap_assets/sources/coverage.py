"""Reads the table `coverage`, which says whom a source covers and when."""

from collections.abc import Callable

import polars as pl

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.study.folder import Release

from .files.cells import Cells
from .files.tabular import Table, open_table
from .findings import Findings
from .ids import is_person_id, refuse_other_prefix, rows_of
from .kinds import SOURCES_IN_WORDS, sources_in
from .records import SPELLS, numbered_parts, record_days, with_dialect

DaysOfAges = Callable[[Cells, str, pl.Series], pl.Series]  # from a column of ages, and each row's person


def coverage_tables(release: Release) -> list[Table]:
    tables = [
        open_table(path, is_person_id, "a column named person_id") for path in numbered_parts(release, "coverage")
    ]
    # A table of that name with none of these columns holds variables, such as insurance.
    return [with_dialect(table, release) for table in tables if table.find("source", "start_date", "start_age")]


def read_spells(
    tables: list[Table],
    participants: pl.Series,
    findings: Findings,
    days_of_ages: DaysOfAges | None = None,
    has_dates: bool = True,
) -> pl.DataFrame:
    parts = [SPELLS.to_frame()]
    for table in tables:
        unit = "age" if days_of_ages and (not has_dates or not table.find("start_date")) else "date"
        id_column, source, start, end = map(table.require, ("person_id", "source", f"start_{unit}", f"end_{unit}"))
        findings.use(table, "whom each source covers")
        cells = table.read([id_column, source, start, end])
        refuse_other_prefix(ids := cells.ids(id_column), participants, cells.place(id_column))
        person = rows_of(ids, participants)
        if not person.count():
            raise StudyError(f"{table.path}: none of its ids is a participant's; check the column {id_column}.")
        findings.count_lost("Spells of cover with no participant, left out", person.null_count(), len(person))
        sources = sources_in(cells, source)
        cells.refuse(source, sources.is_null(), "no source", f"Write {SOURCES_IN_WORDS}")
        if days_of_ages and unit == "age":
            first, last = (days_of_ages(cells, column, person) for column in (start, end))
        else:
            cells.learn_date_order([start, end])
            first, last = (record_days(cells, column) for column in (start, end))
        cells.refuse(end, last < first, "a spell that ends before it starts", "Correct it or remove the row")
        findings.count(
            "Spells of cover with no start, taken as from birth",
            (first.is_null() & person.is_not_null()).sum(),
            "settings",
        )
        parts.append(pl.select(person=person, source=sources, start=first, end=last).cast(SPELLS))
    return pl.concat(parts)


def stretches(spells: pl.DataFrame, bridge_days: int = 0) -> pl.DataFrame:
    """Each `person`'s spells from `start` to `end`, with those joined that overlap, touch or are this near."""
    in_order = spells.sort("person", "start")
    gap = pl.col("start") - pl.col("end").cum_max().shift() - 1
    numbered = in_order.with_columns(stretch=(gap > bridge_days).fill_null(False).cum_sum().over("person"))
    return numbered.group_by("person", "stretch").agg(pl.min("start"), pl.max("end"))
