"""UK Biobank's record tables, which have a row for each episode, diagnosis, operation, GP record or death."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import polars as pl

from diseasemap_assets.sources.code_columns import CodeColumn
from diseasemap_assets.sources.files.cells import Cells
from diseasemap_assets.sources.files.long_tables import LongTable
from diseasemap_assets.sources.files.tabular import Table
from diseasemap_assets.sources.findings import Findings
from diseasemap_assets.sources.ids import id_column, people_in
from diseasemap_assets.sources.records import without_placeholders

# Each table is known by one of these sets of columns. The last catches the record tables that are not used.
KINDS = (
    ("hesin_diag", "diag_icd10 level"),
    ("hesin", "epistart ins_index"),
    ("hesin_oper", "oper4"),
    ("hesin", "admidate ins_index"),
    ("death_cause", "cause_icd10"),
    ("death", "date_of_death ins_index"),
    ("gp_clinical", "event_dt"),
    ("gp_registrations", "reg_date"),
    ("unused record", "ins_index"),
)
PRIMARY_LEVELS = ("1", "primary/main diagnosis", "primary cause of death", "main operation")
OTHER_LEVELS = ("2", "3", "secondary diagnosis", "external cause", "contributory cause of death", "secondary operation")


def _spellings(name: str, kind: str) -> tuple[str, str]:
    return name, f"{kind}.{name}"  # `dx extract_dataset` puts the table's name first


def kind_of_record_table(table: Table) -> str | None:
    for kind, names in KINDS:
        if all(table.find(*_spellings(name, kind)) for name in names.split()):
            return kind
    # A death table may be cut down to its id and date. A participant file spells that title with spaces.
    return "death" if {"date_of_death", "death.date_of_death"} & {name.lower() for name in table.columns} else None


@dataclass(frozen=True)
class Part:
    """One file of a record table."""

    rows: LongTable
    columns: dict[str, str]  # as this file spells them
    person: pl.Series

    def days(self, *names: str) -> pl.Series:
        """The first of these dates that each row has."""
        columns = [self.columns[name] for name in names if name in self.columns]
        self.rows.learn_date_order(*columns)
        days = [self.rows.each(column, labelled_days) for column in columns]
        return (
            reduce(pl.Series.fill_null, days) if days else pl.repeat(None, len(self.rows), dtype=pl.Int32, eager=True)
        )

    def codes(self, day: pl.Series, source: str, **vocabularies: str) -> CodeColumn:
        """`vocabularies` has each column of codes, with the vocabulary that it is in."""
        in_file = {self.columns[name]: each for name, each in vocabularies.items() if name in self.columns}
        level = self.columns.get("level")
        cells = self.rows.combinations(*in_file, level)
        of_all = {"source": source, "is_primary": _is_primary(cells, level) if level else True}
        codes = [{"code": cells.text(column), "vocabulary": each} | of_all for column, each in in_file.items()]
        return CodeColumn.of_distinct(cells.place(next(iter(in_file))), self.person, cells, day, *codes)


class RecordTables:
    def __init__(self, tables: dict[str, list[Table]], people: pl.Series, findings: Findings) -> None:
        self.tables, self.people, self.findings = tables, people, findings

    def read(self, kind: str, *required: str, optional: tuple[str, ...] = ()) -> Iterator[Part]:
        for table in self.tables.get(kind, []):
            self.findings.use(table, f"the {kind} table")
            table.dialect.usual_order = "day_first"  # as the data portal writes them
            columns = {name: table.require(*_spellings(name, kind)) for name in required}
            columns |= {name: column for name in optional if (column := table.find(*_spellings(name, kind)))}
            rows = LongTable(table, [id_column(table), *columns.values()])
            yield Part(rows, columns, people_in(rows, id_column(table), self.people))

    def deaths(self) -> Iterator[pl.DataFrame]:
        for part in self.read("death", "date_of_death"):
            yield pl.select(person=part.person, day=part.days("date_of_death"))

    def death_causes(self, death_day: pl.Series) -> Iterator[CodeColumn]:
        for part in self.read("death_cause", "cause_icd10", "level"):
            yield part.codes(death_day.gather(part.person), "death", cause_icd10="icd10")


def days_of_labels(cells: Cells, column: str) -> pl.Series:
    """Exports with labels spell each placeholder date out, as in "Code has no event date"."""
    text = cells.text(column)
    if not text.str.starts_with("Code has").any():
        return cells.days(column)
    dates = text.str.replace("^Code has .*birth.*", "1902-02-02").str.replace("^Code has .*", "1900-01-01")
    return cells.with_text(column, dates).days(column)


def labelled_days(cells: Cells, column: str) -> pl.Series:
    return without_placeholders(days_of_labels(cells, column))


def _is_primary(cells: Cells, column: str) -> pl.Series:
    meanings = dict.fromkeys(PRIMARY_LEVELS, True) | dict.fromkeys(OTHER_LEVELS, False)
    return cells.decoded(column, meanings, "a level (1, 2 or 3)").fill_null(False)
