"""The figures of the risk-factor atlas. Each function gives None if its step has no results."""

from typing import Any

import altair as alt
import polars as pl

from diseasemap_assets.declarations.figures import (
    BLUE,
    GREEN,
    INK,
    ORANGE,
    RED,
    ROWS,
    SEX_COLOUR,
    SEX_SHAPE,
    SKY,
    Figure,
    diverging,
    in_order,
    rule_at,
    typical_limit,
)
from diseasemap_assets.declarations.results import SEX_WORDS, Results
from diseasemap_assets.outcomes.disease import CATEGORIES
from diseasemap_assets.stats.distances import Z_95

OUTCOMES = {"Not significant": ORANGE, "Significant, not proportional": SKY, "Significant and proportional": BLUE}


def profile_terms(results: Results) -> list[str]:
    return results["risk_factor_terms"].filter("is_profile")["term"].to_list()


def selection(results: Results) -> Figure | None:
    fits = (
        results["disease_selection"]
        .drop_nulls(["wald_p_adjusted", "n_cases"])
        .join(results["diseases"].select("disease", "category"), on="disease")
    )
    if fits.is_empty():
        return None
    not_significant, not_proportional, kept = map(pl.lit, OUTCOMES)
    if_significant = pl.when("is_non_proportional").then(not_proportional).otherwise(kept)
    outcome = pl.when(status="not_significant").then(not_significant).otherwise(if_significant)
    bands = ["under 100", "100-249", "250-499", "500-999", "1,000-2,499", "2,500 or more"]
    n_edges_passed = pl.sum_horizontal(pl.col("n_cases") >= edge for edge in (100, 250, 500, 1000, 2500))
    band = n_edges_passed.replace_strict(dict(enumerate(bands)))
    rows = fits.group_by("category", outcome=outcome, band=band).len("fits").sort("category", "outcome", "band")
    chart = (
        alt.Chart(ROWS, width=170, height=170)
        .mark_bar()
        .encode(
            alt.X("band:N", title="Cases", scale=alt.Scale(domain=bands), axis=alt.Axis(labelAngle=-40)),
            alt.Y("fits:Q", title="Fits (disease and sex)", axis=alt.Axis(tickMinStep=1)),
            alt.Color(
                "outcome:N",
                title=None,
                scale=alt.Scale(domain=list(OUTCOMES), range=list(OUTCOMES.values())),
                legend=alt.Legend(orient="top"),
            ),
            alt.Column("category:N", title=None),
            tooltip=["outcome:N", "band:N", "fits:Q"],
        )
    )
    caption = (
        "Successful fits by the disease's category and its cases (Webster et al., Fig. 2). Both tests gain power "
        "with more cases."
    )
    return Figure("Selection by category and case count", caption, chart, {"rows": rows})


def identification(results: Results) -> Figure | None:
    summary = results["identification_summary"].filter(distance="bhattacharyya")
    if summary.is_empty():
        return None
    measures = {
        "share_nearest": "Other sex is the nearest fit",
        "share_in_nearest_5_percent": "Other sex is in the nearest 5%",
    }
    parts = [summary.select("category", measure=pl.lit(name), share=column) for column, name in measures.items()]
    for table, name in (
        ("sex_differences", "Sexes differ"),
        ("sex_differences_without_bmi", "Sexes differ, without BMI"),
    ):
        tests = results[table].join(results["diseases"].select("disease", "category"), on="disease")
        differs = (pl.col("q") < results.settings["risk_factors"]["alpha"]).mean()
        shares = pl.concat([tests, tests.with_columns(category=pl.lit("all"))]).group_by("category").agg(share=differs)
        parts.append(shares.select("category", measure=pl.lit(name), share="share").sort("category"))
    order = [part["measure"][0] for part in parts if len(part)]
    chart = (
        alt.Chart(ROWS, width=640, height=220)
        .mark_bar()
        .encode(
            alt.X("category:N", title="Disease category", sort=["all", *CATEGORIES], axis=alt.Axis(labelAngle=0)),
            alt.XOffset("measure:N", sort=order),
            alt.Y("share:Q", title="Share of diseases", axis=alt.Axis(format="%"), scale=alt.Scale(domain=[0, 1])),
            alt.Color("measure:N", title=None, scale=alt.Scale(domain=order, range=[BLUE, SKY, RED, ORANGE])),
            tooltip=["category:N", "measure:N", alt.Tooltip("share:Q", format=".0%")],
        )
    )
    caption = (
        "How often a fit's nearest neighbour is the same disease in the other sex, and how often the sexes differ "
        "(Webster et al., Fig. 3)."
    )
    return Figure("Identification and sex differences", caption, chart, {"rows": pl.concat(parts)})


