"""Reads `format = "tables"`: any cohort, as a table of participants and a table of diagnoses."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.ages import ages_in_days
from diseasemap_assets.sources.code_columns import CodeColumn
from diseasemap_assets.sources.coverage import coverage_tables, read_spells
from diseasemap_assets.sources.files.cells import YES_NO, Cells
from diseasemap_assets.sources.files.long_tables import LongTable
from diseasemap_assets.sources.files.tabular import Table, open_table, try_table
from diseasemap_assets.sources.findings import Findings
from diseasemap_assets.sources.ids import is_person_id, people_in, rows_of
from diseasemap_assets.sources.kinds import DEATHS, sources_in
from diseasemap_assets.sources.records import (
    STAY_DAYS,
    Conventions,
    Records,
    Request,
    data_files,
    day_number,
    extra_variables,
    merged,
    numbered_parts,
    participants_frame,
    read_variables,
    record_days,
    stay_days,
    stay_names,
    with_dialect,
    without_placeholders,
)
from diseasemap_assets.sources.values import Variable
from diseasemap_assets.study.folder import Release

from .settings import TablesSettings

MAX_AGE = 130
SAME_AGE = 1e-6  # years: half a minute
CONVENTIONS = Conventions(
    to_add_codes="name it as a numbered part, such as diagnoses_2.csv, with the columns of diagnoses.csv",
    to_add_records=(
        "In the diagnoses, the columns vocabulary and source say what each record is, and deaths are the participants' "
        'death_date or death_age. If the codes are free names, set coding = "labels" in release.toml'
    ),
)
DEATH_COLUMNS = {"date": ("death_date", "date_of_death", "dod"), "age": ("death_age", "age_at_death")}
POSITIONS = YES_NO | {"primary": 1, "secondary": 0}


def read_tables(release: Release, request: Request) -> Records:
    findings = Findings()
    readers = [request.reader_of(name, findings) for name in request.all_variables]
    people = _one_cohort(
        [_participants(table, release, readers, findings) for table in _parts(release, "participants")]
    )
    ids = people.participants["person_id"]

    needs_diagnoses = set(request.wanted.kinds) != {DEATHS} or numbered_parts(release, "diagnoses")
    diagnosis_tables = _parts(release, "diagnoses") if needs_diagnoses else []
    coverage = coverage_tables(release)
    known = [*findings.files, *(table.path for table in (*diagnosis_tables, *coverage)), *request.other_files]
    others = data_files(release, known)
    variables = people.variables
    for path in others:
        if table := try_table(path, is_person_id):
            _refuse_more_follow_up(table, people)
            keyed = (with_dialect(table, release), table.require("person_id"))
            for name, values in extra_variables([keyed], readers, ids, findings).items():
                variables[name] = merged(variables.get(name), values, name, people.path, path)
    spells = read_spells(coverage, ids, findings, people.days_of_ages, has_dates=not people.ages.width)
    diagnoses = [_diagnoses(table, people, request, findings) for table in diagnosis_tables]
    return Records(
        people.participants,
        variables,
        [codes for codes, _ in diagnoses],
        findings,
        people.time_places,
        CONVENTIONS,
        spells=spells,
        stay_days=pl.concat([STAY_DAYS.to_frame(), *(days for _, days in diagnoses)]),
    )


def _refuse_more_follow_up(table: Table, people: _People) -> None:
    """Other tables give only variables, so people or deaths in one would be passed over."""
    or_ignore = f'To go on without it, write ignore = ["{table.path.name}"] at the top of release.toml.'
    if "death_day" not in people.time_places and table.find(*DEATH_COLUMNS["date"], *DEATH_COLUMNS["age"]):
        raise StudyError(f"{table.path} holds deaths. To use them, add that column to {people.path.name}. {or_ignore}")
    if table.find("entry_date", "entry_age") and table.find("exit_date", "exit_age"):
        id_column = table.require("person_id")
        ids = table.read([id_column]).ids(id_column)
        if rows_of(ids, people.participants["person_id"]).null_count() > len(ids) / 2:
            raise StudyError(f"{table.path} holds more participants. To use them, name it participants_2. {or_ignore}")


def labelled_people(release: Release) -> Iterator[pl.DataFrame]:
    """The id and the label of each record."""
    for table in _parts(release, "diagnoses"):
        id_column = table.require("person_id")
        code = table.require("code")
        cells = table.read([id_column, code])
        yield pl.DataFrame({"person_id": cells.ids(id_column), "label": cells.text(code)})


def _parts(release: Release, stem: str) -> list[Table]:
    if not (paths := numbered_parts(release, stem)):
        raise StudyError(f"{release.data} has no {stem} table; add {stem}.csv (or .tsv, .csv.gz, .parquet, .xlsx).")
    tables = [open_table(path, is_person_id, "a column named person_id") for path in paths]
    if stem == "participants":  # a numbered file with no entry is a table of extra variables
        tables = tables[:1] + [table for table in tables[1:] if table.find("entry_date", "entry_age")]
    return [with_dialect(table, release) for table in tables]


@dataclass(frozen=True)
class _People:
    path: Path
    participants: pl.DataFrame
    variables: dict[str, pl.Series]
    ages: pl.DataFrame  # in years, at entry, exit and death. It has no column if the file has dates.
    time_places: dict[str, str]

    def days_of_ages(self, cells: Cells, column: str, person: pl.Series) -> pl.Series:
        return self.days_at(_ages(cells, column), person)

    def days_at(self, years: pl.Series, person: pl.Series) -> pl.Series:
        snapped = _snapped(years, [ages.gather(person) for ages in self.ages])
        return ages_in_days(snapped) + self.participants["birth_day"].gather(person)


def _participants(table: Table, release: Release, readers: list[Variable], findings: Findings) -> _People:
    has_dates = bool(table.find("entry_date") and (table.find("birth_date") or not table.find("entry_age")))
    unit = "date" if has_dates else "age"
    id_column, sex = table.require("person_id"), table.require("sex")
    times = {"entry_day": table.require("entry_date" if has_dates else "entry_age", "entry_date")}
    censor_date = release.settings_as(TablesSettings).censor_date
    if censor_date and not has_dates:
        raise StudyError(f"{release.settings_file}: censor_date needs dates, but {table.path.name} has ages.")
    times["censor_day"] = table.require(f"exit_{unit}")
    times |= {"birth_day": table.require("birth_date")} if has_dates else {}
    times |= {"death_day": death} if (death := table.find(*DEATH_COLUMNS[unit])) else {}
    own = {reader.name: column for reader in readers if (column := table.find(reader.name))}
    findings.use(table, f"participants, with {unit}s of entry and exit")
    cells = table.read([id_column, sex, *times.values(), *own.values()])

    ids, ages = cells.unique_ids(id_column), {}
    if has_dates:
        cells.learn_date_order(list(times.values()))
        days = {name: cells.days(column, is_birth=name == "birth_day") for name, column in times.items()}
        days["birth_year"] = days["birth_day"].cast(pl.Date).dt.year()
        if censor_date:
            last_day = day_number(censor_date)
            days["censor_day"] = without_placeholders(days["censor_day"]).fill_null(last_day).clip(upper_bound=last_day)
    else:
        ages = {name: _ages(cells, column) for name, column in times.items()}
        if "death_day" in ages:
            ages["death_day"] = _snapped(ages["death_day"], [ages["censor_day"]])
        days = {name: ages_in_days(years) for name, years in ages.items()}
        days["birth_day"] = pl.zeros(len(ids), pl.Int32, eager=True)
    participants = participants_frame(table.path, ids, sex=cells.sexes(sex, release.settings.sex_codes), **days)
    places = {name: cells.place(column) for name, column in times.items()}
    return _People(table.path, participants, read_variables(cells, own, readers), pl.DataFrame(ages), places)


def _one_cohort(parts: list[_People]) -> _People:
    first = parts[0]
    for part in parts[1:]:
        is_alike = part.time_places.keys() == first.time_places.keys() and part.ages.width == first.ages.width
        if not is_alike or part.variables.keys() != first.variables.keys():
            raise StudyError(f"{first.path} and {part.path} are parts of one table, but their columns differ.")
    participants = pl.concat(part.participants for part in parts)
    if n_repeats := len(participants) - participants["person_id"].n_unique():
        raise StudyError(
            f"{n_repeats:,} people are in more than one of {', '.join(str(part.path) for part in parts)}. "
            'If one is an older copy, name it in release.toml, as in ignore = ["FILE"].'
        )
    variables = {}
    for name in first.variables:
        pieces = [part.variables[name].to_frame("value") for part in parts]
        if len({piece.dtypes[0] for piece in pieces if piece["value"].count()}) > 1:
            raise StudyError(f"{name} is a number in one part of the participants table and a word in another.")
        variables[name] = pl.concat(pieces, how="vertical_relaxed").to_series()
    return _People(first.path, participants, variables, pl.concat(part.ages for part in parts), first.time_places)


def _ages(cells: Cells, column: str) -> pl.Series:
    years = cells.numbers(column)
    mend = "Give ages in years, and leave the cell empty where there is none"
    cells.refuse(column, years.abs() > MAX_AGE, f"an age over {MAX_AGE}", mend)
    return years


def _snapped(years: pl.Series, others: list[pl.Series]) -> pl.Series:
    """An age that is another but for its last digits is that one. They could otherwise round to different days."""
    for other in others:
        years = other.zip_with(((years - other).abs() < SAME_AGE).fill_null(False), years)
    return years


def _diagnoses(table: Table, people: _People, request: Request, findings: Findings) -> tuple[CodeColumn, pl.DataFrame]:
    """The records, and STAY_DAYS if a definition counts records."""
    has_dates = not people.ages.width
    id_column = table.require("person_id")
    code = table.require("code")
    when = table.require("date", "age") if has_dates else table.require("age", "date")
    is_dated = when == table.find("date")
    if is_dated and not has_dates:
        raise StudyError(f"{table.path} has dates, but the participants have ages; give each diagnosis an age instead.")
    primary = table.find("primary", "is_primary")
    source = table.find("source")
    vocabulary = table.find("vocabulary", "icd_version", "vocabulary_id")
    stay = table.find("stay", "stay_id", "admission_id") if request.wanted.repeated else None
    position = "primary and secondary" if primary else "all taken as primary"
    findings.use(table, f"diagnoses by {'date' if is_dated else 'age'}, {position}")
    rows = LongTable(table, [id_column, code, when, primary, source, vocabulary, stay])

    person = people_in(rows, id_column, people.participants["person_id"])
    day = rows.each(when, record_days) if is_dated else people.days_at(rows.each(when, _ages), person)
    cells = rows.combinations(code, primary, source, vocabulary)
    expected = "1 (or yes) for a main diagnosis, or 0 (or no) for any other"
    sources = sources_in(cells, source) if source else None
    if sources is not None and "death" in sources:  # a cause of death cannot be from before entry
        day_of_death = people.participants["death_day"].gather(person)
        day = day.fill_null(day_of_death.set(cells.by_row(sources.ne_missing("death")), None))
    described = {
        "code": cells.text(code),
        "vocabulary": cells.text(vocabulary) if vocabulary else None,
        "source": sources,
        "is_primary": cells.decoded(primary, POSITIONS, expected) == 1 if primary else True,
    }
    codes = CodeColumn.of_distinct(cells.place(code), person, cells, day, described)
    findings.count_lost("Records left out because they have no code", codes.n_without_code, len(rows))
    if not stay:
        return codes, STAY_DAYS.to_frame()
    return codes, stay_days(person, day, rows.each(stay, stay_names))
