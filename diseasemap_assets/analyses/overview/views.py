"""The cohort in the report."""

import json
from collections.abc import Iterator
from pathlib import Path

import altair as alt
import numpy as np
import polars as pl

from diseasemap_assets.declarations.analysis import Part, Views
from diseasemap_assets.declarations.blocks import MOST_ROWS, Block, Picture, table_of
from diseasemap_assets.declarations.figures import ROWS, SEX_COLOUR, SEX_SHAPE, Figure, tooltips
from diseasemap_assets.declarations.results import SEX_WORDS, Results
from diseasemap_assets.declarations.text import prose

from .flow_chart import flow_chart
from .table_one import table_one


def findings(results: Results) -> Iterator[str]:
    flow, release = results.shown("participant_flow").filter(atlas="cohort"), results.facts["release"]
    n_in_release, n_kept = flow["n"][0], flow["n"][-1]
    if n_kept != n_in_release:
        sentence = f"The cohort has {n_kept} of the {n_in_release} people in release {release}"
    else:  # rounding can hide a few exclusions
        has_everyone = (flow.filter("is_exclusion")["n"] == "0").all()
        sentence = f"The cohort has {n_kept} people, {'' if has_everyone else 'nearly '}everyone in release {release}"
    simulated = " These data are simulated: no one in them is real." if results.is_simulated else ""
    yield f"{sentence}.{_who_they_are(results)}{simulated}"


def _who_they_are(results: Results) -> str:
    """From the rounded counts and means of each sex."""
    baseline = results["baseline_characteristics"].drop_nulls("mean")
    ages, years = (baseline.filter(variable=name) for name in ("entry_age", "follow_up_years"))
    if ages.is_empty() or years.is_empty():
        return ""
    age, follow_up = (np.average(own["mean"], weights=own["n"]) for own in (ages, years))
    if len(ages) == 2:
        sexes = f"{np.average(ages['sex'] == 'female', weights=ages['n']):.0%} are women"
    else:
        has_others = results["baseline_characteristics"].filter(variable="entry_age")["n"].null_count()
        sexes = f"{'Nearly all' if has_others else 'All'} are {SEX_WORDS[ages['sex'][0]]}"
    return f" {sexes}; on average they entered at age {age:.1f} and were followed for {follow_up:.1f} years."


def blocks(results: Results) -> Iterator[Block]:
    yield Picture("participant_flow")
    yield table_one(results)
    unlisted = results.shown("selected_codes").filter(pl.col("disease").is_null())
    title = "Codes with enough cases that a list leaves out"
    yield table_of(results, title, unlisted, limit=MOST_ROWS, atlas="Atlas", code="Code", n_people="People").folded()
    found = results.shown("input_findings")
    yield table_of(results, "What was found in the files", found, finding="Finding", n="Count").folded()


def incidence(results: Results) -> Figure:
    rows = results["cumulative_incidence"].select("disease", "age", "incidence", sex=pl.col("sex").replace(SEX_WORDS))
    columns = {"sex": "Sex", "age": "Age (years)", "incidence": "Cumulative incidence"}
    base = alt.Chart(ROWS, width=265, height=200).encode(
        alt.X("age:Q", title="Age (years)", scale=alt.Scale(zero=False)),
        alt.Y("incidence:Q", title="Cumulative incidence", axis=alt.Axis(format="~%")),
        SEX_COLOUR,
    )
    points = base.mark_point(filled=True, opacity=1).encode(SEX_SHAPE, tooltip=tooltips(columns))
    caption = (
        "The chance of a first record by each age, for someone free of the disease where the curve starts, with "
        "death as a competing risk."
    )
    chart = base.mark_line() + points
    return Figure("Incidence: {}", caption, chart, {"rows": rows}, columns, True, by="disease", names=results.labels)


def methods(results: Results) -> str:
    return prose(Path(__file__).with_name("methods.txt"), results, software=json.loads(results.facts["software"]))


VIEWS = Views(
    findings,
    [Part("cohort", "Cohort", "Who was studied", blocks, headline=findings, picture=lambda _: ["participant_flow"])],
    figures={"participant_flow": flow_chart},
    disease_figures={"incidence": incidence},
    paper_tables={"baseline_by_sex": table_one},
    methods=methods,
)
