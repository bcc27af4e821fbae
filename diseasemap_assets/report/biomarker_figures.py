"""The figures of the biomarker atlas. Each function gives None if its stage has no results."""

from typing import Any

import altair as alt
import numpy as np
import polars as pl
from scipy.cluster.hierarchy import leaves_list, linkage

from ..outcomes.vocabularies.icd10 import CHAPTER_TITLES
from .figure import (
    BLUE,
    GREY,
    INK,
    OWN_COLOUR,
    RED,
    ROWS,
    SHAPES,
    Figure,
    cluster_colour,
    diverging,
    in_order,
    rule_at,
    typical_limit,
)
from .results import Results

MOST_LABELS, MOST_CELLS, MOST_IN_PAIRS, WEAKEST_EDGE = 75, 320, 5, 0.1
DIRECTION = alt.Color(
    "direction:N",
    title=None,
    scale=alt.Scale(domain=["Raised risk", "Lowered risk"], range=[RED, BLUE]),
    legend=alt.Legend(orient="top"),
)
HAZARD_RATIO = "Hazard ratio per SD"


def with_direction(frame: pl.DataFrame) -> pl.DataFrame:
    direction = pl.when(pl.col("log_hr") > 0).then(pl.lit("Raised risk")).otherwise(pl.lit("Lowered risk"))
    return frame.with_columns(direction=direction, hr=pl.col("log_hr").exp()).drop("log_hr")


def concordance(results: Results) -> Figure | None:
    rows = results.labelled(results["biomarker_models"].drop_nulls(["c_index", "confounders_c_index"]))
    if rows.is_empty():
        return None
    ends = np.array(rows["c_index", "confounders_c_index"])
    limits = [np.floor(min(ends.min(), 0.5) * 20) / 20, np.ceil(ends.max() * 20) / 20]
    x = alt.X("confounders_c_index:Q", title="C-index of the confounders alone", scale=alt.Scale(domain=limits))
    y = alt.Y("c_index:Q", title="C-index with biomarkers", scale=alt.Scale(domain=limits))
    points = (
        alt.Chart(ROWS, width=340, height=340)
        .mark_circle(size=45, color=BLUE, cursor="pointer")
        .encode(x, y, tooltip=["label:N", "c_index:Q", "confounders_c_index:Q", "disease:N"])
    )
    diagonal = alt.Chart(alt.NamedData("ends")).mark_line(color=GREY, strokeDash=[4, 3]).encode(x, y)
    data = {"rows": rows, "ends": pl.DataFrame({"c_index": limits, "confounders_c_index": limits})}
    return Figure(
        "What the biomarkers add",
        "Harrell's C in the test set, for each disease. Above the line, biomarkers improve prediction.",
        diagonal + points,
        data,
    )


def biomarker_by_chapter(results: Results) -> Figure | None:
    rows = results["biomarker_profiles"].join(results["diseases"].select("disease", "chapter"), on="disease")
    if rows.is_empty():
        return None
    rows = with_direction(rows).select(
        "biomarker",
        "disease",
        "hr",
        "direction",
        place=pl.col("chapter").rank("dense"),
        chapter=pl.col("chapter").replace(CHAPTER_TITLES),
    )
    base = alt.Chart().encode(
        alt.X("hr:Q", title=HAZARD_RATIO, scale=alt.Scale(zero=False, padding=50)), in_order(alt.Y, "chapter", "place")
    )
    layers = [
        rule_at(x=1),
        base.mark_circle(size=50, cursor="pointer").encode(DIRECTION, tooltip=["disease:N", "hr:Q"]),
    ]
    rank, n = pl.col("hr").rank("ordinal").over("biomarker", "chapter"), pl.len().over("biomarker", "chapter")
    rows = rows.with_columns(side=((rank == n).cast(int) - (rank == 1).cast(int)))
    for dx in (7, -7) if (rows["side"] != 0).any() else ():
        named = base.transform_filter(f"datum.side * {dx} > 0")
        layers.append(
            named.mark_text(align="left" if dx > 0 else "right", dx=dx, fontSize=10, limit=60).encode(text="disease:N")
        )
    caption = (
        "One dot for each disease, by ICD-10 chapter, with each chapter's extremes named (Murad and Melamud, Fig. 1)."
    )
    return Figure(
        "{} across diseases",
        caption,
        alt.layer(*layers, data=ROWS, width=640, height=alt.Step(22)),
        {"rows": rows.sort("biomarker", "disease")},
        by="biomarker",
    )


