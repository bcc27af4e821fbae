"""What `diseasemap check` says of the release and the cohort."""

from collections.abc import Iterator

import polars as pl

from diseasemap_assets.cohort.tables import COHORT, VARIABLES
from diseasemap_assets.cohort.variables import variables_in
from diseasemap_assets.declarations.analysis import Lines
from diseasemap_assets.modelling.check_lines import flow_lines
from diseasemap_assets.modelling.inputs import Inputs
from diseasemap_assets.outcomes.lists.finding import is_own
from diseasemap_assets.outcomes.selection import not_comparable
from diseasemap_assets.outcomes.tables import DISEASES

from . import tables

HEADINGS = {"files": "Files", "settings": "Remarks", "records": "Diagnoses", "variables": "Values"}


def check(inputs: Inputs) -> Iterator[tuple[str, Lines]]:
    with_detail = pl.coalesce(pl.format("{} ({})", "finding", "detail"), "finding")
    for topic, heading in HEADINGS.items():
        yield heading, inputs.table(tables.INPUT_FINDINGS).filter(topic=topic).select(with_detail, "n").rows()
    yield "Remarks", [(note, None) for note in inputs.store.notes(DISEASES.name)]
    yield "Participants", flow_lines(inputs.table(tables.COHORT_FLOW))
    variables = variables_in(inputs.table(VARIABLES))
    sexes = inputs.table(COHORT)["sex"]
    yield "Missing values", [(_missingness(name, values, sexes), None) for name, values in variables.items()]

    diseases = inputs.table(DISEASES)
    # The built-in lists cover both editions, so some of their diseases are always lacking.
    if any(is_own(inputs.context.study, wanted) for wanted in inputs.plan.lists.values()):
        lacking = sorted(not_comparable(diseases))
        yield "Not comparable, as this edition of ICD-10 lacks their codes", [(name, None) for name in lacking]
    in_wrong_sex = diseases.filter(pl.col("n_other_sex") > 0).select(
        pl.format("{} is of {}s only; the other sex has", "disease", "sex"), "n_other_sex"
    )
    yield "Diseases in the wrong sex (those people are left out of their fits)", in_wrong_sex.rows()


def _missingness(name: str, values: pl.Series, sexes: pl.Series) -> str:
    kind = f"{values.drop_nulls().n_unique()} levels" if values.dtype == pl.String else "numeric"
    asked = sexes.filter(values.is_not_null()).unique()
    if len(asked) == 1:
        kind = f"{kind}, {asked.item()}s only"
        values = values.filter(sexes == asked.item())
    return f"{name} ({kind}): {values.null_count():,} ({values.null_count() / len(values):.1%})"
