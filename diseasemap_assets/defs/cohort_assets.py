"""The release, the cohort and the selected codes."""

from ..cohort.incidence import incidence_curves
from ..cohort.members import build_cohort
from ..cohort.quality import baseline_characteristics
from ..diseases.selection import select_codes
from ..schemas import cohort as tables
from ..workspace import Run
from .checks import flow_adds_up
from .stages import Tables, stage


@stage("release", makes=[tables.INPUT_FILES])
def release(run: Run) -> Tables:
    """Waits until the release's files hold still, takes their checksums, and verifies any manifest."""
    top = run.study.folder
    names = {path: path.relative_to(top) if path.is_relative_to(top) else path for path in run.inputs}
    return [
        [
            {"file": str(names[path]), "sha256": run.checksums[path], "n_bytes": size}
            for path, (size, _) in run.inputs.items()
        ]
    ]


@stage(
    "cohort",
    makes=[
        tables.COHORT,
        tables.VARIABLES,
        tables.DIAGNOSES,
        tables.COHORT_FLOW,
        tables.INPUT_FINDINGS,
        tables.BASELINE_CHARACTERISTICS,
    ],
    needs=[tables.INPUT_FILES],
    checks=[flow_adds_up(tables.COHORT_FLOW, tables.COHORT)],
)
def read_cohort(run: Run) -> Tables:
    """Reads the release, removes withdrawn people, and ends follow-up at censoring, death or loss."""
    with run.progress.bar("Reading the release", None):
        cohort = build_cohort(run.study, run.release)
    run.notes += [
        row["finding"] + ("" if row["n"] is None else ".")
        for row in cohort.findings
        if row["topic"] in ("settings", "variables")
    ]
    baseline = baseline_characteristics(cohort.members, cohort.variables)
    return [cohort.members, cohort.variables, cohort.diagnoses, cohort.flow, cohort.findings, baseline]


@stage(
    "cohort",
    makes=[tables.SELECTED_CODES, tables.DISEASES, tables.DISEASE_CODES, tables.FIRST_RECORDS],
    needs=[tables.COHORT, tables.DIAGNOSES],
)
def select_diseases(run: Run) -> Tables:
    """Matches each atlas's disease list with the recorded codes, and finds common codes that the list leaves out."""
    found = select_codes(run.lists, run.table(tables.COHORT), run.table(tables.DIAGNOSES), run.settings, run.is_labels)
    return [found.selected_codes, found.diseases, found.disease_codes, found.first_records]


@stage("cohort", makes=[tables.CUMULATIVE_INCIDENCE], needs=[tables.COHORT, tables.FIRST_RECORDS, tables.DISEASES])
def estimate_incidence(run: Run) -> Tables:
    """Estimates each disease's cumulative incidence by age and sex."""
    cohort = run.table(tables.COHORT)
    if not cohort["has_died"].any():
        run.notes.append("The release records no deaths, so the incidence curves treat death as censoring.")
    min_cases = min(atlas.min_cases for atlas in run.settings.atlases.values())
    return [
        list(incidence_curves(cohort, run.table(tables.FIRST_RECORDS), run.table(tables.DISEASES), min(min_cases, 50)))
    ]
