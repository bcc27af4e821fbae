"""What every reader is asked for, and what it returns."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import polars as pl

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.study.folder import WITHDRAWALS, Release, files_under
from diseasemap_assets.study.settings import VariableSettings

from .code_columns import CodeColumn
from .files.cells import Cells, without_point_zero
from .files.tabular import Table, is_table
from .findings import Findings
from .ids import refuse_other_prefix, rows_in
from .kinds import Wanted
from .values import Variable

MAX_PEOPLE = 20_000_000
PART_NUMBER = r"([ _-]*(part)?[ _-]*\d+)*"
EPOCH = date(1970, 1, 1)
# Stand-ins for dates that are unknown, before birth or in the future: UK Biobank's, and then other software's.
PLACEHOLDERS = (
    *("1900-01-01", "1901-01-01", "1902-02-02", "1903-03-03", "1904-04-04", "1909-09-09", "2037-07-07"),
    *("1800-01-01", "1899-12-30", "1899-12-31", "2099-01-01", "2099-12-31"),
)
LAST_YEAR = 2300  # shifted dates reach the 2200s. Anything later stands for "not yet".

# Days are counted from 1970, or from birth where a cohort has ages and no dates.
_WHOLE_NUMBERS = ("birth_year", "birth_day", "entry_day", "censor_day", "death_day", "lost_day")
PARTICIPANTS = pl.Schema([("person_id", pl.String), ("sex", pl.String), *((name, pl.Int32) for name in _WHOLE_NUMBERS)])
# The spells in which a source holds a person's records. Both ends count, and an end that is null is open.
SPELLS = pl.Schema({"person": pl.UInt32(), "source": pl.String(), "start": pl.Int32(), "end": pl.Int32()})
# The days on which a person has hospital records. Those of one stay have the same `stay`.
STAY_DAYS = pl.Schema({"person": pl.UInt32(), "day": pl.Int32(), "stay": pl.Int64()})
# The names by which a list can reach a recorded SNOMED code: its concept's, and those of its ancestors.
CONCEPT_NAMES = pl.Schema({"name": pl.String(), "code": pl.String(), "is_ambiguous": pl.Boolean()})


@dataclass(frozen=True)
class Request:
    """What the study needs from a release, so that nothing else is read."""

    variables: dict[str, str]  # name -> the setting that asks for it
    optional_variables: tuple[str, ...] = ()
    rules: Mapping[str, VariableSettings] = field(default_factory=dict)
    categorical: frozenset[str] = frozenset()
    numeric: frozenset[str] = frozenset()
    positions: frozenset[str] = frozenset({"primary", "any"})
    position_of_blood_tests: str | None = None  # needed too, if the release has any
    wants_history: bool = False
    wanted: Wanted = field(default_factory=Wanted)
    left_out: frozenset[str] = frozenset()  # ids
    other_files: frozenset[Path] = frozenset()  # in the release, but not about its participants

    @property
    def all_variables(self) -> list[str]:
        return list(dict.fromkeys([*self.variables, *self.optional_variables]))

    def reader_of(self, name: str, findings: Findings) -> Variable:
        return Variable(name, self.rules.get(name, VariableSettings()), findings)


@dataclass(frozen=True)
class Conventions:
    """What a format knows about its other files, and its advice for refusals that come after the reading."""

    standard_tables: str = "(?!)"  # a pattern for the names of tables that a study need not use
    standard_columns: Sequence[str] = ()  # or columns by which they are known
    to_add_codes: str = "add its rows to the diagnoses"
    about_entry: str = ""
    about_variables: str = ""
    to_add_records: str = "Add such records to the release"
    to_state_cover: str = "Add a table coverage.csv with person_id, source, start_date and end_date"
    place_of_censor_date: str = "in release.toml"


@dataclass(frozen=True)
class Records:
    participants: pl.DataFrame  # PARTICIPANTS
    variables: dict[str, pl.Series]  # a row for each participant: numbers as floats, levels as text
    codes: list[CodeColumn]
    findings: Findings
    time_places: dict[str, str] = field(default_factory=dict)  # the file and column of each of the participants' days
    conventions: Conventions = Conventions()
    is_withdrawn: pl.Series | None = None  # for each participant, where the files themselves say
    spells: pl.DataFrame = field(default_factory=SPELLS.to_frame)
    stay_days: pl.DataFrame = field(default_factory=STAY_DAYS.to_frame)
    concept_names: pl.DataFrame = field(default_factory=CONCEPT_NAMES.to_frame)


def day_number(day: date) -> int:
    return (day - EPOCH).days


def is_placeholder(days: pl.Series) -> pl.Series:
    is_known = days.is_in([day_number(date.fromisoformat(text)) for text in PLACEHOLDERS])
    return (is_known | (days >= day_number(date(LAST_YEAR, 1, 1)))).fill_null(False)


def without_placeholders(days: pl.Series) -> pl.Series:
    return days.set(is_placeholder(days), None)


def record_days(cells: Cells, column: str) -> pl.Series:
    """The dates of records. One with a placeholder has none."""
    return without_placeholders(cells.days(column))


def stay_days(person: pl.Series, day: pl.Series, stay: pl.Series) -> pl.DataFrame:
    """`stay` is any name that the records of one of a person's stays share."""
    known = pl.select(person=person, day=day, stay=stay).drop_nulls().unique()
    return known.with_columns(pl.col("stay").hash().reinterpret(signed=True)).cast(STAY_DAYS)


