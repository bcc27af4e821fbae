"""What the figures of any clustering share: the clusters' labels, and how they fare under other analyses."""

from collections.abc import Mapping, Sequence

import altair as alt
import polars as pl

from diseasemap_assets.declarations.drawing import LINE_HEIGHT, Drawing, spread
from diseasemap_assets.declarations.figures import BLUE, GREY, MUTED, ROWS, Figure, cluster_colour, tooltips
from diseasemap_assets.declarations.results import SEX_WORDS, Results

from .cluster_names import Cluster

DOTS_ACROSS = 60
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
    columns = {"analysis": "Analysis", "cluster_main": "Main cluster", "cluster": "Cluster there", "fits": "Fits"}
    axis = alt.Axis(labelAngle=0, labelOverlap=True, labelSeparation=4, ticks=False)
    largest_dot = (min(1.6 * 170 / rows["cluster_main"].n_unique(), 16)) ** 2
    chart = (
        alt.Chart(ROWS, width=170, height=170)
        .mark_circle(color=BLUE)
        .encode(
            alt.X("cluster_main:O", title="Main cluster", axis=axis),
            alt.Y("cluster:O", title="Cluster in this analysis", axis=axis),
            alt.Size(
                "fits:Q",
                title="Fits",
                scale=alt.Scale(range=[4, largest_dot], zero=False),
                legend=alt.Legend(tickCount=3),
            ),
            tooltip=tooltips(columns),
        )
        .facet(alt.Facet("analysis:N", title=None), columns=3)
    )
    caption = "Where the fits of each main cluster go in each other analysis. A diagonal means that the clusters hold."
    return Figure(
        "Clusters under other analyses",
        caption,
        chart,
        {"rows": rows},
        columns,
        is_narrow=rows["analysis"].n_unique() == 1,
    )


def estimate_shifts(results: Results, atlas: str) -> Figure | None:
    rows = (
        results["sensitivity_estimates"].filter(pl.col("analysis") != "tertiles", atlas=atlas).drop_nulls("main_log_hr")
    )
    if rows.is_empty():
        return None
    rows = results.titled(results.labelled(rows), "term").with_columns(
        analysis_name(), pl.col("sex").replace(SEX_WORDS)
    )
    # Of the dots that would lie on one spot, one is drawn.
    spots = [
        (pl.col(name) / (pl.col(name).max() - pl.col(name).min()) * DOTS_ACROSS).round()
        for name in ("log_hr", "main_log_hr")
    ]
    dots = rows.filter(pl.struct("analysis", *spots).is_first_distinct())
    columns = {"analysis": "Analysis", "label": "Disease", "sex": "Sex", "term": "Term"}
    columns |= {"main_log_hr": "Main log HR", "log_hr": "Log HR there"}
    x = alt.X("main_log_hr:Q", title="Main log hazard ratio")
    y = alt.Y("log_hr:Q", title="Log hazard ratio in this analysis")
    points = alt.Chart().mark_circle(size=12, color=BLUE).encode(x, y, tooltip=tooltips(columns))
    ends = (
        alt.Chart().transform_aggregate(low="min(main_log_hr)", high="max(main_log_hr)").transform_fold(["low", "high"])
    )
    diagonal = (
        ends.transform_calculate(main_log_hr="datum.value", log_hr="datum.value")
        .mark_line(color=GREY, strokeDash=[4, 3])
        .encode(x, y)
    )
    chart = (
        alt.layer(diagonal, points, data=alt.NamedData("dots"))
        .properties(width=170, height=170)
        .facet(alt.Facet("analysis:N", title=None), columns=3)
    )
    caption = (
        "Each profile term in the main analysis and in another. After a landmark, a point that falls towards zero "
        "suggests reverse causation."
    )
    kept = ["disease", "exposure", *columns]
    return Figure(
        "Estimates under other analyses",
        caption,
        chart,
        {"rows": rows[kept], "dots": dots[kept]},
        columns,
        is_narrow=rows["analysis"].n_unique() == 1,
    )


def examples(results: Results, cluster: Cluster) -> str:
    """Its size, and its commonest disease."""
    first, *others = cluster.diseases
    return f"{len(cluster.diseases)} diseases, such as {results.labels[first]}" if others else results.labels[first]


def label_bands(
    drawing: Drawing,
    results: Results,
    clusters: Mapping[int, Cluster],
    in_order: Sequence[int | None],
    x: float,
    step: float,
    limit: int,
) -> None:
    """Brackets and names the clusters beside a column of rows, `step` apart. `in_order` has each row's cluster."""
    rows = pl.DataFrame({"cluster": in_order}, {"cluster": pl.Int64}).with_row_index("row").drop_nulls()
    bands = rows.group_by("cluster", maintain_order=True).agg(top=pl.min("row") * step, end=(pl.max("row") + 1) * step)
    if bands.is_empty():
        return
    height = len(in_order) * step
    n_lines = 2 if len(bands) * (2 * LINE_HEIGHT - 1) <= max(height, 200) else 1
    gap = n_lines * (LINE_HEIGHT - 1) + n_lines - 1
    middles = ((bands["top"] + bands["end"]) / 2).to_list()
    for (number, top, end), middle, y in zip(
        bands.iter_rows(), middles, spread(middles, gap, gap / 2, height - gap / 2)
    ):
        cluster, colour = clusters[number], cluster_colour(number)
        link = {"cluster_page": cluster.page, "tip": f"{cluster.label}. {examples(results, cluster)}"}
        drawing.box(x, top + 0.4, x + 5, end - 0.4, colour, **link)
        drawing.line(x + 5, middle, x + 22, y, colour)
        if n_lines == 1:
            drawing.text(x + 25, y, f"{cluster.label} ({len(cluster.diseases)})", limit=limit, **link)
        else:
            drawing.text(x + 25, y - 5, cluster.label, weight="bold", limit=limit, **link)
            drawing.text(x + 25, y + 6, examples(results, cluster), colour=MUTED, size=9, limit=limit, **link)
