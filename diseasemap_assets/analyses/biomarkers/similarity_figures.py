"""The figures of how alike the profiles are."""

from typing import Any

import altair as alt
import numpy as np
import polars as pl
from scipy.cluster.hierarchy import leaves_list, linkage

from diseasemap_assets.declarations.figures import BLUE, INK, RED, ROWS, Figure, diverging, in_order
from diseasemap_assets.declarations.results import Results

MOST_LABELS, MOST_CELLS, WEAKEST_EDGE = 75, 320, 0.1


def _similar_order(results: Results) -> pl.DataFrame:
    """The commonest diseases, with those that correlate side by side."""
    pairs = results["biomarker_correlations"]
    common = (
        results["diseases"]
        .filter(pl.col("disease").is_in(pairs["disease_a"].implode()))
        .sort("n_people", "disease", descending=True, nulls_last=True)
    )
    names = common.head(MOST_CELLS)["disease"].sort()
    among = pairs.filter(
        pl.col("disease_a") < pl.col("disease_b"),
        pl.col("disease_a").is_in(names.implode()),
        pl.col("disease_b").is_in(names.implode()),
    )
    tree = linkage(1 - among["r"].to_numpy(), "average")
    return names.gather(leaves_list(tree)).to_frame().with_row_index("place")


def correlations(results: Results) -> Figure | None:
    if results["biomarker_correlations"].is_empty():
        return None
    order = _similar_order(results)
    place = {
        end: pl.col(f"disease_{end}").replace_strict(order["disease"], order["place"], default=None) for end in "ab"
    }
    rows = results["biomarker_correlations"].select(pl.col("r").round(2), **place).drop_nulls()
    rows = pl.concat([rows, order.select(r=1.0, a="place", b="place")])
    step = min(24, max(2, 780 // len(order)))
    axis = alt.Axis(labels=len(order) <= MOST_LABELS, ticks=False, domain=False, labelFontSize=9)
    names = alt.LookupData(alt.NamedData("order"), "place", ["disease"])
    chart = (
        alt.Chart(ROWS, width=step * len(order), height=step * len(order))
        .transform_lookup("b", from_=names, as_=["other"])
        .transform_lookup("a", from_=names, as_=["disease"])
        .mark_rect(cursor="pointer")
        .encode(
            in_order(alt.X, "other", "b", axis=axis),
            in_order(alt.Y, "disease", "a", axis=axis),
            diverging("r", "Pearson correlation", 1),
            tooltip=["disease:N", "other:N", "r:Q"],
        )
    )
    caption = (
        f"Correlations between the profiles of {len(order)} diseases, ordered by average-linkage clustering (Murad "
        "and Melamud, Fig. 3a)."
    )
    return Figure("Similarity of biomarker profiles", caption, chart, {"rows": rows, "order": order})


def correlation_nulls(results: Results) -> Figure | None:
    rows = results["correlation_nulls"].with_columns(pl.col("profiles").str.replace_all("_", " "))
    if rows.is_empty():
        return None
    chart = (
        alt.Chart(ROWS, width=440, height=220)
        .mark_line(strokeWidth=2)
        .encode(
            alt.X("r:Q", title="Correlation"),
            alt.Y("share_at_least:Q", title="Share of pairs at or above it", axis=alt.Axis(format="%")),
            alt.Color("profiles:N", title=None),
            alt.StrokeDash("profiles:N", title=None),
        )
    )
    caption = (
        "Shuffling within a biomarker keeps what all diseases share, so only an excess over that curve is specific "
        "similarity."
    )
    return Figure("Correlations against two nulls", caption, chart, {"rows": rows})


def network(results: Results) -> Figure | None:
    if results["network_penalties"].is_empty() or results["biomarker_correlations"].is_empty():
        return None
    turn = pl.col("place") / pl.len()
    is_left = (turn > 0.25) & (turn < 0.75)
    nodes = results.labelled(_similar_order(results)).with_columns(
        x=(2 * np.pi * turn).cos(), y=-(2 * np.pi * turn).sin(), angle=360 * turn + 180 * is_left, is_left=is_left
    )
    edges = results["biomarker_network"].filter(pl.col("partial_r").abs() > WEAKEST_EDGE)
    edges = edges.join(nodes.select("x", "y", disease_a="disease"), on="disease_a")
    edges = edges.join(nodes.select(x2="x", y2="y", disease_b="disease"), on="disease_b")
    sign = pl.when(pl.col("partial_r") > 0).then(pl.lit("Positive")).otherwise(pl.lit("Negative"))
    edges = edges.with_columns(sign=sign, strength=pl.col("partial_r").abs()).sort("disease_a", "disease_b")
    size = min(max(300, 8 * len(nodes)), 780)
    scale = alt.Scale(domain=[-1, 1])
    position = alt.X("x:Q", scale=scale, axis=None), alt.Y("y:Q", scale=scale, axis=None)
    lines = (
        alt.Chart(ROWS, width=size, height=size)
        .mark_rule(opacity=0.6)
        .encode(
            *position,
            alt.Color(
                "sign:N",
                title="Partial correlation",
                scale=alt.Scale(domain=["Positive", "Negative"], range=[RED, BLUE]),
                legend=alt.Legend(offset=70),
            ),
            alt.StrokeWidth("strength:Q", title="Size", scale=alt.Scale(range=[0.3, 4]), legend=alt.Legend(offset=70)),
            x2="x2:Q",
            y2="y2:Q",
            tooltip=["disease_a:N", "disease_b:N", "partial_r:Q", "stability:Q"],
        )
    )
    base = alt.Chart(alt.NamedData("nodes")).encode(*position, tooltip=["label:N", "disease:N"])
    outward: dict[str, Any] = {
        "align": alt.expr("datum.is_left ? 'right' : 'left'"),
        "dx": alt.expr("datum.is_left ? -6 : 6"),
    }
    names = base.mark_text(fontSize=min(11, 3 * size / len(nodes)), limit=110, cursor="pointer", **outward).encode(
        alt.Angle("angle:Q", scale=None), text="disease:N"
    )
    caption = (
        f"Partial correlations beyond ±{WEAKEST_EDGE} from the cross-validated graphical lasso (Murad and Melamud, "
        "Fig. 3b). It is descriptive only."
    )
    return Figure(
        "Partial-correlation network",
        caption,
        lines + base.mark_circle(color=INK, size=14) + names,
        {"rows": edges, "nodes": nodes},
    )
