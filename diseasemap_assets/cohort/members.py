"""Builds the cohort: who is in it, their variables and their diagnoses."""

from dataclasses import dataclass

import polars as pl

from ..errors import StudyError
from ..flow import apply_exclusions
from ..queries import Database
from ..rows import Rows
from ..sources.id_lists import read_ids
from ..study import Release, Study
from .inputs import read_release
from .quality import findings_of

DROP_REASONS = {
    "withdrawn": "Withdrawn",
    "excluded": "On an exclude list",
    "not_included": "On no include list",
    "incomplete": "No sex, birth, entry or exit recorded",
    "no_follow_up": "Follow-up ends on or before entry",
}
FEWEST_PRIMARY = 0.01


@dataclass(frozen=True)
class Cohort:
    members: pl.DataFrame
    variables: pl.DataFrame
    diagnoses: pl.DataFrame
    flow: Rows
    findings: Rows


def build_cohort(study: Study, release: Release) -> Cohort:
    settings = study.settings
    lists = {
        "withdrawn": read_ids(study.withdrawal_files()),
        "excluded": read_ids(map(study.file, settings.cohort.exclude)),
        "included": read_ids(map(study.file, settings.cohort.include)),
    }
    records = read_release(study, release, lists["withdrawn"] | lists["excluded"])
    everyone = Database(
        participants=records.participants.with_row_index("person"),
        **{name: pl.DataFrame({"person_id": list(ids)}, {"person_id": pl.String}) for name, ids in lists.items()},
    ).query("cohort", seed=str(settings.seed), has_include_list=bool(settings.cohort.include))
    exclusions = {step: pl.col("drop_reason") == reason for reason, step in DROP_REASONS.items()}
    members, flow = apply_exclusions(everyone, "cohort", "In the release", exclusions, "Cohort")
    if members.is_empty():
        cause = max((step for step in flow if step["is_exclusion"]), key=lambda step: step["n"])["step"].lower()
        raise StudyError(f"No one in {release.data} is left in the cohort. The commonest reason: {cause}.")
    members = members.with_row_index("member")

    database = Database(records=records.diagnoses, cohort=members)
    quality = database.query("record_quality").row(0, named=True)
    if not quality["n_records"]:
        raise StudyError(
            f"No diagnosis in {release.data} is usable: none has both a participant's id and an ICD-10 code. "
            'If the codes are free names, set coding = "labels" in release.toml.'
        )
    for name, atlas in settings.atlases.items():
        if atlas.position == "primary" and quality["n_primary"] < FEWEST_PRIMARY * quality["n_records"]:
            raise StudyError(
                f"Under {FEWEST_PRIMARY:.0%} of the diagnoses in {release.data} are marked as primary, so the {name} "
                f'atlas would be empty. To use every diagnosis, set position = "any" under [{name}] in study.toml.'
            )
    variables = members.select("member")
    if records.variables.width:
        variables = variables.hstack(records.variables[members["person"]])
    findings = findings_of(study, release, records, quality, variables, lists["withdrawn"])
    members = members.drop("person", "birth_day", "drop_reason")
    return Cohort(members, variables, database.query("diagnoses"), flow, findings)
