"""Reads `format = "ukb"`: every table in the release's folder, known by its header."""

from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from ..errors import StudyError
from ..study import Release
from .blood_tests import BLOOD_TESTS
from .cells import Cells
from .records import (
    DIAGNOSES,
    Findings,
    Records,
    Request,
    birth_days,
    data_files,
    day_number,
    diagnoses_frame,
    extra_variables,
    icd9_cancers,
    icd10_codes,
    participants_frame,
    with_dialect,
    without_placeholders,
)
from .tabular import Table, plain, try_table
from .ukb_extract import FIRST_OCCURRENCES, Extract, Parser, ParticipantFile, answers
from .ukb_fields import NATIONS, WOMEN_ONLY, Column, describe, first_occurrence_fields, is_id
from .ukb_record_tables import RecordTables, kind_of_record_table
from .ukb_variables import derive, source_of

PERSON_FIELDS = (31, 34, 52, 53, 54, 191)
HOSPITAL_FIELDS = {"primary": (41202, 41262), "any": (41270, 41280)}
ICD9_FIELDS = ((41203, 41263), (41271, 41281), (40013, 40005))
DIABETES_CODES = ("E10", "E11", "E12", "E13", "E14")


def id_column(table: Table) -> str:
    return next(name for name in table.columns if is_id(plain(name)))


def read_ukb(release: Release, request: Request) -> Records:
    findings = Findings()
    files, record_tables = _recognise(release, request, findings)
    names = [*request.all_variables, *(["diabetes"] if request.wants_history else [])]
    sources = {name: source for name in names if (source := source_of(name))}
    _require_fields(release, request, files, record_tables)

    many = [40000, 40005, 40006, *(field for pair in (*HOSPITAL_FIELDS.values(), *ICD9_FIELDS) for field in pair)]
    many += [FIRST_OCCURRENCES] * request.wants_history + [40001, 40002] * request.wants_death_causes
    extract = Extract(
        files,
        [*map(Column, PERSON_FIELDS), *(source.column for source in sources.values() if source.column)],
        [*many, *(field for source in sources.values() for field in source.fields)],
    )
    for field in (41202, 41262, 41270, 41280, 40000):
        extract.require_everyone(field, request.withdrawn)
    records = RecordTables(record_tables, extract.ids, id_column, findings)
    participants = _participants(release, extract, records, findings)

    variables = {
        name: values for name, source in sources.items() if (values := derive(source, extract, request)) is not None
    }
    others = [name for name in request.all_variables if name not in variables]
    variables |= extra_variables([(file.table, file.id_column) for file in files], others, extract.ids)
    for name in set(WOMEN_ONLY) & set(variables):
        variables[name] = variables[name].set((participants["sex"] == "male").fill_null(False), None)

    parts = [*_summary_diagnoses(extract, findings), *records.diagnoses()]
    if request.wants_death_causes:
        parts += _death_causes(extract, records, participants["death_day"], findings)
    if request.wants_history:
        parts += _history(extract, variables.get("diabetes"))
    diagnoses = pl.concat([DIAGNOSES.to_frame(), *parts])
    diagnoses = diagnoses.with_columns(day=without_placeholders(diagnoses["day"]))
    wanted = {name: variables[name] for name in request.all_variables if name in variables}
    return Records(participants, pl.DataFrame(wanted), diagnoses, findings)


def _recognise(
    release: Release, request: Request, findings: Findings
) -> tuple[list[ParticipantFile], dict[str, list[Table]]]:
    files, record_tables = [], defaultdict(list)
    for path in data_files(release, request.other_files):
        if table := try_table(path, is_id):
            with_dialect(table, release)
            if kind := kind_of_record_table(table):
                record_tables[kind].append(table)
                findings.files[path] = f"the {kind} table"
            else:
                files.append(ParticipantFile(table, id_column(table)))
                n_fields = len({column.field for column in files[-1].columns})
                findings.files[path] = (
                    f"participant file with {n_fields:,} UK Biobank fields in {len(table.columns):,} columns"
                )
    return files, record_tables


def _require_fields(
    release: Release, request: Request, files: list[ParticipantFile], tables: dict[str, list[Table]]
) -> None:
    """Name everything that is missing at once, before the long read."""
    if not files:
        raise StudyError(f"{release.data} has no participant file: a table with an eid column and UK Biobank fields.")
    needed = dict.fromkeys([31, 34, 53, 54], "") | ({} if "death" in tables else {40000: "or the death table"})
    if ("hesin" in tables) != ("hesin_diag" in tables) and not any(Column(41202) in file.columns for file in files):
        raise StudyError(f"{release.data} has only one of the hesin and hesin_diag tables; export the other too.")
    if not {"hesin", "hesin_diag"} <= set(tables):
        blood_fields = {test.field for test in BLOOD_TESTS.values()}
        has_blood = any(column.field in blood_fields for file in files for column in file.columns)
        for position in sorted(
            filter(None, {*request.positions, request.position_of_blood_tests if has_blood else None})
        ):
            needed |= dict.fromkeys(HOSPITAL_FIELDS[position], "or the hesin and hesin_diag tables")
    if request.wants_death_causes and "death_cause" not in tables:
        needed[40001] = "for cohort.death_causes"
    for name, setting in request.variables.items():
        if (source := source_of(name)) and not any(file.table.find(name) for file in files):
            needed[source.field] = f"for {name} in {setting}"
    present = {column.field for file in files for column in file.columns if column.instance == 0}
    asked = {source.column for name in request.variables if (source := source_of(name))}
    present |= {column.field for file in files for column in file.columns if column in asked}
    if missing := [f"  {describe(field)} {why}".rstrip() for field, why in needed.items() if field not in present]:
        names = ", ".join(file.table.path.name for file in files)
        raise StudyError(
            "\n".join([f"The participant files in {release.data} ({names}) lack these; export them too:", *missing])
        )


