"""How any clustering is shown: its members, its stability, and how it fares under other analyses."""

import altair as alt
import polars as pl

from diseasemap_assets.declarations.figures import BLUE, GREY, ROWS, Figure
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.declarations.text import Link, TextTable, as_text, p_value, table_of

from .fits import FitKey

STABLE_FROM = 0.75
ANALYSIS_NAMES = {
    "prior_disease": "No prior disease in cluster",
    "tertiles": "Tertiles",
    "first_term": "First distance term",
}


def analysis_name(column: str = "analysis") -> pl.Expr:
    return pl.col(column).replace(ANALYSIS_NAMES).str.replace(r"^landmark_(.*)", "${1}-year landmark")


def sensitivity_figure(results: Results, atlas: str, clusters: str) -> Figure | None:
    main = results[clusters]
    if "sex" not in main.columns:
        main = main.with_columns(sex=pl.lit(None, pl.String))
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
    by_home_then_own = home * 10_000 + pl.col("cluster")
    rows = rows.with_columns(cluster=by_home_then_own.rank("dense").over("analysis")).sort(rows.columns)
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
    x = alt.X("main_log_hr:Q", title="Main log hazard ratio")
    y = alt.Y("log_hr:Q", title="Log hazard ratio in this analysis")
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


def sensitivity_table(results: Results, atlas: str) -> TextTable:
    return table_of(
        results,
        "Sensitivity analyses",
        results["sensitivity"].filter(atlas=atlas).with_columns(analysis_name()),
        analysis="Analysis",
        n_fits="Fits",
        p_ab="Pairs kept (p_AB)",
        ari="Adjusted Rand index",
        n_without_mate="Fits that keep no mate",
        estimate_r="Correlation of estimates",
        mean_shift="Mean change in log HR",
    )


def members_table(results: Results, atlas: str, clusters: str, group: str = "cluster") -> TextTable:
    stability = dict(results["cluster_stability"].filter(atlas=atlas).select("cluster", "stability").iter_rows())
    members = results[clusters].group_by("cluster").agg(pl.col("disease").unique().sort())
    rows = [
        [as_text(cluster) or "none", as_text(stability.get(cluster)), [Link(name, name) for name in names]]
        for cluster, names in members.sort("cluster", nulls_last=True).iter_rows()
    ]
    note = ""
    for effect in results["case_count_effect"].filter(atlas=atlas).to_dicts():
        note = (
            f"{group.title()}s explain {effect['r2']:.0%} of the variance in log case count, against "
            f"{effect['chance_r2']:.0%} by chance ({p_value(effect['p'])})."
        )
    return TextTable(f"The {group}s", [group.title(), "Stability", "Diseases"], rows, note)


def how_many_are_stable(results: Results, atlas: str) -> str:
    """The end of a sentence that counts clusters."""
    overlaps = results["cluster_stability"].filter(atlas=atlas)["stability"]
    if len(overlaps) < 2:
        return ""
    n_stable = (overlaps >= STABLE_FROM).sum()
    return f", {n_stable} of them stable when people are resampled (overlap of {STABLE_FROM:.0%} or more)"


def memberships(results: Results, atlas: str, clusters: str, group: str = "cluster") -> dict[FitKey, str]:
    """A sentence for each fit that is in a cluster."""
    overlaps = results["disease_stability"].filter(atlas=atlas).select("disease", "sex", "stability")
    stability = {FitKey(disease, sex): overlap for disease, sex, overlap in overlaps.iter_rows()}
    sentences = {}
    for row in results[clusters].drop_nulls("cluster").to_dicts():
        key = FitKey(row["disease"], row.get("sex"))
        sureness = "" if stability.get(key) is None else f" (stability {stability[key]:.2f})"
        sentences[key] = f" It is in {group} {row['cluster']}{sureness}."
    return sentences


def map_group(results: Results) -> str:
    """What the groups of the biomarker map are called."""
    return "cluster" if results.row("map_summary").get("is_better_than_null", True) else "region"
