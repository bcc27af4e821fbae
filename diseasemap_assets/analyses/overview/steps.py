"""From a release's files to the cohort and the diseases that every analysis shares."""

from collections.abc import Mapping
from pathlib import Path

import polars as pl

from diseasemap_assets.cohort.inventory import name_in
from diseasemap_assets.cohort.tables import (
    CODING,
    COHORT,
    CONCEPT_NAMES,
    COVERAGE,
    DIAGNOSES,
    EXPOSURES,
    RECORDED_CODES,
    STAYS,
    VARIABLES,
)
from diseasemap_assets.cohort.variables import key
from diseasemap_assets.declarations.needs import REPEAT
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.declarations.rows import Rows
from diseasemap_assets.declarations.steps import (
    CASE_MINIMUMS,
    COHORT_SETTINGS,
    DISEASE_LISTS,
    RELEASE,
    Criterion,
    Made,
    step,
)
from diseasemap_assets.modelling.inputs import Inputs, naming
from diseasemap_assets.modelling.population import flow_adds_up, people_in
from diseasemap_assets.outcomes.lists.finding import list_files
from diseasemap_assets.outcomes.selection import Selection
from diseasemap_assets.outcomes.tables import DEFINITIONS, DISEASE_CODES, DISEASES

from . import tables
from .baseline import baseline_characteristics
from .code_counts import CodeCounter
from .incidence import incidence_curves
from .intake import build_cohort

GROUP = "cohort"
MOST_CASES_FOR_A_CURVE = 50  # a curve needs as many as a fit does, up to this


def _file_rows(inputs: Inputs, names: Mapping[Path, str]) -> Rows:
    # A name may stand for several files, once an id is taken out of it.
    paths = {name: path for path, name in names.items()}
    checksums = inputs.context.checksums
    return [
        {"file": name, "sha256": checksums.get(path), "n_bytes": path.stat().st_size} for name, path in paths.items()
    ]


@step(
    GROUP,
    makes=[
        COHORT,
        VARIABLES,
        EXPOSURES,
        DIAGNOSES,
        RECORDED_CODES,
        COVERAGE,
        STAYS,
        CONCEPT_NAMES,
        CODING,
        tables.COHORT_FLOW,
        tables.RELEASE_FILES,
        tables.INPUT_FINDINGS,
        tables.BASELINE_CHARACTERISTICS,
    ],
    needs=[RELEASE, COHORT_SETTINGS],
    checks=[flow_adds_up(tables.COHORT_FLOW, COHORT)],
    is_in_check=True,
    summarise=people_in("cohort", "the cohort"),
)
def read_cohort(inputs: Inputs) -> Made:
    """Reads the release, removes withdrawn people, and ends follow-up at censoring, death or loss."""
    context = inputs.context
    with context.progress.bar("Reading the release", None):
        cohort = build_cohort(context)
    for row in cohort.findings:
        if row["topic"] in ("settings", "variables"):
            count = "" if row["n"] is None else f": {context.disclosure.text(row['n'])}."
            inputs.notes.append(row["finding"] + count)
    repeats = {name + REPEAT for name in inputs.plan.gathered(lambda needs: needs.repeated)} - set(
        inputs.plan.variables
    )
    at_entry = cohort.variables.drop(map(key, repeats), strict=False)
    return {
        COHORT: cohort.members,
        VARIABLES: cohort.variables,
        EXPOSURES: cohort.exposures,
        DIAGNOSES: cohort.diagnoses,
        RECORDED_CODES: cohort.recorded_codes,
        COVERAGE: cohort.coverage,
        STAYS: cohort.stays,
        CONCEPT_NAMES: cohort.concept_names,
        CODING: [{"icd10": cohort.edition}],
        tables.COHORT_FLOW: cohort.flow,
        tables.RELEASE_FILES: _file_rows(inputs, cohort.files),
        tables.INPUT_FINDINGS: cohort.findings,
        tables.BASELINE_CHARACTERISTICS: baseline_characteristics(cohort.members, at_entry),
    }


