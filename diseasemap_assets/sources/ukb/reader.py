"""Reads `format = "ukb"`: every table in the release's folder, known by its header."""

from collections import defaultdict
from collections.abc import Iterator

import polars as pl

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.code_columns import CodeColumn
from diseasemap_assets.sources.files.cells import Cells
from diseasemap_assets.sources.files.tabular import Table, try_table
from diseasemap_assets.sources.findings import Findings
from diseasemap_assets.sources.ids import id_column, is_id
from diseasemap_assets.sources.records import (
    SPELLS,
    STAY_DAYS,
    Conventions,
    Records,
    Request,
    birth_days,
    birth_years,
    data_files,
    extra_variables,
    participants_frame,
    with_dialect,
    without_placeholders,
)
from diseasemap_assets.study.folder import Release

from . import coded_fields, requirements
from .extract import FIRST_OCCURRENCES, Extract, Parser, ParticipantFile, answers, is_withdrawn_id
from .fields import NATIONS, WOMEN_ONLY, Column, describe
from .hospital import HospitalTables
from .primary_care import gp_records, gp_spells
from .record_tables import RecordTables, kind_of_record_table
from .settings import UkbSettings
from .variables import Source, derive, source_of

PERSON_FIELDS = (31, 34, 52, 53, 54, 191)
DATE_OF_DEATH = 40000
TIME_FIELDS = {"birth_day": 34, "entry_day": 53, "death_day": 40000, "lost_day": 191}
CONVENTIONS = Conventions(
    standard_tables=r"gp_(clinical|scripts|registrations)|hesin(_(diag|oper|critical|delivery|maternity|psych))?"
    r"|death(_cause)?|covid19_\w+|olink_\w+",
    standard_columns=("event_dt", "issue_date", "reg_date", "oper4", "cause_icd10"),  # exports name the files freely
    to_add_codes="export those records as UK Biobank's summary fields or its hesin tables",
    to_add_records="Export the fields or the table that hold them, which `diseasemap init` lists",
    to_state_cover="Export the gp_registrations table",
)


def read_ukb(release: Release, request: Request) -> Records:
    findings = Findings()
    files, record_tables = _recognise(release, request)
    requirements.require_fields(release, request, files, record_tables)
    requirements.require_last_days(release, request.wanted)
    requirements.require_every_record(release, request.wanted, record_tables)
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

    spells = pl.concat([SPELLS.to_frame(), *_spells(release, request, extract, records)])
    hospital = HospitalTables(records)
    codes = list(_codes(release, request, extract, records, hospital, participants))
    if request.wants_history:
        codes += coded_fields.baseline_history(extract, variables.get("diabetes"))
    return Records(
        participants,
        {name: variables[name] for name in request.all_variables if name in variables},
        codes,
        findings,
        {name: extract.place(field) for name, field in TIME_FIELDS.items()},
        CONVENTIONS,
        is_withdrawn_id(extract.ids),
        spells,
        hospital.stay_days() if request.wanted.repeated else STAY_DAYS.to_frame(),
    )


def _codes(
    release: Release,
    request: Request,
    extract: Extract,
    records: RecordTables,
    hospital: HospitalTables,
    participants: pl.DataFrame,
) -> Iterator[CodeColumn]:
    """Diagnoses and cancers always, and any other kind of record only if a definition reads it."""
    wanted, findings = request.wanted, records.findings
    yield from coded_fields.summary_records(extract, "hesin_oper" in records.tables, findings)
    yield from hospital.diagnoses()
    if wanted.reads(vocabulary="opcs4"):
        yield from hospital.operations()
    if wanted.reads("death", "icd10"):
        death_day = participants["death_day"]
        for causes in (*coded_fields.death_causes(extract, death_day), *records.death_causes(death_day)):
            yield causes.as_causes_of_death(findings)
    if wanted.reads(vocabulary="self_report"):
        yield from coded_fields.self_reports(extract, participants["entry_day"], release, findings)
    if wanted.reads("gp"):
        yield from gp_records(records)


def _spells(release: Release, request: Request, extract: Extract, records: RecordTables) -> Iterator[pl.DataFrame]:
    """The registries of cancer and of death cover everyone, up to the last day of their nation."""
    censoring = release.settings_as(UkbSettings).censoring
    for source, last_days in {"registry": censoring.registry, "death": censoring.death}.items():
        if last_days:
            end = _nations(extract).replace_strict(last_days.days).to_frame("end").with_row_index("person")
            yield end.select("person", source=pl.lit(source), start=None, end="end").cast(SPELLS)
    if "gp" in request.wanted.dated:
        yield from gp_spells(records, release)


def _nations(extract: Extract) -> pl.Series:
    centre = extract.single(Column(54), answers(54))
    if centre is None:
        return pl.repeat("england", len(extract.ids), eager=True)
    return centre.replace_strict(NATIONS, default="england")


def _extract(files: list[ParticipantFile], sources: list[Source], request: Request) -> Extract:
    columns = [*map(Column, PERSON_FIELDS), *(source.column for source in sources if source.column)]
    diagnoses = [number for field in coded_fields.DIAGNOSES for number in (field.codes, field.dates)]
    others = coded_fields.wanted_fields(request)
    of_variables = [field for source in sources for field in source.fields]
    extract = Extract(files, columns, [DATE_OF_DEATH, *diagnoses, *others, *of_variables])
    outcomes = [*(field for fields in requirements.HOSPITAL_FIELDS.values() for field in fields), DATE_OF_DEATH]
    outcomes += [field for field in others if field != FIRST_OCCURRENCES]
    outcomes += [40006] if request.wanted.reads("registry") else []
    for field in outcomes:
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


def _participants(release: Release, extract: Extract, records: RecordTables, findings: Findings) -> pl.DataFrame:
    def field(number: int, parse: Parser | None = None, if_absent: str = "") -> pl.Series:
        values = extract.single(Column(number), parse or answers(number))
        if values is None:
            findings.remarks.append(f"The export lacks {describe(number)}, so {if_absent}.")
            return pl.repeat(None, len(extract.ids), dtype=pl.Int32, eager=True)
        return values

    censoring = release.settings_as(UkbSettings).censoring.days
    entry = without_placeholders(field(53, Cells.days))
    if entry.count() and (entry >= max(censoring.values())).all():
        raise StudyError(f"{release.settings_file}: the [censoring] dates are before everyone's entry; correct them.")
    year = field(34, birth_years)
    field(54, if_absent="everyone has the same censoring date")
    deaths = [pl.DataFrame(schema={"person": pl.UInt32, "day": pl.Int32}), *records.deaths()]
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
        censor_day=_nations(extract).replace_strict(censoring),
        death_day=pl.repeat(None, len(entry), dtype=pl.Int32, eager=True).scatter(first["person"], first["day"]),
        lost_day=without_placeholders(field(191, Cells.days, "no one is taken as lost to follow-up")),
    )
