"""The release, the cohort and the selected codes."""

from ..cohort.baseline import baseline_characteristics
from ..intake import build_cohort
from ..outcomes.incidence import incidence_curves
from ..outcomes.selection import select_codes
from ..schemas import cohort as tables
from ..workspace import Run
from .checks import flow_adds_up
from .stages import Tables, stage


@stage("release")
def release(run: Run) -> None:
    """Waits until the release's files hold still, takes their checksums, and verifies any manifest."""


@stage(
    "cohort",
    makes=[
        tables.COHORT,
        tables.VARIABLES,
        tables.EXPOSURES,
        tables.DIAGNOSES,
        tables.CODING,
        tables.COHORT_FLOW,
        tables.INPUT_FILES,
        tables.INPUT_FINDINGS,
        tables.BASELINE_CHARACTERISTICS,
    ],
    needs=[release],
    checks=[flow_adds_up(tables.COHORT_FLOW, tables.COHORT)],
)
def read_cohort(run: Run) -> Tables:
    """Reads the release, removes withdrawn people, and ends follow-up at censoring, death or loss."""
    with run.progress.bar("Reading the release", None):
        cohort = build_cohort(run.study, run.release)
    run.notes += [
        row["finding"] if row["n"] is None else f"{row['finding']}: {run.disclosure.text(row['n'])}."
        for row in cohort.findings
        if row["topic"] in ("settings", "variables")
    ]
    # A name may stand for several files, once an id is taken out of it.
    files = {name: path for path, name in cohort.files.items()}
    inputs = [
        {"file": name, "sha256": run.checksums[path], "n_bytes": run.inputs[path][0]} for name, path in files.items()
    ]
    people = [cohort.members, cohort.variables, cohort.exposures, cohort.diagnoses, [{"icd10": cohort.edition}]]
    return [*people, cohort.flow, inputs, cohort.findings, baseline_characteristics(cohort.members, cohort.variables)]


@stage(
    "cohort",
    makes=[tables.SELECTED_CODES, tables.DISEASES, tables.DISEASE_CODES, tables.FIRST_RECORDS],
    needs=[tables.COHORT, tables.DIAGNOSES, tables.CODING],
)
def select_diseases(run: Run) -> Tables:
    """Matches each atlas's disease list with the recorded codes, and finds common codes that the list leaves out."""
    members, diagnoses, edition = run.table(tables.COHORT), run.table(tables.DIAGNOSES), run.table(tables.CODING).item()
    found = select_codes(run.lists, members, diagnoses, run.settings, run.vocabulary, edition, run.disclosure.threshold)
    return [found.selected_codes, found.diseases, found.disease_codes, found.first_records]


@stage("cohort", makes=[tables.CUMULATIVE_INCIDENCE], needs=[tables.COHORT, tables.FIRST_RECORDS, tables.DISEASES])
def estimate_incidence(run: Run) -> Tables:
    """Estimates each disease's cumulative incidence by age and sex."""
    cohort = run.table(tables.COHORT)
    if not cohort["has_died"].any():
        run.notes.append("The release records no deaths, so the incidence curves treat death as censoring.")
    min_cases = min(atlas.min_cases for atlas in run.settings.with_lists.values())
    return [
        list(incidence_curves(cohort, run.table(tables.FIRST_RECORDS), run.table(tables.DISEASES), min(min_cases, 50)))
    ]
