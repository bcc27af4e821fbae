"""Each risk factor's effects as they are shown: on one disease, and across all of them."""

import altair as alt
import polars as pl

from diseasemap_assets.declarations.figures import (
    ROWS,
    SEX_COLOUR,
    SEX_SHAPE,
    TALLEST_PLOT,
    Figure,
    in_order,
    ratio_axis,
    rule_at,
    tooltips,
)
from diseasemap_assets.declarations.naming import variable_of
from diseasemap_assets.declarations.results import SEX_WORDS, Results, once
from diseasemap_assets.modelling.exposure_figures import (
    LOWERED,
    RAISED,
    across_chapters,
    direction,
    directions_chart,
    ratios,
    with_chapters,
)
from diseasemap_assets.stats.distances import Z_95

RATIO_COLUMNS = {"sex": "Sex", "n_cases": "Cases", "hr": "Hazard ratio", "low": "95% from", "high": "95% to"}


def profile_terms(results: Results) -> list[str]:
    return results["risk_factor_terms"].filter("is_profile")["term"].to_list()


@once
def contrasts(results: Results) -> dict[str, str]:
    """Each term in words, with its unit or its reference level."""
    terms = results["risk_factor_terms"].select("term", "sd", "baseline").iter_rows()
    return {term: results.naming.with_contrast(term, sd, baseline) for term, sd, baseline in terms}


@once
def effects(results: Results) -> pl.DataFrame:
    """Every estimate as a hazard ratio. `name` is the model's term, and `term` is that in words."""
    estimates = (
        results["risk_factor_estimates"]
        .join(results["risk_factor_terms"].select("term", "position"), on="term")
        .join(results["disease_selection"].select("disease", "sex", "n_cases"), on=["disease", "sex"])
    )
    rows = estimates.sort("disease", "position", "sex").select(
        "disease",
        "position",
        "n_cases",
        direction(pl.col("log_hr").abs() > Z_95 * pl.col("se")),
        pl.col("sex").replace(SEX_WORDS),
        name="term",
        term=pl.col("term").replace(contrasts(results)),
        exposure=pl.col("term").replace({term: variable_of(term) for term in contrasts(results)}),
        **ratios(),
    )
    return with_chapters(results, rows)


def direction_counts(results: Results) -> pl.DataFrame:
    """For each term, the fits whose 95% interval lies above 1 and below it."""
    return (
        effects(results)
        .filter(pl.col("name") != "entry_age")
        .group_by("position", "name", "term", "exposure")
        .agg(
            n_fits=pl.len(),
            n_raised=(pl.col("direction") == RAISED).sum(),
            n_lowered=(pl.col("direction") == LOWERED).sum(),
        )
        .sort("position")
    )


def directions(results: Results) -> Figure | None:
    if (counts := direction_counts(results)).is_empty():
        return None
    caption = (
        "Fits, each of one disease in one sex, whose 95% interval lies wholly above or below 1. One fit in 40 would "
        "lie on each side by chance."
    )
    columns = {"term": "Risk factor", "n_fits": "Fits", "n_raised": RAISED, "n_lowered": LOWERED}
    return Figure(
        "How many diseases each risk factor marks", caption, directions_chart(counts, "Fits"), {"rows": counts}, columns
    )


def risk_factor(results: Results) -> Figure | None:
    if (rows := effects(results).drop("exposure", "term")).is_empty():
        return None
    columns = {"label": "Disease"} | RATIO_COLUMNS
    caption = (
        "One dot for each disease in each sex, adjusted for the other risk factors. Grey dots have a 95% interval "
        "that includes 1. The clear extremes of each chapter are named."
    )
    chart = across_chapters(columns, has_tests=True)
    return Figure("{}", caption, chart, {"rows": rows}, columns, by="name", keyword="term", names=contrasts(results))


def hazard_ratios(results: Results) -> Figure:
    columns = {"term": "Risk factor"} | RATIO_COLUMNS
    title = "Hazard ratio (95% interval), log scale"
    base = alt.Chart().encode(
        in_order(alt.Y, "term", "position", axis=alt.Axis(ticks=False)),
        alt.YOffset("sex:N", sort=["women", "men"]),
        SEX_COLOUR,
        tooltip=tooltips(columns),
    )
    intervals = base.mark_rule().encode(ratio_axis("low", title), x2="high:Q")
    points = base.mark_point(filled=True, opacity=1).encode(ratio_axis("hr", title), SEX_SHAPE)
    height = min(21 * max(len(results["risk_factor_terms"]), 3), TALLEST_PLOT)
    return Figure(
        "Risk factors: {}",
        "Cause-specific hazard ratios, each adjusted for all the others, with age as time.",
        alt.layer(rule_at(x=1), intervals, points, data=ROWS, width=405, height=height),
        {"rows": effects(results).select("disease", "position", "exposure", *columns)},
        columns,
        by="disease",
        names=results.labels,
    )