def directions(results: Results) -> Figure | None:
    table = results["biomarker_directions"].filter(
        pl.col("biomarker").is_in(results.mapped_profiles["biomarker"].implode())
    )
    if table.is_empty():
        return None
    counts = {"Raised risk": pl.col("n_raised"), "Lowered risk": -pl.col("n_lowered")}
    rows = pl.concat(
        table.select("biomarker", "total_log_hr", direction=pl.lit(name), diseases=n) for name, n in counts.items()
    )
    chart = (
        alt.Chart(ROWS, width=min(max(22 * len(table), 240), 900), height=260)
        .mark_bar()
        .encode(
            in_order(alt.X, "biomarker", "total_log_hr", axis=alt.Axis(labelAngle=-60)),
            alt.Y("diseases:Q", title="Diseases", axis=alt.Axis(labelExpr="abs(datum.value)", tickMinStep=1)),
            DIRECTION,
            tooltip=["biomarker:N", "diseases:Q"],
        )
    )
    caption = (
        f"Diseases with a log hazard ratio beyond ±{results.settings['map']['min_effect']:g} per SD (Murad and "
        "Melamud, Fig. 2). This is not a significance test."
    )
    return Figure("Raised and lowered risk by biomarker", caption, chart, {"rows": rows})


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
    return names.gather(leaves_list(linkage(1 - among["r"].to_numpy(), "average"))).to_frame().with_row_index("place")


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
    edges = edges.join(nodes.select("x", "y", disease_a="disease"), on="disease_a").join(
        nodes.select(x2="x", y2="y", disease_b="disease"), on="disease_b"
    )
    sign = pl.when(pl.col("partial_r") > 0).then(pl.lit("Positive")).otherwise(pl.lit("Negative"))
    edges = edges.with_columns(sign=sign, strength=pl.col("partial_r").abs()).sort("disease_a", "disease_b")
    size, scale = min(max(300, 8 * len(nodes)), 780), alt.Scale(domain=[-1, 1])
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


def disease_map(results: Results) -> Figure | None:
    if not (summary := results.row("map_summary")):
        return None
    stability = results["disease_stability"].filter(atlas="biomarkers").select("disease", "stability")
    shape = (pl.col("cluster") % len(SHAPES)).replace_strict(dict(enumerate(SHAPES)), default="circle")
    rows = (
        results.labelled(results["biomarker_clusters"])
        .join(stability, on="disease", how="left", maintain_order="left")
        .with_columns(cluster_colour(), shape=shape)
    )
    rows = rows.with_columns(opacity=0.45 + 0.5 * pl.col("stability").fill_null(1.0))
    centres = rows.drop_nulls("cluster").group_by("cluster").agg(pl.mean("x"), pl.max("y")).sort("cluster")
    centres = centres.join(results["cluster_stability"].filter(atlas="biomarkers"), on="cluster", how="left")
    centres = centres.select(
        "x",
        "y",
        name=pl.concat_str(
            "cluster",
            pl.format("({}%)", (100 * pl.col("stability")).round().cast(int)),
            separator=" ",
            ignore_nulls=True,
        ),
    )
    position = [
        axis(
            f"{name}:Q",
            title=f"UMAP {i} (no unit)",
            scale=alt.Scale(zero=False, padding=36),
            axis=alt.Axis(labels=False, ticks=False, grid=False),
        )
        for i, (axis, name) in enumerate(((alt.X, "x"), (alt.Y, "y")), 1)
    ]
    points = alt.Chart(ROWS, width=860, height=560).mark_point(
        filled=True, size=70, stroke="white", strokeWidth=0.5, cursor="pointer", aria=True
    )
    points = points.encode(
        *position,
        OWN_COLOUR,
        alt.Shape("shape:N", scale=None),
        alt.Opacity("opacity:Q", scale=None),
        tooltip=["label:N", "cluster:N", "stability:Q", "disease:N"],
    )
    points = points.add_params(alt.selection_interval(name="zoom", bind="scales", zoom="wheel![event.shiftKey]"))
    names = (
        alt.Chart(alt.NamedData("centres"))
        .mark_text(dy=-13, fontSize=11, fontWeight="bold")
        .encode(*position, text="name:N")
    )
    caption = (
        f"Each point is a disease, and grey points are in no {results.map_group} (Murad and Melamud, Fig. 4). "
        f"{summary['verdict']} Distances between {results.map_group}s mean nothing."
    )
    caption += " Brackets give each one's stability, and less stable diseases are paler." * bool(len(stability))
    return Figure("The biomarker map", caption, names + points, {"rows": rows, "centres": centres})


