"""The outcomes in `check` and in the report."""

from collections.abc import Iterator
from pathlib import Path

import altair as alt
import polars as pl

from diseasemap_assets.declarations.analysis import Lines, Part, Views
from diseasemap_assets.declarations.bases import BAND_YEARS
from diseasemap_assets.declarations.blocks import Block, TextTable, Words, disease_link
from diseasemap_assets.declarations.figures import BLUE, ROWS, Figure, tooltips
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.declarations.text import prose, share_of_listed
from diseasemap_assets.modelling.check_lines import list_lines
from diseasemap_assets.modelling.inputs import Inputs
from diseasemap_assets.outcomes.tables import DISEASES
from diseasemap_assets.outcomes.vocabularies import VOCABULARIES
from diseasemap_assets.sources.kinds import SOURCE_WORDS

from . import tables
from .pages import definition_pages, years_text
from .settings import OutcomeSettings


def check(inputs: Inputs) -> Iterator[tuple[str, Lines]]:
    if OutcomeSettings.heading in inputs.plan.lists:
        yield "Diseases to count", list_lines(inputs, OutcomeSettings.heading)
    counts = inputs.table(tables.COUNTS).join(inputs.table(DISEASES).select("disease", "title"), on="disease")
    lines: Lines = []
    for row in counts.sort("n_cases", "disease", descending=[True, False]).iter_rows(named=True):
        name = " ".join(dict.fromkeys([row["disease"], row["title"]]))
        not_covered = f"; {row['n_not_covered']:,} not covered" if row["n_not_covered"] else ""
        lines.append(
            (
                f"{name} ({row['n_participants']:,} followed; {row['n_prevalent']:,} prevalent{not_covered})",
                row["n_cases"],
            )
        )
    yield "New cases in the cohort, by records in any position", lines


def findings(results: Results) -> Iterator[str]:
    """Where there is an atlas, it speaks for the diseases."""
    counts = results["outcome_counts"]
    if counts.is_empty() or results.has("disease_selection") or results.has("biomarker_selection"):
        return
    n_with_cases = (results.shown("outcome_counts")["n_cases"] != "0").sum()
    sentence = f"There are new cases of {share_of_listed(int(n_with_cases), len(counts))}."
    in_order = counts.filter(pl.col("n_cases") > 0).sort("n_cases", "disease", descending=[True, False])
    for first in in_order.head(1).iter_rows(named=True):
        sentence += f" The commonest is {results.labels[first['disease']]}, with {first['n_cases']:,}."
    yield sentence


def counts_table(results: Results) -> TextTable:
    headings = {
        "n_not_covered": "Not covered",
        "n_prevalent": "Prevalent",
        "n_participants": "Followed",
        "n_cases": "New cases",
    }
    rows: list[list[Words]] = [
        [disease_link(results, row["disease"]), *(row[name] for name in headings), years_text(row["person_years"])]
        for row in results.shown("outcome_counts").iter_rows(named=True)
    ]
    note = "In the whole cohort, by records in any position. An atlas has fewer, as it needs covariates too."
    return TextTable(
        "Who was followed, and their new cases", ["Disease", *headings.values(), "Person-years"], rows, note
    )


def blocks(results: Results) -> Iterator[Block]:
    if results.has("outcome_counts"):
        yield counts_table(results)


def onsets(results: Results) -> Figure:
    rows = results["outcome_onsets"].with_columns(until=pl.col("age") + BAND_YEARS)
    columns = {"age": "From age", "until": "To under", "n_cases": "New cases"}
    chart = (
        alt.Chart(ROWS, width=265, height=200)
        .mark_rect(color=BLUE, stroke="white")
        .encode(
            alt.X(
                "age:Q",
                title="Age (years)",
                scale=alt.Scale(zero=False),
                axis=alt.Axis(grid=False, tickMinStep=BAND_YEARS),
            ),
            alt.X2("until:Q"),
            alt.Y("n_cases:Q", title="New cases"),
            y2=alt.datum(0),
            tooltip=tooltips(columns),
        )
    )
    caption = (
        "New cases in each band of five years. These are counts, so they also follow the ages at which people were "
        f"followed. Bands with {results.disclosure.threshold} or fewer are not shown."
    )
    return Figure("Age at onset: {}", caption, chart, {"rows": rows}, columns, True, by="disease", names=results.labels)


def methods(results: Results) -> str:
    rows = results["disease_definitions"]
    sources = set(" ".join(rows["sources"].unique()).split())
    return prose(
        Path(__file__).with_name("methods.txt"),
        results,
        vocabularies=[each.in_words for name, each in VOCABULARIES.items() if name in rows["vocabulary"]],
        sources=[words for source, words in SOURCE_WORDS.items() if source in sources],
        roles=set(rows["role"]),
        counts_records=(results["diseases"]["min_records"] > 1).any(),
        has_limited_cover=(results.shown("outcome_counts")["n_not_covered"] != "0").any(),
    )


VIEWS = Views(
    findings,
    [Part("outcomes", "Outcomes", "Cases of each disease", blocks, headline=findings)],
    pages=definition_pages,
    disease_figures={"onset": onsets},
    methods=methods,
)
