"""The figures of the map and its clusters."""

import altair as alt
import polars as pl

from diseasemap_assets.declarations.figures import (
    BLUE,
    OWN_COLOUR,
    ROWS,
    SHAPES,
    Figure,
    cluster_colour,
    diverging,
    typical_limit,
)
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.modelling.cluster_views import map_group

from .figures import mapped_profiles

MOST_IN_PAIRS = 5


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
    percent = (100 * pl.col("stability")).round().cast(int)
    name = pl.concat_str("cluster", pl.format("({}%)", percent), separator=" ", ignore_nulls=True)
    centres = centres.select("x", "y", name=name)
    scale = alt.Scale(zero=False, padding=36)
    bare_axis = alt.Axis(labels=False, ticks=False, grid=False)
    position = [
        alt.X("x:Q", title="UMAP 1 (no unit)", scale=scale, axis=bare_axis),
        alt.Y("y:Q", title="UMAP 2 (no unit)", scale=scale, axis=bare_axis),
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
        f"Each point is a disease, and grey points are in no {map_group(results)} (Murad and Melamud, Fig. 4). "
        f"{summary['verdict']} Distances between {map_group(results)}s mean nothing."
    )
    if len(stability):
        caption += " Brackets give each one's stability, and less stable diseases are paler."
    return Figure("The biomarker map", caption, names + points, {"rows": rows, "centres": centres})


def _clustered_profiles(results: Results) -> pl.DataFrame:
    members = results["biomarker_clusters"].drop_nulls("cluster").select("disease", "cluster")
    return mapped_profiles(results).join(members, on="disease").sort("cluster", "disease", "biomarker")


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
        f"Profiles of {map_group(results)} {{}}",
        "Each disease's profile, with biomarkers ordered by their mean (Murad and Melamud, Fig. 5a).",
        chart,
        {"rows": rows},
        by="cluster",
    )


def cluster_pairs(results: Results) -> Figure | None:
    rows = _clustered_profiles(results).join(results["diseases"].select("disease", "n_people"), on="disease")
    if rows.is_empty():
        return None
    commonest_first = pl.struct(-pl.col("n_people").fill_null(0), "disease")
    place_in_cluster = commonest_first.rank("dense").over("cluster")
    rows = rows.filter(place_in_cluster <= MOST_IN_PAIRS).drop("n_people")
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
        f"One dot for each biomarker, for pairs among the {map_group(results)}'s {MOST_IN_PAIRS} commonest diseases "
        "(Murad and Melamud, Fig. 5b)."
    )
    chart = points.facet(alt.Facet("pair:N", title=None, header=alt.Header(labelLimit=165)), columns=5)
    return Figure(
        f"Pairs within {map_group(results)} {{}}",
        caption,
        chart,
        {"rows": pairs.sort("cluster", "pair", "biomarker")},
        by="cluster",
    )