def _selection(inputs: Inputs) -> Selection:
    return inputs.shared(
        "selection", lambda: Selection(inputs.lists, inputs.table(RECORDED_CODES), inputs.table(CONCEPT_NAMES))
    )


@step(
    GROUP,
    makes=[DISEASES, DEFINITIONS, DISEASE_CODES, tables.LIST_FILES],
    needs=[DIAGNOSES, DISEASE_LISTS],
    is_in_check=True,
    summarise=lambda results: {"diseases listed": len(results["diseases"])},
    lineage={
        "disease_codes.code_id": ["recorded_codes.vocabulary", "recorded_codes.code", "recorded_codes.source"],
        "diseases.n_people": ["diagnoses.code_id", "diagnoses.member"],
    },
)
def select_diseases(inputs: Inputs) -> Made:
    """Matches each disease's definition with the recorded codes."""
    selection, study = _selection(inputs), inputs.context.study
    edition = inputs.table(CODING).item()
    lists = {path.resolve(): name_in(study, path) for path in list_files(study, inputs.plan)}
    inputs.notes += selection.remarks()
    return {
        DISEASES: selection.diseases(inputs.table(COHORT), inputs.records(), inputs.coding, edition),
        DEFINITIONS: list(selection.definitions()),
        DISEASE_CODES: selection.disease_codes(),
        tables.LIST_FILES: _file_rows(inputs, lists),
    }


def is_clinically_eligible(inputs: Inputs) -> str | None:
    """No disease that its list puts in the category "excluded" is studied."""
    kept = []
    for list_name, diseases in inputs.lists.by_name.items():
        studied = set(inputs.table(tables.SELECTED_CODES).filter("is_selected", atlas=list_name)["disease"])
        kept += [disease.name for disease in diseases if disease.is_excluded and disease.name in studied]
    return naming("These are excluded but were kept", kept)


def _excluded_by_lists(results: Results) -> list[str]:
    return results["selected_codes"].filter(~pl.col("is_selected"))["disease"].drop_nulls().unique().sort().to_list()


CLINICAL = Criterion(
    is_clinically_eligible, 'Webster et al., Table 1, "Clinical considerations"', _excluded_by_lists, "disease"
)


@step(GROUP, makes=[tables.SELECTED_CODES], needs=[DISEASES, CASE_MINIMUMS], criteria=[CLINICAL], is_in_check=True)
def count_codes(inputs: Inputs) -> Made:
    """Counts the people with each listed code, and finds common codes that a list leaves out."""
    counter = CodeCounter(_selection(inputs), inputs.records(), inputs.table(RECORDED_CODES), inputs.table(COHORT))
    rows = []
    for name, wanted in inputs.plan.lists.items():
        # A code that no list has is text from the data, so it is named only if enough people have it.
        fewest = max(wanted.min_cases, inputs.context.disclosure.threshold + 1)
        rows += [*counter.listed(name), *counter.unlisted(name, wanted.position, fewest)]
    return {tables.SELECTED_CODES: rows}


@step(GROUP, makes=[tables.CUMULATIVE_INCIDENCE], needs=[DISEASES, CASE_MINIMUMS])
def estimate_incidence(inputs: Inputs) -> Made:
    """Estimates each disease's cumulative incidence by age and sex."""
    members = inputs.table(COHORT)
    if not members["has_died"].any():
        inputs.notes.append("The release records no deaths, so the incidence curves treat death as censoring.")
    min_cases = min(MOST_CASES_FOR_A_CURVE, *(each.min_cases for each in inputs.plan.lists.values()))
    curves = incidence_curves(members, inputs.outcomes(), inputs.table(DISEASES), min_cases)
    return {tables.CUMULATIVE_INCIDENCE: list(curves)}


STEPS = [read_cohort, select_diseases, count_codes, estimate_incidence]
