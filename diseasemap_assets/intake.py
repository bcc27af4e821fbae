"""Reads a release into the cohort that every analysis shares. All that can be refused is refused here."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from .cohort.inputs import read_release
from .cohort.inventory import account_for_files
from .cohort.members import IdLists, diagnoses_of, select_members, variables_of
from .cohort.unused_settings import unused_settings
from .cohort.values import refuse, value_problems
from .errors import StudyError
from .outcomes.coding import code_records
from .outcomes.lists import default_list_files, list_file
from .outcomes.prevalence import with_icd9_translated
from .rows import Rows
from .sources.exposures import read_exposures
from .sources.findings import Findings
from .sources.records import Records
from .study import Release, Study
from .variables import key, variables_in


@dataclass(frozen=True)
class Cohort:
    members: pl.DataFrame
    variables: pl.DataFrame
    exposures: pl.DataFrame  # a row for each member who is in the scan's file
    diagnoses: pl.DataFrame
    edition: str  # of ICD-10
    flow: Rows
    findings: Rows
    files: dict[Path, str]  # each that was read, with its name in the results


def build_cohort(study: Study, release: Release) -> Cohort:
    settings, lists = study.settings, IdLists.of(study)
    records = read_release(study, release, lists.withdrawn | lists.excluded)
    findings = records.findings
    if not any(len(column.rows) for column in records.diagnoses):
        raise StudyError(f"No diagnosis in {release.data} is usable: there is no row with a code.")
    coded = code_records(records.diagnoses, release.settings, findings)
    members, flow = select_members(records, lists, release, settings.seed)
    diagnoses = diagnoses_of(members, coded.records, settings, release, findings)
    diagnoses = with_icd9_translated(diagnoses, members, findings)
    variables = variables_of(members, records, settings, release)
    exposures = _exposures_of(members, records, study, release)

    ids = pl.concat([records.participants["person_id"], pl.Series(list(lists.withdrawn), dtype=pl.String)])
    files, file_rows = account_for_files(study, release, findings, ids)
    findings.remarks += unused_settings(settings, release.settings, list(variables_in(exposures)))
    files |= _disease_list_files(study, findings)
    rows = file_rows + [{"topic": "settings", "finding": remark} for remark in dict.fromkeys(findings.remarks)]
    rows += [{"topic": topic, "finding": finding, "n": n} for (topic, finding), n in findings.counts.items()]
    rows = [{"position": position, "n": None, "detail": None} | row for position, row in enumerate(rows)]
    members = members.drop("person", "birth_day", "drop_reason")
    return Cohort(members, variables, exposures, diagnoses, coded.edition, flow, rows, files)


def _disease_list_files(study: Study, findings: Findings) -> dict[Path, str]:
    used = [path for atlas in study.settings.with_lists.values() if (path := list_file(study, atlas))]
    for path in set(default_list_files(study)) - set(used):
        findings.remarks.append(f"{path.name} is not used, as study.toml names other diseases.")
    top = study.folder
    return {path.resolve(): str(path.relative_to(top) if path.is_relative_to(top) else path) for path in used}


def _exposures_of(members: pl.DataFrame, records: Records, study: Study, release: Release) -> pl.DataFrame:
    settings, findings = study.settings, records.findings
    if not settings.scan.exposures:
        if settings.map.profiles == "scan":
            raise StudyError('study.toml: map.profiles = "scan" needs scan.exposures to name a file.')
        return members.select("member").clear()
    table = read_exposures(release, settings, members["person_id"])
    if unused := set(settings.variables) - {*table.names, *records.variables}:
        raise StudyError(f"study.toml: [variables] names {min(unused)}, which is in no model; correct or remove it.")
    columns = dict(zip(table.names, table.values, strict=True))
    refuse(
        (
            problem
            for name, values in columns.items()
            for problem in value_problems(name, values, settings.rules_of_exposure(name), table.findings.places[name])
        ),
        "To settle every column at once, write missing or extremes under [scan].",
    )
    findings.files |= table.findings.files
    findings.tables |= table.findings.tables
    findings.count("Rows of exposures with no cohort member, left out", table.n_left_out, "variables")
    findings.count("Exposure values taken as missing or given a number", table.findings.counts.total(), "variables")
    return pl.DataFrame(
        {"member": members["member"].filter(table.has_row)} | {key(name): columns[name] for name in columns},
        nan_to_null=True,
    )
