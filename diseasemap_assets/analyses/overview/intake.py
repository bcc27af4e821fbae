"""Reads a release into the cohort that every analysis shares. All that can be refused is refused here."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from diseasemap_assets.cohort.cover import coverage_of, stays_of
from diseasemap_assets.cohort.diagnoses import deaths_as_records, member_records
from diseasemap_assets.cohort.inputs import read_release, refuse_unused_rules, require_variables
from diseasemap_assets.cohort.inventory import account_for_files
from diseasemap_assets.cohort.members import IdLists, select_members, variables_of
from diseasemap_assets.cohort.values import refuse, value_problems
from diseasemap_assets.cohort.variables import key
from diseasemap_assets.declarations.rows import Rows
from diseasemap_assets.modelling.context import Context
from diseasemap_assets.outcomes.availability import require_cover, require_positions, require_records
from diseasemap_assets.outcomes.coding import code_cells
from diseasemap_assets.outcomes.lists.finding import default_list_files, list_files
from diseasemap_assets.sources.exposures import read_exposures, rules_of_exposure
from diseasemap_assets.sources.kinds import DEATHS
from diseasemap_assets.sources.records import Records


@dataclass(frozen=True)
class Cohort:
    members: pl.DataFrame
    variables: pl.DataFrame
    exposures: pl.DataFrame  # a row for each member who is in the scan's file
    recorded_codes: pl.DataFrame
    diagnoses: pl.DataFrame
    coverage: pl.DataFrame
    stays: pl.DataFrame
    concept_names: pl.DataFrame
    edition: str  # of ICD-10
    flow: Rows
    findings: Rows
    files: dict[Path, str]  # each that was read, with its name in the results


def build_cohort(context: Context) -> Cohort:
    study, release, plan = context.study, context.release, context.plan
    id_lists = IdLists.of(study)
    wanted = context.wanted
    records = read_release(study, release, plan, wanted, id_lists.withdrawn | id_lists.excluded)
    findings = records.findings
    members, flow = select_members(records, id_lists, release, study.settings.seed)
    if DEATHS in wanted.kinds or not records.codes:
        records.codes.append(deaths_as_records(members))
    coded = code_cells(records.codes, release.settings, wanted, findings)
    require_records(coded.meanings, records, wanted, release)
    require_positions(coded.meanings, plan, wanted, release)
    recorded_codes, diagnoses = member_records(members, records, coded.meanings)
    coverage = coverage_of(members, records.spells)
    require_cover(coverage, wanted, release)
    stays = stays_of(members, records.stay_days)
    require_variables(records, plan, release)
    variables = variables_of(members, records, study.settings, plan)
    exposures = _exposures_of(members, records, context)

    ids = pl.concat([records.participants["person_id"], pl.Series(list(id_lists.withdrawn), dtype=pl.String)])
    files, file_findings = account_for_files(study, release, records, ids)
    remarks = dict.fromkeys([*findings.remarks, *_unused_settings(context)])
    rows = [
        *file_findings,
        *({"topic": "settings", "finding": remark} for remark in remarks),
        *({"topic": topic, "finding": finding, "n": n} for (topic, finding), n in findings.counts.items()),
    ]
    rows = [{"position": position, "n": None, "detail": None} | row for position, row in enumerate(rows)]
    members = members.drop("person", "birth_day", "drop_reason")
    return Cohort(
        members,
        variables,
        exposures,
        recorded_codes,
        diagnoses,
        coverage,
        stays,
        records.concept_names,
        coded.edition,
        flow,
        rows,
        files,
    )


def _unused_settings(context: Context) -> Iterator[str]:
    """No setting or list is passed over in silence."""
    plan, release = context.plan, context.release.settings
    yield from plan.gathered(lambda needs: needs.remarks)
    if release.validation and not any(needs.reads_validation for needs in plan.needs):
        yield "Comorbidity does not run, so [[validation]] in release.toml has no effect."
    if release.sex_codes and not release.has_own_codes:
        yield 'sex_codes in release.toml has no effect: it is for format = "tables".'
    if plan.gathered(lambda needs: needs.numeric) and not release.has_ukb_fields:
        yield "numeric in study.toml has no effect: it is for UK Biobank's fields."
    for path in default_list_files(context.study):
        if path not in list_files(context.study, plan):
            yield f"{path.name} is not used, as study.toml names other diseases."


def _exposures_of(members: pl.DataFrame, records: Records, context: Context) -> pl.DataFrame:
    settings, file, findings = context.study.settings, context.plan.exposures, records.findings
    if file is None:
        return members.select("member").clear()
    table = read_exposures(context.release, file, settings, members["person_id"])
    refuse_unused_rules(settings, [*table.names, *records.variables])
    columns = dict(zip(table.names, table.values, strict=True))
    refuse(
        (
            problem
            for name, values in columns.items()
            for problem in value_problems(
                name, values, rules_of_exposure(name, file, settings), table.findings.places[name]
            )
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
