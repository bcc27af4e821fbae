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
