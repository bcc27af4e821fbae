"""The figures of the biomarker profiles. Each function gives None if its step has no results."""

import altair as alt
import numpy as np
import polars as pl

from diseasemap_assets.declarations.figures import (
    BLUE,
    GREY,
    ROWS,
    TALLEST_PLOT,
    Figure,
    ratio_axis,
    rule_at,
    tooltips,
)
from diseasemap_assets.declarations.results import Results, once
from diseasemap_assets.modelling.exposure_figures import (
    LOWERED,
    RAISED,
    across_chapters,
    by_direction,
    direction,
    directions_chart,
    with_chapters,
)

from .profiles import contrasts, mapped_profiles, per_sd

MOST_BARS = 66


@once
def _ratios(results: Results) -> pl.DataFrame:
    rows = results["biomarker_profiles"].select("disease", "biomarker", direction(), hr=pl.col("log_hr").exp())
    return with_chapters(results, rows)


def concordance(results: Results) -> Figure | None:
    rows = results.labelled(results["biomarker_models"].drop_nulls(["c_index", "confounders_c_index"]))
    if rows.is_empty():
        return None
    columns = {"label": "Disease", "n_cases": "Cases"}
    columns |= {"confounders_c_index": "C-index of the confounders alone", "c_index": "C-index with biomarkers"}
    ends = np.array(rows["c_index", "confounders_c_index"])
    limits = [np.floor(min(ends.min(), 0.5) * 20) / 20, np.ceil(ends.max() * 20) / 20]
    x = alt.X("confounders_c_index:Q", title=columns["confounders_c_index"], scale=alt.Scale(domain=limits))
    y = alt.Y("c_index:Q", title=columns["c_index"], scale=alt.Scale(domain=limits))
    points = alt.Chart(ROWS, width=270, height=270).mark_circle(size=30, color=BLUE)
    diagonal = alt.Chart(alt.NamedData("ends")).mark_line(color=GREY, strokeDash=[4, 3]).encode(x, y)
    return Figure(
        "What the biomarkers add",
        "Harrell's C in the test set, for each disease. Above the line, biomarkers improve prediction. The test set "
        "also weights the ridge models, which flatters them a little.",
        diagonal + points.encode(x, y, tooltip=tooltips(columns)),
        {"rows": rows, "ends": pl.DataFrame({"c_index": limits, "confounders_c_index": limits})},
        columns,
        is_narrow=True,
    )


def biomarker_by_chapter(results: Results) -> Figure | None:
    if (rows := _ratios(results)).is_empty():
        return None
    columns = {"label": "Disease", "chapter": "Chapter", "hr": "Hazard ratio per SD"}
    caption = (
        "One dot for each disease, with each chapter's extremes named (Murad and Melamud, Fig. 1). The ratios are "
        "shrunk, and adjusted for the other biomarkers."
    )
    names = {name: results.naming.title(name) for name in rows["biomarker"].unique()}
    return Figure(
        "{} across diseases",
        caption,
        across_chapters(columns, has_tests=False),
        {"rows": rows},
        columns,
        by="biomarker",
        names=names,
        details={name: f"Hazard ratios are {per_sd(results)[name]}." for name in names},
    )


def directions(results: Results) -> Figure | None:
    shown = mapped_profiles(results)["biomarker"].implode()
    table = results["biomarker_directions"].filter(pl.col("biomarker").is_in(shown))
    if table.is_empty():
        return None
    rows = results.titled(table.sort("total_log_hr", descending=True, maintain_order=True), "biomarker")
    caption = (
        f"Diseases with a log hazard ratio beyond ±{results.settings['map']['min_effect']:g} per SD (Murad and "
        "Melamud, Fig. 2). This is not a significance test."
    )
    columns = {"term": "Biomarker", "n_raised": RAISED, "n_lowered": LOWERED}
    title = "How many diseases each biomarker marks"
    return Figure(title, caption, directions_chart(rows, "Diseases"), {"rows": rows}, columns)


def biomarker_profile(results: Results) -> Figure:
    rows = _ratios(results).select("disease", "direction", "hr", exposure="biomarker")
    rows = rows.with_columns(term=pl.col("exposure").replace(contrasts(results))).sort("disease", -pl.col("hr"))
    columns = {"term": "Biomarker", "hr": "Hazard ratio"}
    n_biomarkers = max(rows["exposure"].n_unique(), 1)
    bars = (
        alt.Chart()
        .transform_calculate(strength="abs(log(datum.hr))")
        .transform_window(rank="row_number()", sort=[alt.SortField("strength", "descending")])
        .transform_filter(alt.datum.rank <= MOST_BARS)
        .mark_bar()
        .encode(
            ratio_axis("hr", "Hazard ratio, log scale"),
            alt.Y(
                "term:N",
                title=None,
                sort=alt.EncodingSortField("hr", "min", "descending"),
                axis=alt.Axis(labelFontSize=9, labelLimit=310, ticks=False),
            ),
            by_direction(has_tests=False),
            x2=alt.datum(1),
            tooltip=tooltips(columns),
        )
    )
    step = min(11.5, TALLEST_PLOT / min(n_biomarkers, MOST_BARS))
    caption = "The weighted mean of the ridge models. The ratios are shrunk, so they have no intervals."
    if n_biomarkers > MOST_BARS:
        caption += f" The strongest {MOST_BARS} are drawn."
    chart = alt.layer(rule_at(x=1), bars, data=ROWS, width=350, height=alt.Step(step))
    return Figure("Biomarkers: {}", caption, chart, {"rows": rows}, columns, by="disease", names=results.labels)
