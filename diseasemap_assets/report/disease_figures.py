"""The figures of one disease's view. Each is a family with a member for every disease that has its results."""

from typing import Any

import altair as alt
import polars as pl

from .biomarker_figures import DIRECTION, HAZARD_RATIO, with_direction
from .figure import GREY, RED, ROWS, SEX_SCALE, Figure, in_order, rule_at
from .results import SEX_WORDS, Results

SEX = alt.Color("sex:N", title=None, scale=SEX_SCALE, legend=alt.Legend(orient="top"))
SEX_SHAPE = alt.Shape("sex:N", title=None, scale=alt.Scale(domain=["women", "men"], range=["circle", "square"]))
MOST_VOLCANO_POINTS = 60_000


def hazard_ratios(results: Results) -> Figure:
    estimates = results["risk_factor_estimates"].join(
        results["risk_factor_terms"].drop("sex"), on="term", maintain_order="left"
    )
    unit = pl.coalesce(
        pl.format("per {}", pl.col("sd").round_sig_figs(2)),
        pl.format("vs {}", "baseline"),
        pl.when(term="entry_age").then(pl.lit("per year")),
        pl.lit("yes vs no"),
    )
    ends = {
        name: (pl.col("log_hr") + z * pl.col("se")).exp().round_sig_figs(3)
        for name, z in (("hr", 0), ("low", -1.959964), ("high", 1.959964))
    }
    rows = estimates.select(
        "disease", "position", sex=pl.col("sex").replace(SEX_WORDS), term=pl.format("{} ({})", "term", unit), **ends
    )
    ticks = alt.Axis(
        values=[0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10, 30, 100], format="~g", labelOverlap=True
    )
    style: dict[str, Any] = {
        "title": "Hazard ratio (95% interval), log scale",
        "scale": alt.Scale(type="log", nice=False, padding=10),
        "axis": ticks,
    }
    base = alt.Chart().encode(
        in_order(alt.Y, "term", "position"),
        alt.YOffset("sex:N", sort=["women", "men"]),
        SEX,
        tooltip=["term:N", "sex:N", "hr:Q", "low:Q", "high:Q"],
    )
    intervals, points = (
        base.mark_rule().encode(alt.X("low:Q", **style), x2="high:Q"),
        base.mark_point(filled=True, opacity=1).encode(alt.X("hr:Q", **style), SEX_SHAPE),
    )
    chart = alt.layer(
        rule_at(x=1), intervals, points, data=ROWS, width=280, height=24 * max(len(results["risk_factor_terms"]), 3)
    )
    return Figure(
        "Risk factors: {}",
        "Cause-specific hazard ratios, each adjusted for all the others. Numeric terms are per SD, which is "
        "given in their own units.",
        chart,
        {"rows": rows},
        by="disease",
    )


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


def incidence(results: Results) -> Figure:
    rows = results["cumulative_incidence"].select("disease", "age", "incidence", sex=pl.col("sex").replace(SEX_WORDS))
    base = alt.Chart(ROWS, width=400, height=240).encode(
        alt.X("age:Q", title="Age (years)", scale=alt.Scale(zero=False)),
        alt.Y("incidence:Q", title="Cumulative incidence", axis=alt.Axis(format="~%")),
        SEX,
    )
    points = base.mark_point(filled=True, opacity=1).encode(
        SEX_SHAPE, tooltip=["sex:N", "age:Q", alt.Tooltip("incidence:Q", format="~%")]
    )
    caption = (
        "The chance of a first record by each age, for someone free of the disease where the curve starts, with "
        "death as a competing risk."
    )
    return Figure("Incidence: {}", caption, base.mark_line() + points, {"rows": rows}, by="disease")


def volcano(results: Results) -> Figure:
    scan = results["exposure_scan"]
    each = MOST_VOLCANO_POINTS // max(scan["disease"].n_unique(), 1)
    rank, n = pl.col("p").rank("ordinal").over("disease"), pl.len().over("disease")
    is_shown = (n <= each) | (rank <= each // 2) | (rank % (2 * n // each + 1) == 0)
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
            alt.X("log_hr:Q", title="Log hazard ratio per SD"),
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
    caption = "One dot for each exposure." + " The smallest p-values are all shown, and the rest are thinned." * (
        len(rows) < len(scan)
    )
    return Figure(
        "Exposure scan: {}",
        caption,
        alt.layer(rule_at(x=0), points, data=ROWS, width=400, height=260),
        {"rows": rows},
        by="disease",
    )
