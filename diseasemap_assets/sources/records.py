"""What every reader is asked for, and what it returns."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl

from .. import icd10
from ..errors import StudyError
from ..study import WITHDRAWALS, Release, files_under
from .cells import Cells
from .tabular import Table, is_table

MAX_PEOPLE = 20_000_000
EPOCH = date(1970, 1, 1)
# UK Biobank's stand-ins for dates that are unknown, before birth or in the future.
PLACEHOLDERS = ("1900-01-01", "1901-01-01", "1902-02-02", "1903-03-03", "1904-04-04", "1909-09-09", "2037-07-07")
ICD9_CANCER = "ICD9"

# Days are counted from 1970, or from birth where a cohort has ages and no dates.
_WHOLE_NUMBERS = ("birth_year", "birth_day", "entry_day", "censor_day", "death_day", "lost_day")
PARTICIPANTS = pl.Schema([("person_id", pl.String), ("sex", pl.String), *((name, pl.Int32) for name in _WHOLE_NUMBERS)])
# `person` is a row of the participants. Origins: a "diagnosis" can be an outcome; a "registry" record only marks
# cancer; "history" only marks disease that was already there at entry.
ORIGIN = pl.Enum(["diagnosis", "registry", "history"])
DIAGNOSES = pl.Schema(
    {"person": pl.UInt32(), "code": pl.String(), "day": pl.Int32(), "is_primary": pl.Boolean(), "origin": ORIGIN}
)


@dataclass(frozen=True)
class Request:
    """What the study needs from a release, so that nothing else is read."""

    variables: dict[str, str]  # name -> the setting that asks for it
    optional_variables: tuple[str, ...] = ()
    categorical: frozenset[str] = frozenset()
    numeric: frozenset[str] = frozenset()
    positions: frozenset[str] = frozenset({"primary", "any"})
    position_of_blood_tests: str | None = None  # needed too, if the release has any
    wants_history: bool = False
    wants_death_causes: bool = False
    withdrawn: frozenset[str] = frozenset()
    other_files: frozenset[Path] = frozenset()  # in the release, but not about its participants

    @property
    def all_variables(self) -> list[str]:
        return list(dict.fromkeys([*self.variables, *self.optional_variables]))


@dataclass
class Findings:
    """What a reader saw, in words that quote no participant."""

    files: dict[Path, str] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    def count(self, what: str, n: Any) -> None:
        if n:
            self.counts[what] = self.counts.get(what, 0) + int(n)


@dataclass(frozen=True)
class Records:
    participants: pl.DataFrame  # PARTICIPANTS
    variables: pl.DataFrame  # a row for each participant: numbers as floats, levels as text
    diagnoses: pl.DataFrame  # DIAGNOSES
    findings: Findings


def day_number(day: date) -> int:
    return (day - EPOCH).days


def without_placeholders(days: pl.Series) -> pl.Series:
    return days.set(days.is_in([day_number(date.fromisoformat(text)) for text in PLACEHOLDERS]).fill_null(False), None)


def birth_days(year: pl.Series, month: pl.Series) -> pl.Series:
    """The 15th of the month, or 1 July if only the year is known."""
    day = pl.when(pl.lit(month).is_null()).then(1).otherwise(15)
    return pl.select(pl.date(pl.lit(year), pl.lit(month).fill_null(7), day).cast(pl.Int32)).to_series()


def data_files(release: Release, leave_out: Iterable[Path] = ()) -> list[Path]:
    others = {path.resolve() for path in (*leave_out, *release.validation_files())}
    files = (path for path in files_under(release.data) if is_table(path) and not WITHDRAWALS.fullmatch(path.name))
    return [path for path in files if path.resolve() not in others]


def with_dialect(table: Table, release: Release) -> Table:
    table.dialect.date_order, table.dialect.decimal = release.settings.date_order, release.settings.decimal
    return table


def participants_frame(source: Path, person_id: pl.Series, **columns: pl.Series) -> pl.DataFrame:
    if not 0 < len(person_id) <= MAX_PEOPLE:
        raise StudyError(f"{source} has {len(person_id):,} people; a release must have from 1 to {MAX_PEOPLE:,}.")
    frame = pl.DataFrame({"person_id": person_id} | columns)
    return pl.concat([PARTICIPANTS.to_frame(), frame], how="diagonal_relaxed").cast(PARTICIPANTS)


def rows_of(person_id: pl.Series, participants: pl.Series) -> pl.Series:
    """Each id's row among the participants, or null."""
    rows = pl.int_range(len(participants), dtype=pl.UInt32, eager=True)
    return person_id.replace_strict(participants, rows, default=None, return_dtype=pl.UInt32).alias("person")