def _participants(release: Release, extract: Extract, records: RecordTables, findings: Findings) -> pl.DataFrame:
    def field(number: int, parse: Parser | None = None, if_absent: str = "") -> pl.Series:
        values = extract.single(Column(number), parse or answers(number))
        if values is None:
            findings.remarks.append(f"The export lacks {describe(number)}, so {if_absent}.")
            return pl.repeat(None, len(extract.ids), dtype=pl.Int32, eager=True)
        return values

    assert release.settings.censoring is not None
    censoring = {nation: day_number(day) for nation, day in release.settings.censoring}
    entry = without_placeholders(field(53, Cells.days))
    if (entry >= max(censoring.values())).all():
        raise StudyError(f"{release.settings_file}: the [censoring] dates are before everyone's entry; correct them.")
    year = field(34, _years)
    deaths = [records.deaths()]
    if (certificates := extract.many(40000, Cells.days)) is not None:
        deaths.append(certificates.select("person", day="value"))
    dated = pl.concat(deaths)
    first = dated.with_columns(day=without_placeholders(dated["day"])).drop_nulls().group_by("person").min()
    return participants_frame(
        release.data,
        extract.ids,
        sex=field(31).replace_strict({0: "female", 1: "male"}, default=None),
        birth_year=year,
        birth_day=birth_days(year, field(52, if_absent="everyone's birthday is taken as 1 July")),
        entry_day=entry,
        censor_day=field(54).replace_strict(NATIONS, default="england").replace_strict(censoring),
        death_day=pl.repeat(None, len(entry), dtype=pl.Int32, eager=True).scatter(first["person"], first["day"]),
        lost_day=without_placeholders(field(191, Cells.days, "no one is taken as lost to follow-up")),
    )


def _years(cells: Cells, column: str) -> pl.Series:
    years = cells.numbers(column)
    cells.refuse(column, ~years.is_between(1850, 2100), "not a year", "Write it in full, as 1950")
    return years.cast(pl.Int32)


def _summary_diagnoses(extract: Extract, findings: Findings) -> Iterator[pl.DataFrame]:
    for position, fields in HOSPITAL_FIELDS.items():
        if (coded := extract.dated(*fields)) is not None:
            yield diagnoses_frame(
                coded["person"], icd10_codes(coded["value"], findings), coded["day"], position == "primary"
            )
    if (coded := extract.dated(40006, 40005)) is not None:
        yield diagnoses_frame(coded["person"], icd10_codes(coded["value"], findings), coded["day"], False, "registry")
    else:
        findings.remarks.append(f"The export lacks {describe(40006)}, so cancers come from hospital records alone.")
    for fields in ICD9_FIELDS:
        if (coded := extract.dated(*fields)) is not None:
            yield diagnoses_frame(coded["person"], icd9_cancers(coded["value"]), coded["day"], False, "registry")


def _death_causes(
    extract: Extract, records: RecordTables, death_day: pl.Series, findings: Findings
) -> Iterator[pl.DataFrame]:
    causes = [records.death_causes()]
    for field in (40001, 40002):
        if (coded := extract.many(field, Cells.text)) is not None:
            causes.append(coded.select("person", "value", is_primary=field == 40001))
    dead = pl.concat(causes)
    dead = dead.with_columns(day=death_day.gather(dead["person"])).drop_nulls("day")
    yield diagnoses_frame(dead["person"], icd10_codes(dead["value"], findings), dead["day"], dead["is_primary"])


def _history(extract: Extract, has_diabetes: pl.Series | None) -> Iterator[pl.DataFrame]:
    if has_diabetes is not None:
        people = (has_diabetes == 1).fill_null(False).arg_true()
        for code in DIABETES_CODES:
            yield diagnoses_frame(people, pl.repeat(code, len(people), eager=True), None, False, "history")
    if (firsts := extract.many(FIRST_OCCURRENCES, _first_reported)) is not None:
        codes = firsts["slot"].replace_strict(first_occurrence_fields(), return_dtype=pl.String)
        yield diagnoses_frame(firsts["person"], codes, firsts["value"], False, "history")


def _first_reported(cells: Cells, column: str) -> pl.Series:
    """Exports with labels spell each placeholder date out, as in "Code has no event date"."""
    is_label = cells.text(column).str.starts_with("Code has")
    dates = cells.text(column).set(is_label, None)
    return cells.with_text(column, dates).days(column)
