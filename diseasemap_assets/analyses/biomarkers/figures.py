"""The figures of the biomarker profiles. Each function gives None if its step has no results."""

import altair as alt
import numpy as np
import polars as pl

from diseasemap_assets.declarations.figures import BLUE, GREY, RED, ROWS, Figure, in_order, rule_at
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.outcomes.vocabularies.icd10 import CHAPTER_TITLES

DIRECTION = alt.Color(
    "direction:N",
    title=None,
    scale=alt.Scale(domain=["Raised risk", "Lowered risk"], range=[RED, BLUE]),
    legend=alt.Legend(orient="top"),
)
HAZARD_RATIO = "Hazard ratio per SD"


MOST_BIOMARKERS, MOST_VOLCANO_POINTS = 80, 60_000


def mapped_profiles(results: Results) -> pl.DataFrame:
    """The log hazard ratios behind the map. Of a scan's thousands, those that vary most between diseases."""
    is_of_scan = results.settings["map"]["profiles"] == "scan"
    table = results["exposure_scan"].rename({"exposure": "biomarker"}) if is_of_scan else results["biomarker_profiles"]
    spreads = table.group_by("biomarker").agg(pl.std("log_hr")).sort("log_hr", "biomarker", descending=True)
    shown = set(spreads["biomarker"][:MOST_BIOMARKERS]) & set(results["biomarker_directions"]["biomarker"])
    return table.filter(pl.col("biomarker").is_in(shown)).select("disease", "biomarker", "log_hr")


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
    rank = pl.col("hr").rank("ordinal").over("biomarker", "chapter")
    is_highest = rank == pl.len().over("biomarker", "chapter")
    is_lowest = rank == 1
    rows = rows.with_columns(side=is_highest.cast(int) - is_lowest.cast(int))
    if (rows["side"] != 0).any():
        highest = base.transform_filter("datum.side > 0").mark_text(align="left", dx=7, fontSize=10, limit=60)
        lowest = base.transform_filter("datum.side < 0").mark_text(align="right", dx=-7, fontSize=10, limit=60)
        layers += [highest.encode(text="disease:N"), lowest.encode(text="disease:N")]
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
    shown = mapped_profiles(results)["biomarker"].implode()
    table = results["biomarker_directions"].filter(pl.col("biomarker").is_in(shown))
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


def biomarker_profile(results: Results) -> Figure:
    bars = (
        alt.Chart()
        .mark_bar()
        .encode(
            alt.X("hr:Q", title=HAZARD_RATIO, scale=alt.Scale(zero=False)),
            alt.Y(
                "biomarker:N",
                title=None,
                sort=alt.EncodingSortField("hr", "min", "descending"),
                axis=alt.Axis(labelFontSize=10),
            ),
            DIRECTION,
            x2=alt.datum(1),
            tooltip=["biomarker:N", "hr:Q"],
        )
    )
    chart = alt.layer(rule_at(x=1), bars, data=ROWS, width=280, height=alt.Step(12))
    return Figure(
        "Biomarkers: {}",
        "The weighted mean of the ridge models. The ratios are shrunk, so they have no intervals.",
        chart,
        {"rows": with_direction(results["biomarker_profiles"])},
        by="disease",
    )


def volcano(results: Results) -> Figure:
    scan = results["exposure_scan"]
    most_points = MOST_VOLCANO_POINTS // max(scan["disease"].n_unique(), 1)
    n_exposures = pl.len().over("disease")
    rank = pl.col("p").rank("ordinal").over("disease")
    is_among_smallest = rank <= most_points // 2
    survives_thinning = rank % (2 * n_exposures // most_points + 1) == 0
    is_shown = (n_exposures <= most_points) | is_among_smallest | survives_thinning
    result = pl.when(pl.col("q") < 0.05).then(pl.lit("q below 0.05")).otherwise(pl.lit("Not significant"))
    rows = scan.filter(is_shown).select(
        "disease",
        "exposure",
        pl.col("log_hr").round(3),
        height=-pl.col("p").clip(1e-300).log10().round(1),
        result=result,
    )
    points = (
        alt.Chart()
        .mark_circle(size=24)
        .encode(
            alt.X("log_hr:Q", title="Log hazard ratio per SD, or for 1 against 0"),
            alt.Y("height:Q", title="-log10 p"),
            alt.Color(
                "result:N",
                title=None,
                scale=alt.Scale(domain=["q below 0.05", "Not significant"], range=[RED, GREY]),
                legend=alt.Legend(orient="top"),
            ),
            tooltip=["exposure:N", "log_hr:Q", "height:Q"],
        )
    )
    caption = "One dot for each exposure."
    if len(rows) < len(scan):
        caption += " The smallest p-values are all shown, and the rest are thinned."
    return Figure(
        "Exposure scan: {}",
        caption,
        alt.layer(rule_at(x=0), points, data=ROWS, width=400, height=260),
        {"rows": rows},
        by="disease",
    )
