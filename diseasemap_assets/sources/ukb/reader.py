"""Reads `format = "ukb"`: every table in the release's folder, known by its header."""

from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.blood_tests import BLOOD_TESTS
from diseasemap_assets.sources.files.cells import Cells
from diseasemap_assets.sources.files.tabular import Table, try_table
from diseasemap_assets.sources.findings import Findings
from diseasemap_assets.sources.ids import id_column, is_id
from diseasemap_assets.sources.records import (
    Conventions,
    Diagnoses,
    Records,
    Request,
    birth_days,
    birth_years,
    data_files,
    day_number,
    extra_variables,
    participants_frame,
    with_dialect,
    without_placeholders,
)
from diseasemap_assets.study.folder import Release

from .extract import FIRST_OCCURRENCES, Extract, Parser, ParticipantFile, answers, is_withdrawn_id
from .fields import NATIONS, WOMEN_ONLY, Column, describe, first_occurrence_fields
from .record_tables import RecordTables, kind_of_record_table
from .settings import UkbSettings
from .variables import Source, derive, source_of

PERSON_FIELDS = (31, 34, 52, 53, 54, 191)
DATE_OF_DEATH, CAUSES_OF_DEATH = 40000, (40001, 40002)
TIME_FIELDS = {"birth_day": 34, "entry_day": 53, "death_day": 40000, "lost_day": 191}
HOSPITAL_FIELDS = {"primary": (41202, 41262), "any": (41270, 41280)}
# Each field of codes: the field of its dates, whether its codes are primary, their vocabulary and their origin.
CODED_FIELDS = {
    41202: (41262, True, "icd10", "diagnosis"),
    41270: (41280, False, "icd10", "diagnosis"),
    41203: (41263, True, "icd9", "diagnosis"),
    41271: (41281, False, "icd9", "diagnosis"),
    40006: (40005, False, "icd10", "registry"),
    40013: (40005, False, "icd9", "registry"),
}
CONVENTIONS = Conventions(
    standard_tables=r"gp_(clinical|scripts|registrations)|hesin(_(diag|oper|critical|delivery|maternity|psych))?"
    r"|death(_cause)?|covid19_\w+|olink_\w+",
    standard_columns=("event_dt", "issue_date", "reg_date", "oper4", "cause_icd10"),  # exports name the files freely
    to_add_codes="export those records as UK Biobank's summary fields or its hesin tables",
)
DIABETES_CODES = ("E10", "E11", "E12", "E13", "E14")


def read_ukb(release: Release, request: Request) -> Records:
    findings = Findings()
    files, record_tables = _recognise(release, request)
    _require_fields(release, request, files, record_tables)
    names = [*request.all_variables, "diabetes"] if request.wants_history else request.all_variables
    sources = {name: source for name in names if (source := source_of(name))}
    extract = _extract(files, list(sources.values()), request)
    for file, _, _ in extract.parts:
        n_fields = len({column.field for column in file.columns})
        findings.use(file.table, f"participant file with {n_fields:,} UK Biobank fields")
    records = RecordTables(record_tables, extract.ids, findings)
    participants = _participants(release, extract, records, findings)

    variables = {
        name: values
        for name, source in sources.items()
        if (values := derive(source, extract, request, findings)) is not None
    }
    others = [request.reader_of(name, findings) for name in request.all_variables if name not in variables]
    variables |= extra_variables([(file.table, file.id_column) for file in files], others, extract.ids, findings)
    for name in set(WOMEN_ONLY) & set(variables):
        variables[name] = variables[name].set((participants["sex"] == "male").fill_null(False), None)

    parts = [*_summary_diagnoses(extract, findings), *records.diagnoses()]
    if request.wants_death_causes:
        parts += _death_causes(extract, records, participants["death_day"])
    if request.wants_history:
        parts += _history(extract, variables.get("diabetes"))
    diagnoses = [
        Diagnoses(part.place, part.rows.with_columns(day=without_placeholders(part.rows["day"]))) for part in parts
    ]
    wanted = {name: variables[name] for name in request.all_variables if name in variables}
    time_places = {name: extract.place(field) for name, field in TIME_FIELDS.items()}
    return Records(participants, wanted, diagnoses, findings, time_places, CONVENTIONS, is_withdrawn_id(extract.ids))


def _extract(files: list[ParticipantFile], sources: list[Source], request: Request) -> Extract:
    columns = [*map(Column, PERSON_FIELDS), *(source.column for source in sources if source.column)]
    many_valued = [DATE_OF_DEATH, *CODED_FIELDS, *(date_field for date_field, *_ in CODED_FIELDS.values())]
    many_valued += [field for source in sources for field in source.fields]
    if request.wants_history:
        many_valued.append(FIRST_OCCURRENCES)
    if request.wants_death_causes:
        many_valued += CAUSES_OF_DEATH
    extract = Extract(files, columns, many_valued)
    for field in (*HOSPITAL_FIELDS["primary"], *HOSPITAL_FIELDS["any"], DATE_OF_DEATH):
        extract.require_everyone(field, request.left_out)
    return extract


