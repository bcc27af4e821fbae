"""Reads `format = "tables"`: any cohort, as a table of participants and a table of diagnoses."""

from pathlib import Path

import polars as pl

from ..errors import StudyError
from ..study import Release
from .cells import YES_NO, Cells
from .records import (
    Findings,
    Records,
    Request,
    data_files,
    diagnoses_frame,
    extra_variables,
    icd10_codes,
    merged,
    participants_frame,
    read_variables,
    rows_of,
    with_dialect,
    without_placeholders,
)
from .tabular import Table, open_table, try_table

MAX_AGE = 130
SAME_AGE = 1e-6  # years: half a minute
MAX_LABELS = 20_000


def is_person_id(name: str) -> bool:
    return name.replace("_", "") == "personid"


def read_tables(release: Release, request: Request) -> Records:
    findings = Findings()
    people, diagnoses = _open(release, "participants"), _open(release, "diagnoses")
    has_dates = people.find("entry_date") is not None and not (
        people.find("entry_age") and not people.find("birth_date")
    )
    unit = "date" if has_dates else "age"
    id_column, sex = people.require("person_id"), people.require("sex")
    times = {"entry_day": people.require("entry_date" if has_dates else "entry_age", "entry_date")}
    times["censor_day"] = people.require(f"exit_{unit}")
    times |= {"birth_day": people.require("birth_date")} if has_dates else {}
    times |= {"death_day": death} if (death := people.find(f"death_{unit}")) else {}
    own = {name: column for name in request.all_variables if (column := people.find(name))}
    cells = people.read([id_column, sex, *times.values(), *own.values()])

    ids = cells.unique_ids(id_column)
    ages: dict[str, pl.Series] = {}
    if has_dates:
        cells.learn_date_order(list(times.values()))
        days = {name: cells.days(column, is_birth=name == "birth_day") for name, column in times.items()}
        days["birth_year"] = days["birth_day"].cast(pl.Date).dt.year()
        is_odd = ~(days["entry_day"] - days["birth_day"]).is_between(0, MAX_AGE * 365)
        cells.refuse(times["entry_day"], is_odd, f"before birth, or over {MAX_AGE} years after it", "Correct the dates")
    else:
        ages = {name: _ages(cells, column) for name, column in times.items()}
        if "death_day" in ages:
            ages["death_day"] = _snapped(ages["death_day"], [ages["censor_day"]])
        days = {name: _in_days(years) for name, years in ages.items()}
        days["birth_day"] = pl.zeros(len(ids), pl.Int32, eager=True)
    participants = participants_frame(people.path, ids, sex=cells.sexes(sex, release.settings.sex_codes), **days)
    findings.files[people.path] = f"participants, with {unit}s of entry and exit"

    variables = read_variables(cells, own)
    for path in data_files(release, [people.path, diagnoses.path, *request.other_files]):
        if table := try_table(path, is_person_id):
            extra = extra_variables(
                [(with_dialect(table, release), table.require("person_id"))], request.all_variables, ids
            )
            findings.files |= {path: f"extra variables: {', '.join(extra)}"} if extra else {}
            for name, values in extra.items():
                variables[name] = merged(variables.get(name), values, name, people.path, path)
    records = _diagnoses(diagnoses, release, participants, list(ages.values()), findings)
    return Records(participants, pl.DataFrame(variables), records, findings)


def recorded_labels(release: Release) -> list[str]:
    table = _open(release, "diagnoses")
    column = table.require("code")
    labels = one_spelling(table.read([column]).text(column)).drop_nulls().unique().sort()
    if len(labels) > MAX_LABELS:
        raise StudyError(
            f"{table.path} has over {MAX_LABELS:,} different labels, which is the limit; list the diseases."
        )
    return labels.to_list()


def one_spelling(text: pl.Series, preferred: tuple[str, ...] = ()) -> pl.Series:
    """Names that differ only in case or spacing are one name: spelled as preferred, or else as most often."""
    counts = text.drop_nulls().value_counts(name="_n").sort("_n", text.name, descending=True)
    spelling = {name.casefold(): name for name in reversed(preferred)}
    names = counts[text.name].to_list()
    tidy = [spelling.setdefault(" ".join(name.split()).casefold(), " ".join(name.split())) for name in names]
    return text.replace(names, tidy) if names else text


def _open(release: Release, stem: str) -> Table:
    files: list[Path] = [path for path in data_files(release) if path.name.lower().split(".")[0] == stem]
    if not files:
        raise StudyError(f"{release.data} has no {stem} table; add {stem}.csv (or .tsv, .csv.gz, .parquet, .xlsx).")
    if len(files) > 1:
        raise StudyError(f"{' and '.join(map(str, files))} could each be the {stem} table; keep one.")
    return with_dialect(open_table(files[0], is_person_id, expected="a column named person_id"), release)


def _ages(cells: Cells, column: str) -> pl.Series:
    years = cells.numbers(column)
    cells.refuse(column, years.abs() > MAX_AGE, f"an age over {MAX_AGE}", "Give ages in years")
    return years


def _in_days(years: pl.Series) -> pl.Series:
    return (years * 365.25 + 0.5).floor().cast(pl.Int32)


def _snapped(years: pl.Series, others: list[pl.Series]) -> pl.Series:
    """An age that is another but for its last digits is that one. They could otherwise round to different days."""
    for other in others:
        years = other.zip_with(((years - other).abs() < SAME_AGE).fill_null(False), years)
    return years


def _diagnoses(
    table: Table, release: Release, participants: pl.DataFrame, own_ages: list[pl.Series], findings: Findings
) -> pl.DataFrame:
    """`own_ages` are the participants' ages at entry, exit and death; none if they have dates."""
    has_dates = not own_ages
    id_column, code, primary = table.require("person_id"), table.require("code"), table.find("primary", "is_primary")
    when = table.require("date", "age") if has_dates else table.require("age", "date")
    is_dated = when == table.find("date")
    if is_dated and not has_dates:
        raise StudyError(f"{table.path} has dates, but the participants have ages; give each diagnosis an age instead.")
    cells = table.read([id_column, code, when, *([primary] if primary else [])])
    person = rows_of(cells.ids(id_column), participants["person_id"])
    if is_dated:
        day = without_placeholders(cells.days(when))
    else:
        years = _snapped(_ages(cells, when), [ages.gather(person) for ages in own_ages])
        day = _in_days(years) + participants["birth_day"].gather(person)
    is_primary: pl.Series | bool = True
    if primary:
        meanings = YES_NO | {"primary": 1, "secondary": 0}
        is_primary = cells.decoded(primary, meanings, "yes or no (1, 0, true, false)").fill_null(0) == 1
    text = cells.text(code)
    findings.count("Records left out because they have no code", text.null_count())
    codes = one_spelling(text) if release.settings.coding == "labels" else icd10_codes(text, findings)
    position = "primary and secondary" if primary else "all taken as primary"
    findings.files[table.path] = f"diagnoses by {'date' if is_dated else 'age'}, {position}"
    return diagnoses_frame(person, codes, day, is_primary)
