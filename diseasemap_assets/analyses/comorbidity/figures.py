"""The figures of comorbidity and validation. Each function gives None if its step has no results."""

from itertools import combinations
from typing import Any

import altair as alt
import polars as pl

from diseasemap_assets.declarations.figures import BLUE, ORANGE, ROWS, Figure, rule_at, tooltips
from diseasemap_assets.declarations.results import Results

from .tables import SOURCE_WORDS, source_name

N_BINS = 48
HEADER = alt.Header(labelExpr="split(datum.value, '; ')")


def _binned(points: pl.DataFrame) -> pl.DataFrame:
    """Tens of thousands of pairs are counted on a grid, which is smaller and shows where they pile up."""
    edges = {}
    for axis in "xy":
        value = pl.col(axis)
        width = (value.max() - value.min() + 1e-9) / N_BINS
        bin_number = ((value - value.min()) / width).floor()
        edges[axis] = value.min() + bin_number * width
        edges[f"{axis}2"] = edges[axis] + width
    return points.with_columns(**edges).group_by(pl.all()).len("pairs").sort(points.columns)


def _panels(chart: Any, n_panels: int) -> alt.FacetChart:
    side = 190 if n_panels > 2 else 270
    faceted: alt.FacetChart = chart.properties(width=side, height=side).facet(
        alt.Facet("panel:N", title=None, header=HEADER), columns=3
    )
    return faceted


def _source_pairs(table: pl.DataFrame, keys: list[str], value: pl.Expr) -> pl.DataFrame:
    """A panel for every two sources, with `value` in the first as x and in the second as y."""
    parts = []
    for first, second in combinations(sorted(set(table["source"])), 2):
        in_first = table.filter(source=first).select(*keys, x=value)
        in_second = table.filter(source=second).select(*keys, y=value)
        panel = pl.lit(f"Across: {source_name(first)}; Up: {source_name(second)}")
        parts.append(in_first.join(in_second, on=keys).with_columns(panel=panel))
    return pl.concat(parts).drop_nulls().sort("panel", *keys) if parts else pl.DataFrame()


def similarity_against_comorbidity(results: Results) -> Figure | None:
    pairs, settings = results["comorbidity_pairs"], results.settings["comorbidity"]
    if pairs.is_empty():
        return None
    pairs = pairs.join(results["biomarker_correlations"].drop("r"), on=["disease_a", "disease_b"])
    panel = pl.format("Comorbidity in {}", pl.col("source").replace(SOURCE_WORDS))
    kinds = {"Observed profiles": "r", "Shuffled profiles": "shuffled_r"}
    points = pl.concat(pairs.select(panel=panel, kind=pl.lit(kind), x=r, y="association") for kind, r in kinds.items())
    rows = _binned(points.drop_nulls()).select(
        "panel", "kind", "pairs", x=(pl.col("x") + pl.col("x2")) / 2, y=(pl.col("y") + pl.col("y2")) / 2
    )
    columns = {"panel": "Source", "kind": "Profiles", "x": "Correlation of biomarker profiles"}
    columns |= {"y": "Comorbidity (log odds ratio)", "pairs": "Pairs near there"}
    dots = (
        alt.Chart()
        .mark_point(filled=True, opacity=1, fillOpacity=0.7)
        .encode(
            alt.X("x:Q", title=columns["x"]),
            alt.Y("y:Q", title=columns["y"]),
            alt.Color("kind:N", title=None, scale=alt.Scale(domain=list(kinds), range=[BLUE, ORANGE])),
            alt.Shape("kind:N", title=None, scale=alt.Scale(domain=list(kinds), range=["circle", "cross"])),
            alt.Size("pairs:Q", title=None, scale=alt.Scale(type="log", range=[6, 40]), legend=None),
            tooltip=tooltips(columns),
        )
    )
    chart = alt.layer(dots, rule_at(x=settings["similar"]), rule_at(y=settings["comorbid"]), data=ROWS)
    caption = (
        "Every pair of diseases (Murad and Melamud, Fig. 6A and B), and the same pairs after each disease's profile "
        "is shuffled. A larger point stands for more pairs. Those in the lower right are similar, but not comorbid."
    )
    title = "Similarity against comorbidity"
    return Figure(title, caption, _panels(chart, rows["panel"].n_unique()), {"rows": rows}, columns)


def associations_by_source(results: Results) -> Figure | None:
    points = _source_pairs(results["comorbidity_pairs"], ["disease_a", "disease_b"], pl.col("association"))
    if points.is_empty():
        return None
    rows = _binned(points.select("panel", "x", "y"))
    columns = {
        "panel": "Sources",
        "x": "Across, from",
        "x2": "Across, to",
        "y": "Up, from",
        "y2": "Up, to",
        "pairs": "Pairs",
    }
    cells = (
        alt.Chart(ROWS)
        .mark_rect()
        .encode(
            alt.X("x:Q", title="Comorbidity (log odds ratio)"),
            alt.Y("y:Q", title="Comorbidity (log odds ratio)"),
            alt.Color("pairs:Q", title="Pairs", scale=alt.Scale(type="log", scheme="viridis", reverse=True)),
            x2="x2:Q",
            y2="y2:Q",
            tooltip=tooltips(columns),
        )
    )
    return Figure(
        "Comorbidity, source against source",
        "Every pair of diseases that two sources share (Murad and Melamud, Fig. 6C).",
        _panels(cells, rows["panel"].n_unique()),
        {"rows": rows},
        columns,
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
    axes = alt.X("x:Q", title="Prevalence", **style), alt.Y("y:Q", title="Prevalence", **style)
    columns = {"panel": "Sources", "label": "Disease", "x": "Prevalence across", "y": "Prevalence up"}
    chart = alt.Chart(ROWS).mark_circle(color=BLUE, size=18).encode(*axes, tooltip=tooltips(columns))
    caption = (
        "The share of people, or of stays, with each disease, on log scales (Murad and Melamud, Supplementary Fig. 1)."
    )
    return Figure(
        "Prevalence, source against source",
        caption,
        _panels(chart, points["panel"].n_unique()),
        {"rows": results.labelled(points)},
        columns,
    )


def match_rates(results: Results) -> Figure | None:
    rows = results["match_rate_curves"].with_columns(pl.col("source").replace(SOURCE_WORDS))
    columns = {"source": "Source", "threshold": "Log odds ratio above", "n_pairs": "Pairs"}
    columns |= {"match_rate": "Share in one cluster", "chance_rate": "Share by chance"}
    if rows.is_empty():
        return None
    base = alt.Chart(ROWS, width=270, height=220).encode(
        alt.X("threshold:Q", title="Association threshold (log odds ratio)"),
        alt.Color("source:N", title=None, legend=alt.Legend(columns=2)),
    )
    share: dict[str, Any] = {
        "title": "Pairs above it that are in one cluster",
        "axis": alt.Axis(format="%"),
        "scale": alt.Scale(domain=[0, 1]),
    }
    observed = base.mark_line(strokeWidth=2).encode(alt.Y("match_rate:Q", **share), tooltip=tooltips(columns))
    chance = base.mark_line(strokeDash=[4, 3], strokeWidth=1).encode(alt.Y("chance_rate:Q", **share))
    caption = "Solid lines are the true match rates, and dashed lines are chance (Murad and Melamud, Fig. 6D)."
    return Figure(
        "Do comorbid diseases share a cluster?", caption, observed + chance, {"rows": rows}, columns, is_narrow=True
    )
