"""Decides who is in the cohort, and gives them their variables and their diagnoses."""

from dataclasses import dataclass

import polars as pl

from diseasemap_assets.declarations.rows import Rows
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.plumbing.queries import Database
from diseasemap_assets.sources.id_lists import read_ids, read_withdrawals
from diseasemap_assets.sources.ids import is_listed, refuse_other_prefix
from diseasemap_assets.sources.records import Records
from diseasemap_assets.study.folder import Release, StudyFolder
from diseasemap_assets.study.settings import CohortSettings, Settings

from .flow import apply_exclusions
from .levels import with_levels_settled
from .plan import Plan
from .times import settle_times
from .values import of_its_sex, refuse, value_problems
from .variables import as_columns

DROP_REASONS = {
    "withdrawn": "Withdrawn",
    "excluded": "On an exclude list",
    "not_included": "On no include list",
    "incomplete": "No sex, birth, entry or exit recorded",
    "no_follow_up": "Follow-up ends on or before entry",
}
RECORD_COUNTS = {
    "n_records": "Diagnosis records of cohort members",
    "n_primary": "Records marked as primary",
    "n_undated": "Undated records (no date or a placeholder), taken as prevalent",
    "n_before_birth": "Records dated before birth, taken as prevalent",
    "n_after_follow_up": "Records dated after the end of follow-up, ignored",
    "n_repeated": "Duplicate records, counted once",
    "n_without_record": "Cohort members with no record at all",
}
NO_MEMBERS_ID = "none has the id of a cohort member. Check that the files are from one release."
FEWEST_PRIMARY = 0.01


@dataclass(frozen=True)
class IdLists:
    withdrawn: frozenset[str]
    excluded: frozenset[str]
    included: frozenset[str] | None

    @classmethod
    def of(cls, study: StudyFolder) -> IdLists:
        cohort = study.settings[CohortSettings]
        included = read_ids(map(study.file, cohort.include)) if cohort.include else None
        return cls(read_withdrawals(study.withdrawal_files()), read_ids(map(study.file, cohort.exclude)), included)


def select_members(records: Records, lists: IdLists, release: Release, seed: int) -> tuple[pl.DataFrame, Rows]:
    """The members, each with their row of the participants as `person`, and the participant flow."""
    ids, findings = records.participants["person_id"], records.findings
    refuse_other_prefix(pl.Series(list(lists.withdrawn), dtype=pl.String), ids, "The lists of withdrawals")
    refuse_other_prefix(pl.Series(list(lists.excluded), dtype=pl.String), ids, "The lists under [cohort] exclude")
    is_withdrawn = is_listed(ids, lists.withdrawn)
    is_excluded = is_listed(ids, lists.excluded)
    if lists.withdrawn and not is_withdrawn.any():
        findings.remarks.append("No withdrawn id is in this release: they were removed already, or the ids differ.")
    if lists.excluded and not is_excluded.any():
        findings.remarks.append("No id of cohort.exclude is in this release.")
    if records.is_withdrawn is not None:
        is_withdrawn |= records.is_withdrawn
    is_included = pl.repeat(True, len(ids), eager=True) if lists.included is None else is_listed(ids, lists.included)

    is_studied = ~is_withdrawn & ~is_excluded & is_included
    people = settle_times(records, is_studied, release.settings)
    people = people.with_columns(is_withdrawn=is_withdrawn, is_excluded=is_excluded, is_included=is_included)
    everyone = Database(participants=people.with_row_index("person")).query("cohort", seed=str(seed))
    exclusions = {step: pl.col("drop_reason") == reason for reason, step in DROP_REASONS.items()}
    members, flow = apply_exclusions(everyone, "cohort", "In the release", exclusions, "Cohort")
    if members.is_empty():
        cause = max((step for step in flow if step["is_exclusion"]), key=lambda step: step["n"])["step"].lower()
        entry = records.conventions.about_entry
        raise StudyError(f"No one in {release.data} is left in the cohort. The commonest reason: {cause}.{entry}")
    return members.with_row_index("member"), flow


def variables_of(members: pl.DataFrame, records: Records, settings: Settings, plan: Plan) -> pl.DataFrame:
    findings, categorical = records.findings, plan.reference
    variables = {
        name: of_its_sex(
            name,
            values.alias("value").gather(members["person"]),
            members["sex"],
            settings.rules_of(name),
            plan,
            findings,
        )
        for name, values in records.variables.items()
    }
    refuse(
        problem
        for name, values in variables.items()
        if values.dtype.is_float() and name in findings.places
        for problem in value_problems(
            name,
            findings.readings.get(name, values).to_numpy(),
            settings.rules_of(name),
            findings.places[name],
            name in categorical,
        )
    )
    settled = {name: with_levels_settled(name, values, plan) for name, values in variables.items()}
    return members.select("member").hstack(as_columns(settled))


def diagnoses_of(
    members: pl.DataFrame, records: pl.DataFrame, read: Records, plan: Plan, release: Release
) -> pl.DataFrame:
    """Each member's records up to the end of their follow-up. `records` are those of `read`, in one vocabulary."""
    findings = read.findings
    database = Database(records=records, cohort=members)
    quality = database.query("record_quality").row(0, named=True)
    if len(records) and not (records["origin"] == "diagnosis").any():
        raise StudyError(f"No diagnosis in {release.data} is usable: a registry's records are no outcomes.")
    if quality["n_records"] == quality["n_icd9"]:
        has_codes = records["vocabulary"].ne_missing("icd9").any()
        cause = NO_MEMBERS_ID if has_codes else f"none is coded in ICD-10.{read.conventions.about_other_codes}"
        raise StudyError(f"No diagnosis in {release.data} is usable: {cause}")
    for name, diseases in plan.lists.items():
        if diseases.position == "primary" and quality["n_primary"] < FEWEST_PRIMARY * quality["n_records"]:
            raise StudyError(
                f"Under {FEWEST_PRIMARY:.0%} of the diagnoses in {release.data} are marked as primary, so the {name} "
                f'atlas would be empty. To use every diagnosis, set position = "any" under [{name}] in study.toml.'
            )
    for key, finding in RECORD_COUNTS.items():
        findings.counts["records", finding] = quality[key]
    n_unknown = records["person"].null_count()
    findings.count_lost("Diagnoses with no participant, left out", n_unknown, len(records))
    findings.count("Registry records, which are no outcomes", (records["origin"] == "registry").sum())
    return database.query("diagnoses")