def map_distinct(text: pl.Series, function: Callable[[pl.Expr], pl.Expr]) -> pl.Series:
    """Millions of cells hold a few thousand codes, so each is worked out once."""
    distinct = text.drop_nulls().unique()
    results = distinct.to_frame().select(function(pl.first())).to_series()
    return text.replace_strict(distinct, results, default=None, return_dtype=results.dtype)


def icd10_codes(text: pl.Series, findings: Findings) -> pl.Series:
    codes = map_distinct(text, icd10.normalise)
    unplaced = text.filter(codes.is_null()).drop_nulls()
    # Only what looks like a code is quoted: a shifted column could hold anything.
    quotable = unplaced.filter(unplaced.str.contains(r"^([A-Za-z]{1,6}\d?|[VvEe]?\d{1,3}\.?\d{0,2})$"))
    examples = [code for code, n in quotable.value_counts(sort=True).head(5).iter_rows() if n > 20]
    such_as = f" (such as {', '.join(sorted(examples))})" if examples else ""
    findings.count(f"Records left out because their code could not be placed in ICD-10{such_as}", len(unplaced))
    return codes


def icd9_cancers(text: pl.Series) -> pl.Series:
    """ICD-9 codes matter only where they mark a cancer. The others give null."""
    return map_distinct(text, lambda code: pl.when(icd10.is_icd9_cancer(code)).then(pl.lit(ICD9_CANCER)))


def diagnoses_frame(
    person: pl.Series, code: pl.Series, day: pl.Series | None, is_primary: pl.Series | bool, origin: str = "diagnosis"
) -> pl.DataFrame:
    columns: dict[str, Any] = {
        "person": person,
        "code": code,
        "day": day,
        "is_primary": is_primary,
        "origin": pl.lit(origin),
    }
    return pl.select(**columns).cast(DIAGNOSES).drop_nulls("code") if len(person) else DIAGNOSES.to_frame()


def extra_variables(
    tables: Iterable[tuple[Table, str]], names: Iterable[str], people: pl.Series
) -> dict[str, pl.Series]:
    """Columns of tables keyed by person (each with its id column), in the order of `people`."""
    variables: dict[str, pl.Series] = {}
    source: dict[str, Path] = {}
    names = list(names)
    for table, id_column in tables:
        columns = {name: column for name in names if (column := table.find(name, f"{name} instance 0"))}
        if columns:
            cells = table.read([id_column, *columns.values()])
            row = rows_of(people, cells.unique_ids(id_column))
            if row.null_count() == len(row):
                raise StudyError(f"{table.path}: none of its ids is a participant's; check the column {id_column}.")
            for name, values in read_variables(cells, columns).items():
                variables[name] = merged(variables.get(name), values.gather(row), name, source.get(name), table.path)
                source.setdefault(name, table.path)
    return variables


def read_variables(cells: Cells, columns: dict[str, str]) -> dict[str, pl.Series]:
    if cells.dialect.separator == ";":
        for column in columns.values():  # so that 1.234 is read knowing whether the file has decimal commas
            cells.try_numbers(column)
    return {name: cells.variable(column) for name, column in columns.items()}


def merged(first: pl.Series | None, second: pl.Series, what: str, first_file: Path | None, file: Path) -> pl.Series:
    """One variable that two files both hold. They must agree wherever both have a value."""
    if first is None or first.null_count() == len(first):
        return second
    if second.null_count() == len(second):
        return first
    n_different = (first != second).sum() if first.dtype == second.dtype else min(first.count(), second.count())
    refuse_disagreement(int(n_different), what, first_file, file)
    return first.fill_null(second)


def refuse_disagreement(n_people: int, what: str, first_file: Path | None, file: Path) -> None:
    if n_people:
        raise StudyError(
            f"{first_file} and {file} disagree on {what} for {n_people:,} people. "
            "They may be from different releases; keep that column in one of them."
        )