def stay_names(cells: Cells, column: str) -> pl.Series:
    """Databases write 0 for none."""
    return without_point_zero(cells.text(column)).replace("0", None)


def birth_years(cells: Cells, column: str) -> pl.Series:
    years = cells.numbers(column)
    cells.refuse(column, ~years.is_between(1850, LAST_YEAR), "not a year", "Write it in full, as 1950")
    return years.cast(pl.Int32)


def birth_days(year: pl.Series, month: pl.Series) -> pl.Series:
    """The 15th of the month, or 1 July if only the year is known."""
    day = pl.when(pl.lit(month).is_null()).then(1).otherwise(15)
    born = pl.date(pl.lit(year), pl.lit(month).fill_null(7), day)
    return pl.select(born.cast(pl.Int32)).to_series()


def data_files(release: Release, leave_out: Iterable[Path] = ()) -> list[Path]:
    others = {path.resolve() for path in (*leave_out, *release.validation_files())}
    files = (path for path in files_under(release.data) if is_table(path) and not WITHDRAWALS.fullmatch(path.name))
    return [path for path in files if path.resolve() not in others and not release.ignores(path)]


def numbered_parts(release: Release, stem: str) -> list[Path]:
    """A table may come in numbered files, as diagnoses.csv and diagnoses_2.csv."""
    by_name: dict[str, Path] = {}
    for path in data_files(release):
        if re.fullmatch(stem + PART_NUMBER, name := path.name.lower().split(".")[0]):
            if name in by_name:
                raise StudyError(
                    f"{by_name[name]} and {path} could each be the {stem} table; keep one or, "
                    f"if they are parts of it, name one {stem}_2."
                )
            by_name[name] = path
    return [by_name[name] for name in sorted(by_name)]


def with_dialect(table: Table, release: Release) -> Table:
    table.dialect.date_order, table.dialect.decimal = release.settings.date_order, release.settings.decimal
    return table


def participants_frame(source: Path, person_id: pl.Series, **columns: pl.Series) -> pl.DataFrame:
    if not 0 < len(person_id) <= MAX_PEOPLE:
        raise StudyError(f"{source} has {len(person_id):,} people; a release must have from 1 to {MAX_PEOPLE:,}.")
    frame = pl.DataFrame({"person_id": person_id} | columns)
    return pl.concat([PARTICIPANTS.to_frame(), frame], how="diagonal_relaxed").cast(PARTICIPANTS)


def extra_variables(
    tables: Iterable[tuple[Table, str]], readers: list[Variable], people: pl.Series, findings: Findings
) -> dict[str, pl.Series]:
    """Columns of tables keyed by person (each with its id column), in the order of `people`."""
    variables: dict[str, pl.Series] = {}
    source: dict[str, Path] = {}
    for table, id_column in tables:
        columns = {
            each.name: column for each in readers if (column := table.find(each.name, f"{each.name} instance 0"))
        }
        if not columns:
            continue
        findings.use(table, f"extra variables: {', '.join(columns)}")
        cells = table.read([id_column, *columns.values()])
        refuse_other_prefix(ids := cells.unique_ids(id_column), people, cells.place(id_column))
        row = rows_in(ids, people)
        if not row.count():
            raise StudyError(f"{table.path}: none of its ids is a participant's; check the column {id_column}.")
        findings.count("Rows of extra variables with no participant, left out", len(cells) - row.count(), "variables")
        for name, values in read_variables(cells, columns, readers).items():
            variables[name] = merged(variables.get(name), values.gather(row), name, source.get(name), table.path)
            source.setdefault(name, table.path)
    return variables


def read_variables(cells: Cells, columns: dict[str, str], readers: list[Variable]) -> dict[str, pl.Series]:
    if cells.dialect.separator == ";":
        for column in columns.values():  # so that 1.234 is read knowing whether the file has decimal commas
            cells.try_numbers(column)
    return {each.name: each.any_kind(cells, columns[each.name]) for each in readers if each.name in columns}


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
