"""The cohort in the report."""

import json
from collections.abc import Iterator
from pathlib import Path

import altair as alt
import polars as pl

from diseasemap_assets.declarations.analysis import Views
from diseasemap_assets.declarations.figures import ROWS, SEX_COLOUR, SEX_SHAPE, Figure
from diseasemap_assets.declarations.results import SEX_WORDS, Results
from diseasemap_assets.declarations.rows import Row
from diseasemap_assets.declarations.text import MOST_ROWS, Block, TextTable, prose, table_of


def findings(results: Results) -> Iterator[str]:
    n_in_release = results.shown("participant_flow").filter(atlas="cohort")["n"][0]
    simulated = " These data are simulated: no one in them is real." if results.is_simulated else ""
    yield (
        f"The cohort has {results.people_in('cohort')} of the {n_in_release} people in release "
        f"{results.facts['release']}.{simulated}"
    )


def overview(results: Results) -> Iterator[Block]:
    yield _baseline_table(results).folded()
    unlisted = results.shown("selected_codes").filter(pl.col("disease").is_null())
    title = "Codes with enough cases that a list leaves out"
    yield table_of(results, title, unlisted, limit=MOST_ROWS, atlas="Atlas", code="Code", n_people="People").folded()
    found = results.shown("input_findings")
    yield table_of(results, "What was found in the files", found, finding="Finding", n="Count").folded()


def _baseline_table(results: Results) -> TextTable:
    numbers, texts = results["baseline_characteristics"], results.shown("baseline_characteristics")
    n_people = dict(numbers.filter(position=1).select("sex", "n").iter_rows())
    rows: dict[int, list[str]] = {}
    for row, shown in zip(numbers.to_dicts(), texts.to_dicts(), strict=True):
        n_with_value = (n_people[row["sex"]] or 0) - (row["n_missing"] or 0)
        summary = _summary(row, shown["n"], n_with_value)
        name = row["variable"] if row["level"] in (None, "yes") else f"{row['variable']}: {row['level']}"
        rows.setdefault(row["position"], [name]).extend([summary, shown["n_missing"] if summary else ""])
    header = [""]
    for sex, n in texts.filter(position=1).select("sex", "n").iter_rows():
        header += [f"{SEX_WORDS[sex].title()} ({n})", "Missing"]
    note = "Mean (SD), or people (% of those with a value)."
    return TextTable("Baseline characteristics", header, list(rows.values()), note)


def _summary(row: Row, n_shown: str, n_with_value: int) -> str:
    if row["level"] is None:
        return "" if row["sd"] is None else f"{row['mean']:g} ({row['sd']:g})"
    if n_with_value <= 0:
        return ""
    return f"{n_shown} ({row['n'] / n_with_value:.1%})" if row["n"] else n_shown


def incidence(results: Results) -> Figure:
    rows = results["cumulative_incidence"].select("disease", "age", "incidence", sex=pl.col("sex").replace(SEX_WORDS))
    base = alt.Chart(ROWS, width=400, height=240).encode(
        alt.X("age:Q", title="Age (years)", scale=alt.Scale(zero=False)),
        alt.Y("incidence:Q", title="Cumulative incidence", axis=alt.Axis(format="~%")),
        SEX_COLOUR,
    )
    points = base.mark_point(filled=True, opacity=1).encode(
        SEX_SHAPE, tooltip=["sex:N", "age:Q", alt.Tooltip("incidence:Q", format="~%")]
    )
    caption = (
        "The chance of a first record by each age, for someone free of the disease where the curve starts, with "
        "death as a competing risk."
    )
    return Figure("Incidence: {}", caption, base.mark_line() + points, {"rows": rows}, by="disease")


def methods(results: Results) -> str:
    return prose(Path(__file__).with_name("methods.txt"), results, software=json.loads(results.facts["software"]))


VIEWS = Views(findings, overview, disease_figures={"incidence": incidence}, methods=methods)
