"""The step that counts every disease's outcomes."""

from concurrent.futures import ThreadPoolExecutor

from diseasemap_assets.cohort.tables import RECORDED_CODES
from diseasemap_assets.declarations.rows import Rows
from diseasemap_assets.declarations.steps import Made, step
from diseasemap_assets.declarations.tables import Schema
from diseasemap_assets.modelling.inputs import Inputs
from diseasemap_assets.outcomes.tables import DISEASES

from . import tables
from .counting import Counter

TABLES = [tables.COUNTS, tables.FIRST_SOURCES, tables.OVERLAP, tables.CODES, tables.ONSETS]


@step(
    "cohort",
    makes=TABLES,
    needs=[DISEASES],
    is_in_check=True,
    summarise=lambda results: {"diseases with a new case": (results.shown("outcome_counts")["n_cases"] != "0").sum()},
)
def count_outcomes(inputs: Inputs) -> Made:
    """Counts each disease's cases and person-time, who was left out, and the sources, codes and ages of its cases."""
    outcomes = inputs.outcomes()
    counter = Counter(inputs.table(RECORDED_CODES), outcomes.entry)

    def count(disease: str) -> dict[Schema, Rows]:
        outcome = outcomes.of(disease)
        of_events, while_covered = counter.records_of_cases(outcome)
        rows = {
            tables.COUNTS: [counter.counts(outcome)],
            tables.FIRST_SOURCES: counter.by_sources(of_events),
            tables.OVERLAP: counter.by_sources(while_covered),
            tables.CODES: counter.by_code(of_events),
            tables.ONSETS: counter.by_age(outcome),
        }
        return {table: [{"disease": disease} | row for row in own] for table, own in rows.items()}

    with ThreadPoolExecutor(2) as cores:
        counted = list(cores.map(count, inputs.table(DISEASES)["disease"]))
    return {table: [row for each in counted for row in each[table]] for table in TABLES}
