"""The figures of comorbidity and validation. Each function gives None if its step has no results."""

from itertools import combinations
from typing import Any

import altair as alt
import polars as pl

from diseasemap_assets.declarations.figures import BLUE, ROWS, Figure, rule_at
from diseasemap_assets.declarations.results import Results

N_BINS = 48


def _binned(points: pl.DataFrame) -> pl.DataFrame:
    """Tens of thousands of pairs are counted on a grid, which is smaller and shows where they pile up."""
    edges = {}
    for axis in "xy":
        value = pl.col(axis)
        width = (value.max() - value.min() + 1e-9) / N_BINS
        bin_number = ((value - value.min()) / width).floor()
        edges[axis] = value.min() + bin_number * width
        edges[f"{axis}2"] = edges[axis] + width
    return points.select("panel", **edges).group_by(pl.all()).len("pairs").sort("panel", "x", "y")


def _density(x_title: str, y_title: str, *rules: alt.Chart) -> alt.FacetChart:
    colour = alt.Color("pairs:Q", title="Pairs", scale=alt.Scale(type="log", scheme="viridis", reverse=True))
    cells = (
        alt.Chart()
        .mark_rect()
        .encode(
            alt.X("x:Q", title=x_title), alt.Y("y:Q", title=y_title), colour, x2="x2:Q", y2="y2:Q", tooltip=["pairs:Q"]
        )
    )
    return (
        alt.layer(cells, *rules, data=ROWS)
        .properties(width=265, height=250)
        .facet(alt.Facet("panel:N", title=None), columns=3)
    )


def _source_pairs(table: pl.DataFrame, keys: list[str], value: pl.Expr) -> pl.DataFrame:
    """A panel for every two sources, with `value` in the first as x and in the second as y."""
    parts = []
    for first, second in combinations(sorted(set(table["source"])), 2):
        in_first = table.filter(source=first).select(*keys, x=value)
        in_second = table.filter(source=second).select(*keys, y=value)
        panel = pl.lit(f"{first} (x) and {second} (y)")
        parts.append(in_first.join(in_second, on=keys).with_columns(panel=panel))
    return pl.concat(parts).drop_nulls().sort("panel", *keys) if parts else pl.DataFrame()


def similarity_against_comorbidity(results: Results) -> Figure | None:
    pairs, settings = results["comorbidity_pairs"], results.settings["comorbidity"]
    if pairs.is_empty():
        return None
    chart = _density(
        "Correlation of biomarker profiles",
        "Comorbidity (log odds ratio)",
        rule_at(x=settings["similar"]),
        rule_at(y=settings["comorbid"]),
    )
    caption = (
        "Every pair of diseases, in each source (Murad and Melamud, Fig. 6a and b). Pairs in the lower right are "
        "similar, but not comorbid in that source."
    )
    return Figure(
        "Similarity against comorbidity",
        caption,
        chart,
        {"rows": _binned(pairs.select(panel="source", x="r", y="association"))},
    )


def associations_by_source(results: Results) -> Figure | None:
    points = _source_pairs(results["comorbidity_pairs"], ["disease_a", "disease_b"], pl.col("association"))
    if points.is_empty():
        return None
    chart = _density("Log odds ratio in x", "Log odds ratio in y")
    return Figure(
        "Associations, source against source",
        "Every pair of diseases that two sources share (Murad and Melamud, Fig. 6c).",
        chart,
        {"rows": _binned(points)},
    )


def prevalence_by_source(results: Results) -> Figure | None:
    with_cases = results["comorbidity_models"].filter(pl.col("n_cases") > 0)
    points = _source_pairs(with_cases, ["disease"], pl.col("n_cases") / pl.col("n_rows"))
    if points.is_empty():
        return None
    style: dict[str, Any] = {
        "scale": alt.Scale(type="log", nice=False, padding=10),
        "axis": alt.Axis(
            format="~%", values=[step / 10**power for power in range(5, 0, -1) for step in (1, 2, 5)], labelOverlap=True
        ),
    }
    axes = alt.X("x:Q", title="Prevalence in x", **style), alt.Y("y:Q", title="Prevalence in y", **style)
    chart = (
        alt.Chart(ROWS, width=265, height=250)
        .mark_circle(color=BLUE, cursor="pointer")
        .encode(*axes, tooltip=["disease:N", "x:Q", "y:Q"])
    )
    caption = (
        "The share of people, or of stays, with each disease, on log scales (Murad and Melamud, Supplementary Fig. 1)."
    )
    return Figure(
        "Prevalence, source against source",
        caption,
        chart.facet(alt.Facet("panel:N", title=None), columns=3),
        {"rows": points},
    )


def match_rates(results: Results) -> Figure | None:
    rows = results["match_rate_curves"]
    if rows.is_empty():
        return None
    base = alt.Chart(ROWS, width=560, height=280).encode(
        alt.X("threshold:Q", title="Association threshold (log odds ratio)"), alt.Color("source:N", title="Source")
    )
    share: dict[str, Any] = {
        "title": "Share of pairs above it that are in one cluster",
        "axis": alt.Axis(format="%"),
        "scale": alt.Scale(domain=[0, 1]),
    }
    observed = base.mark_line(strokeWidth=2).encode(
        alt.Y("match_rate:Q", **share), tooltip=["source:N", "threshold:Q", "match_rate:Q", "n_pairs:Q"]
    )
    chance = base.mark_line(strokeDash=[4, 3], strokeWidth=1).encode(alt.Y("chance_rate:Q", **share))
    caption = "Solid lines are the true match rates, and dashed lines are chance (Murad and Melamud, Fig. 6d)."
    return Figure("Do comorbid diseases share a cluster?", caption, observed + chance, {"rows": rows})