def _recognise(release: Release, request: Request) -> tuple[list[ParticipantFile], dict[str, list[Table]]]:
    files, record_tables = [], defaultdict(list)
    for path in data_files(release, request.other_files):
        if table := try_table(path, is_id):
            with_dialect(table, release)
            if kind := kind_of_record_table(table):
                record_tables[kind].append(table)
            else:
                files.append(ParticipantFile(table, id_column(table)))
    return files, record_tables


def _require_fields(
    release: Release, request: Request, files: list[ParticipantFile], tables: dict[str, list[Table]]
) -> None:
    """Name everything that is missing at once, before the long read."""
    if not files:
        raise StudyError(f"{release.data} has no participant file: a table with an eid column and UK Biobank fields.")
    needed = dict.fromkeys([31, 34, 53], "") | ({} if "death" in tables else {40000: "or the death table"})
    if len({day for _, day in release.settings_as(UkbSettings).censoring}) > 1:
        needed[54] = "for each person's censoring date"
    if ("hesin" in tables) != ("hesin_diag" in tables) and not any(Column(41202) in file.columns for file in files):
        raise StudyError(f"{release.data} has only one of the hesin and hesin_diag tables; export the other too.")
    if not {"hesin", "hesin_diag"} <= set(tables):
        blood_fields = {test.field for test in BLOOD_TESTS.values()}
        has_blood = any(column.field in blood_fields for file in files for column in file.columns)
        for position in sorted(
            filter(None, {*request.positions, request.position_of_blood_tests if has_blood else None})
        ):
            needed |= dict.fromkeys(HOSPITAL_FIELDS[position], "or the hesin and hesin_diag tables")
        if 41202 in needed:
            needed[41202] += '; or set position = "any" in study.toml, which needs fields 41270 and 41280 instead'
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

    censoring = {nation: day_number(day) for nation, day in release.settings_as(UkbSettings).censoring}
    entry = without_placeholders(field(53, Cells.days))
    if entry.count() and (entry >= max(censoring.values())).all():
        raise StudyError(f"{release.settings_file}: the [censoring] dates are before everyone's entry; correct them.")
    year = field(34, birth_years)
    centre = field(54, if_absent="everyone has the same censoring date")
    deaths = [records.deaths()]
    if (certificates := extract.many(DATE_OF_DEATH, Cells.days)) is not None:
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
        censor_day=centre.replace_strict(NATIONS, default="england").replace_strict(censoring),
        death_day=pl.repeat(None, len(entry), dtype=pl.Int32, eager=True).scatter(first["person"], first["day"]),
        lost_day=without_placeholders(field(191, Cells.days, "no one is taken as lost to follow-up")),
    )


def _summary_diagnoses(extract: Extract, findings: Findings) -> Iterator[Diagnoses]:
    for field, (date_field, is_primary, vocabulary, origin) in CODED_FIELDS.items():
        if (coded := extract.dated(field, date_field)) is not None:
            person, code, day = coded.select("person", "value", "day")
            yield Diagnoses.of(extract.place(field), person, code, day, is_primary, vocabulary, origin)
        elif field == 40006:
            findings.remarks.append(f"The export lacks {describe(field)}, so cancers come from hospital records alone.")


def _death_causes(extract: Extract, records: RecordTables, death_day: pl.Series) -> Iterator[Diagnoses]:
    causes = [records.death_causes()]
    for field in CAUSES_OF_DEATH:
        if (coded := extract.many(field, Cells.text)) is not None:
            causes.append(coded.select("person", "value", is_primary=field == 40001))
    dead = pl.concat(causes)
    dead = dead.with_columns(day=death_day.gather(dead["person"])).drop_nulls("day")
    yield Diagnoses.of("The causes of death", dead["person"], dead["value"], dead["day"], dead["is_primary"])


def _history(extract: Extract, has_diabetes: pl.Series | None) -> Iterator[Diagnoses]:
    if has_diabetes is not None:
        people = (has_diabetes == 1).fill_null(False).arg_true()
        for code in DIABETES_CODES:
            codes = pl.repeat(code, len(people), eager=True)
            yield Diagnoses.of("Diabetes at baseline", people, codes, None, origin="history")
    if (firsts := extract.many(FIRST_OCCURRENCES, _first_reported)) is not None:
        codes = firsts["slot"].replace_strict(first_occurrence_fields(), return_dtype=pl.String)
        yield Diagnoses.of("The first occurrences", firsts["person"], codes, firsts["value"], origin="history")


def _first_reported(cells: Cells, column: str) -> pl.Series:
    """Exports with labels spell each placeholder date out, as in "Code has no event date"."""
    is_label = cells.text(column).str.starts_with("Code has")
    dates = cells.text(column).set(is_label, None)
    return cells.with_text(column, dates).days(column)