def _clustered_profiles(results: Results) -> pl.DataFrame:
    members = results["biomarker_clusters"].drop_nulls("cluster").select("disease", "cluster")
    return results.mapped_profiles.join(members, on="disease").sort("cluster", "disease", "biomarker")


def cluster_profiles(results: Results) -> Figure | None:
    rows = results.labelled(_clustered_profiles(results))
    if rows.is_empty():
        return None
    chart = (
        alt.Chart(ROWS, width=min(18 * rows["biomarker"].n_unique(), 680), height=alt.Step(16))
        .mark_rect(stroke="white", cursor="pointer")
        .encode(
            alt.X(
                "biomarker:N",
                title=None,
                sort=alt.EncodingSortField("log_hr", "mean"),
                axis=alt.Axis(labelAngle=-60, labelFontSize=10),
            ),
            alt.Y("label:N", title=None, axis=alt.Axis(labelLimit=270)),
            diverging("log_hr", "Log hazard ratio per SD", typical_limit(rows["log_hr"])),
            tooltip=["disease:N", "biomarker:N", "log_hr:Q"],
        )
    )
    return Figure(
        f"Profiles of {results.map_group} {{}}",
        "Each disease's profile, with biomarkers ordered by their mean (Murad and Melamud, Fig. 5a).",
        chart,
        {"rows": rows},
        by="cluster",
    )


def cluster_pairs(results: Results) -> Figure | None:
    rows = _clustered_profiles(results).join(results["diseases"].select("disease", "n_people"), on="disease")
    if rows.is_empty():
        return None
    rows = rows.filter(
        pl.struct(-pl.col("n_people").fill_null(0), "disease").rank("dense").over("cluster") <= MOST_IN_PAIRS
    ).drop("n_people")
    pairs = rows.join(rows, on=["cluster", "biomarker"]).filter(pl.col("disease") < pl.col("disease_right"))
    pairs = pairs.select(
        "cluster",
        "biomarker",
        x="log_hr",
        y="log_hr_right",
        pair=pl.format("{} (x) and {} (y)", "disease", "disease_right"),
    )
    axes = [
        axis(f"{name}:Q", title="Log HR per SD", axis=alt.Axis(tickCount=3))
        for axis, name in ((alt.X, "x"), (alt.Y, "y"))
    ]
    points = (
        alt.Chart(ROWS, width=150, height=150).mark_circle(size=22, color=BLUE).encode(*axes, tooltip=["biomarker:N"])
    )
    caption = (
        f"One dot for each biomarker, for pairs among the {results.map_group}'s {MOST_IN_PAIRS} commonest diseases "
        "(Murad and Melamud, Fig. 5b)."
    )
    chart = points.facet(alt.Facet("pair:N", title=None, header=alt.Header(labelLimit=165)), columns=5)
    return Figure(
        f"Pairs within {results.map_group} {{}}",
        caption,
        chart,
        {"rows": pairs.sort("cluster", "pair", "biomarker")},
        by="cluster",
    )
