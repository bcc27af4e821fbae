"""The figures that compare other analyses with the main one, in either atlas."""

import altair as alt
import polars as pl

from .figure import BLUE, GREY, ROWS, Figure
from .results import Results

ANALYSES = {"prior_disease": "No prior disease in cluster", "tertiles": "Tertiles", "first_term": "First distance term"}


def analysis_name(column: str = "analysis") -> pl.Expr:
    return pl.col(column).replace(ANALYSES).str.replace(r"^landmark_(.*)", "${1}-year landmark")


def sensitivity(results: Results, atlas: str) -> Figure | None:
    main = (
        results["risk_factor_clusters"]
        if atlas == "risk_factors"
        else results["biomarker_clusters"].with_columns(sex=pl.lit(None, pl.String))
    )
    others = (
        results["sensitivity_clusters"]
        .filter(atlas=atlas)
        .join(main, on=["disease", "sex"], suffix="_main", nulls_equal=True)
    )
    rows = (
        others.drop_nulls(["cluster", "cluster_main"])
        .group_by("cluster", "cluster_main", analysis=analysis_name())
        .len("fits")
    )
    if rows.is_empty():
        return None
    # Each other cluster sits by the main cluster that most of it came from, so agreement shows as a diagonal.
    home = pl.col("cluster_main").sort_by("fits", "cluster_main").last().over("analysis", "cluster")
    rows = rows.with_columns(cluster=(home * 10_000 + pl.col("cluster")).rank("dense").over("analysis")).sort(
        rows.columns
    )
    axis = alt.Axis(labelAngle=0, labelOverlap=True)
    chart = (
        alt.Chart(ROWS, width=240, height=240)
        .mark_circle(color=BLUE, opacity=0.85)
        .encode(
            alt.X("cluster_main:O", title="Main cluster", axis=axis),
            alt.Y("cluster:O", title="Cluster in this analysis", axis=axis),
            alt.Size("fits:Q", title="Fits"),
            tooltip=["fits:Q"],
        )
        .facet(alt.Facet("analysis:N", title=None), columns=3)
    )
    caption = "Where the fits of each main cluster go in each other analysis. A diagonal means that the clusters hold."
    return Figure("Clusters under other analyses", caption, chart, {"rows": rows})


def estimate_shifts(results: Results, atlas: str) -> Figure | None:
    rows = (
        results["sensitivity_estimates"].filter(pl.col("analysis") != "tertiles", atlas=atlas).drop_nulls("main_log_hr")
    )
    if rows.is_empty():
        return None
    x, y = (
        alt.X("main_log_hr:Q", title="Main log hazard ratio"),
        alt.Y("log_hr:Q", title="Log hazard ratio in this analysis"),
    )
    points = (
        alt.Chart()
        .mark_circle(size=12, color=BLUE, opacity=0.5, cursor="pointer")
        .encode(x, y, tooltip=["disease:N", "term:N"])
    )
    ends = (
        alt.Chart().transform_aggregate(low="min(main_log_hr)", high="max(main_log_hr)").transform_fold(["low", "high"])
    )
    diagonal = (
        ends.transform_calculate(main_log_hr="datum.value", log_hr="datum.value")
        .mark_line(color=GREY, strokeDash=[4, 3])
        .encode(x, y)
    )
    chart = (
        alt.layer(diagonal, points, data=ROWS)
        .properties(width=240, height=240)
        .facet(alt.Facet("analysis:N", title=None), columns=3)
    )
    caption = (
        "Each profile term in the main analysis and in another. After a landmark, a point that falls towards zero "
        "suggests reverse causation."
    )
    return Figure(
        "Estimates under other analyses",
        caption,
        chart,
        {"rows": rows.select("disease", "term", "log_hr", "main_log_hr", analysis=analysis_name())},
    )