def sex_differences(results: Results, table: str = "sex_differences") -> Figure | None:
    terms = [term for term in profile_terms(results) if term != "bmi" or table == "sex_differences"]
    differing = results[table].filter(pl.col("q") < results.settings["risk_factors"]["alpha"])
    estimates = results["risk_factor_estimates"].filter(pl.col("term").is_in(terms)).join(differing, on="disease")
    if estimates.is_empty():
        return None
    signed = pl.when(sex="female").then("log_hr").otherwise(-pl.col("log_hr"))
    rows = estimates.group_by("disease", "term", "p", maintain_order=True).agg(gap=signed.sum())
    rows = (
        results.labelled(rows)
        .with_columns(place=pl.col("term").replace_strict(terms, range(len(terms))), rank=pl.col("p").rank("dense"))
        .drop("p")
    )
    chart = (
        alt.Chart(ROWS, width=alt.Step(56), height=alt.Step(17))
        .mark_rect(stroke="white", cursor="pointer")
        .encode(
            in_order(alt.X, "term", "place", axis=alt.Axis(labelAngle=-35)),
            in_order(alt.Y, "label", "rank"),
            diverging("gap", "Log hazard ratio, women minus men", typical_limit(rows["gap"])),
            tooltip=["label:N", "term:N", alt.Tooltip("gap:Q", format=".2f"), "disease:N"],
        )
    )
    caption = (
        "Diseases whose profiles differ between the sexes, most significant first (Webster et al., Fig. 4). Red is a "
        "higher hazard ratio in women."
    )
    return Figure(
        "Sex differences" + ("" if table == "sex_differences" else " without BMI"), caption, chart, {"rows": rows}
    )


def elbow(results: Results) -> Figure | None:
    if not (choice := results.row("cluster_choice")):
        return None
    rules = {
        "by_elbow": "Elbow",
        "by_likelihood": "Largest likelihood",
        "first_non_significant": "First not significant",
    }
    marks = pl.DataFrame(
        {
            "n_clusters": [choice[rule] for rule in rules],
            "rule": [f"{name} ({choice[rule]})" for rule, name in rules.items()],
        }
    )
    curve = results["cluster_curve"]
    curve = curve.filter(pl.col("n_clusters") <= max(len(curve) // 2, 2, *marks["n_clusters"]))
    x = alt.X(
        "n_clusters:Q",
        title="Number of clusters",
        axis=alt.Axis(tickCount=min(len(curve) - 1, 10), format="d"),
        scale=alt.Scale(nice=False, domainMin=1),
    )
    colours = alt.Scale(range=[ORANGE, GREEN, BLUE])
    colour = alt.Color("rule:N", title=None, scale=colours, legend=alt.Legend(orient="top"))
    lines = (
        alt.Chart(alt.NamedData("marks"))
        .mark_rule(strokeWidth=2)
        .encode(x, colour, alt.StrokeDash("rule:N", title=None))
    )
    line = (
        alt.Chart(ROWS, width=400, height=240)
        .mark_line(color=INK, point=alt.OverlayMarkDef(color=INK, size=14))
        .encode(x, tooltip=["n_clusters:Q", "chisq:Q", "log_likelihood:Q"])
    )
    chisq = line.transform_filter("datum.chisq > 0").encode(
        alt.Y("chisq:Q", title="Within-cluster chi-square (Eq. 1), log scale", scale=alt.Scale(type="log"))
    )
    likelihood = line.encode(alt.Y("log_likelihood:Q", title="Log marginal likelihood", scale=alt.Scale(zero=False)))
    caption = (
        f"The evidence for each number of clusters (Webster et al., Fig. 1). The atlas uses {choice['n_clusters']}, "
        f"by {choice['rule']}."
    )
    return Figure(
        "How many clusters?", caption, (chisq + lines) | (likelihood + lines), {"rows": curve, "marks": marks}
    )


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
        for name, z in (("hr", 0), ("low", -Z_95), ("high", Z_95))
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
        SEX_COLOUR,
        tooltip=["term:N", "sex:N", "hr:Q", "low:Q", "high:Q"],
    )
    intervals = base.mark_rule().encode(alt.X("low:Q", **style), x2="high:Q")
    points = base.mark_point(filled=True, opacity=1).encode(alt.X("hr:Q", **style), SEX_SHAPE)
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
