"""The figures of the risk-factor atlas. Each function gives None if its step has no results."""

import altair as alt
import polars as pl

from diseasemap_assets.declarations.figures import (
    BLUE,
    GREEN,
    INK,
    ORANGE,
    RED,
    ROWS,
    SKY,
    Figure,
    diverging,
    in_order,
    tooltips,
    typical_limit,
)
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.outcomes.disease import CATEGORIES

from .effects import contrasts, profile_terms

MOST_DIFFERING = 50
OUTCOMES = {"Not significant": ORANGE, "Significant, not proportional": SKY, "Significant and proportional": BLUE}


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
    columns = {"category": "Category", "band": "Cases", "outcome": "Outcome", "fits": "Fits"}
    n_across = min(rows["category"].n_unique(), 5)
    chart = (
        alt.Chart(ROWS, width=min(610 // n_across - 24, 240), height=150)
        .mark_bar()
        .encode(
            alt.X(
                "band:N", title="Cases", scale=alt.Scale(domain=bands), axis=alt.Axis(labelAngle=-50, labelFontSize=9)
            ),
            alt.Y("fits:Q", title="Fits (disease and sex)", axis=alt.Axis(tickMinStep=1)),
            alt.Color(
                "outcome:N",
                title=None,
                scale=alt.Scale(domain=list(OUTCOMES), range=list(OUTCOMES.values())),
            ),
            alt.Facet("category:N", title=None, columns=n_across),
            tooltip=tooltips(columns),
        )
    )
    caption = (
        "Successful fits by the disease's category and its cases (Webster et al., Fig. 2). Both tests gain power "
        "with more cases."
    )
    return Figure("Selection by category and case count", caption, chart, {"rows": rows}, columns)


def identification(results: Results) -> Figure | None:
    summary = results["identification_summary"].filter(distance="bhattacharyya")
    if summary.is_empty():
        return None
    measures = {
        "share_nearest": "Other sex is the nearest fit",
        "share_in_nearest_5_percent": "Other sex is in the nearest 5%",
    }
    parts = [
        summary.select("category", measure=pl.lit(name), share=column, n="n_fits") for column, name in measures.items()
    ]
    for table, name in (
        ("sex_differences", "Sexes differ"),
        ("sex_differences_without_bmi", "Sexes differ, without BMI"),
    ):
        tests = results[table].join(results["diseases"].select("disease", "category"), on="disease")
        differs = (pl.col("q") < results.settings["risk_factors"]["alpha"]).mean()
        shares = (
            pl.concat([tests, tests.with_columns(category=pl.lit("all"))])
            .group_by("category")
            .agg(share=differs, n=pl.len().cast(pl.Int64))
        )
        parts.append(shares.select("category", measure=pl.lit(name), share="share", n="n").sort("category"))
    order = [part["measure"][0] for part in parts if len(part)]
    columns = {"category": "Category", "measure": "Measure", "share": "Share", "n": "Of how many fits or diseases"}
    angle = -40 if summary["category"].n_unique() > len(CATEGORIES) + 1 else 0  # phecodes have many
    chart = (
        alt.Chart(ROWS, width=620, height=180)
        .mark_bar()
        .encode(
            alt.X("category:N", title="Disease category", sort=["all", *CATEGORIES], axis=alt.Axis(labelAngle=angle)),
            alt.XOffset("measure:N", sort=order),
            alt.Y("share:Q", title="Share", axis=alt.Axis(format="%"), scale=alt.Scale(domain=[0, 1])),
            alt.Color("measure:N", title=None, scale=alt.Scale(domain=order, range=[BLUE, SKY, RED, ORANGE])),
            tooltip=tooltips(columns),
        )
    )
    caption = (
        "How often a fit's nearest neighbour is the same disease in the other sex, and how often the sexes differ "
        "(Webster et al., Fig. 3)."
    )
    return Figure("Identification and sex differences", caption, chart, {"rows": pl.concat(parts)}, columns)


def sex_differences(results: Results, table: str = "sex_differences") -> Figure | None:
    terms = [term for term in profile_terms(results) if term != "bmi" or table == "sex_differences"]
    differing = results[table].filter(pl.col("q") < results.settings["risk_factors"]["alpha"])
    estimates = results["risk_factor_estimates"].filter(pl.col("term").is_in(terms)).join(differing, on="disease")
    if estimates.is_empty():
        return None
    signed = pl.when(sex="female").then("log_hr").otherwise(-pl.col("log_hr"))
    rows = estimates.group_by("disease", "term", "p", maintain_order=True).agg(gap=signed.sum())
    rows = rows.with_columns(place=pl.col("term").replace_strict(terms, range(len(terms))))
    rows = results.labelled(rows.sort("p", "disease", "place"))
    rows = rows.with_columns(pl.col("term").replace(contrasts(results)), rank=pl.col("disease").rle_id()).drop("p")
    columns = {"label": "Disease", "term": "Risk factor", "gap": "Log hazard ratio, women minus men"}
    chart = (
        alt.Chart(ROWS, width=min(50 * len(terms), 400), height=alt.Step(13))
        .transform_filter(alt.datum.rank < MOST_DIFFERING)
        .mark_rect(stroke="white")
        .encode(
            in_order(alt.X, "term", "place", axis=alt.Axis(labelAngle=-35, labelLimit=220)),
            in_order(alt.Y, "label", "rank"),
            diverging("gap", columns["gap"], typical_limit(rows["gap"])),
            tooltip=tooltips(columns),
        )
    )
    caption = (
        "Diseases whose profiles differ between the sexes, most significant first (Webster et al., Fig. 4). Red is a "
        "higher hazard ratio in women."
    )
    if len(differing) > MOST_DIFFERING:
        caption += f" The first {MOST_DIFFERING} of {len(differing)} are drawn."
    title = "Sex differences" + ("" if table == "sex_differences" else " without BMI")
    return Figure(title, caption, chart, {"rows": rows}, columns)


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
    colour = alt.Color("rule:N", title=None, scale=colours)
    columns = {"n_clusters": "Clusters", "chisq": "Chi-square within clusters", "log_likelihood": "Log likelihood"}
    lines = (
        alt.Chart(alt.NamedData("marks"))
        .mark_rule(strokeWidth=2)
        .encode(x, colour, alt.StrokeDash("rule:N", title=None))
    )
    line = (
        alt.Chart(ROWS, width=265, height=190)
        .mark_line(color=INK, point=alt.OverlayMarkDef(color=INK, size=14))
        .encode(x, tooltip=tooltips(columns))
    )
    chisq = line.transform_filter("datum.chisq > 0").encode(
        alt.Y("chisq:Q", title="Chi-square within clusters, log scale", scale=alt.Scale(type="log"))
    )
    likelihood = line.encode(alt.Y("log_likelihood:Q", title="Log marginal likelihood", scale=alt.Scale(zero=False)))
    caption = (
        f"The evidence for each number of clusters (Webster et al., Fig. 1). The atlas uses {choice['n_clusters']}, "
        f"by {choice['rule']}."
    )
    return Figure(
        "How many clusters?", caption, (chisq + lines) | (likelihood + lines), {"rows": curve, "marks": marks}, columns
    )
