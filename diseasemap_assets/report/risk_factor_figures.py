"""The figures of the risk-factor atlas. Each function gives None if its stage has no results."""

import altair as alt
import polars as pl

from ..outcomes.disease import CATEGORIES
from .figure import (
    BLUE,
    GREEN,
    INK,
    ORANGE,
    OWN_COLOUR,
    RED,
    ROWS,
    SKY,
    Figure,
    cluster_colour,
    diverging,
    in_order,
    typical_limit,
)
from .results import SEX_WORDS, Results

LEAF_HEIGHT = 13
OUTCOMES = {"Not significant": ORANGE, "Significant, not proportional": SKY, "Significant and proportional": BLUE}


def selection(results: Results) -> Figure | None:
    fits = (
        results["disease_selection"]
        .drop_nulls(["wald_p_adjusted", "n_cases"])
        .join(results["diseases"].select("disease", "category"), on="disease")
    )
    if fits.is_empty():
        return None
    names, edges = [pl.lit(name) for name in OUTCOMES], [100, 250, 500, 1000, 2500]
    bands = ["under 100", "100-249", "250-499", "500-999", "1,000-2,499", "2,500 or more"]
    outcome = (
        pl.when(status="not_significant").then(names[0]).when("is_non_proportional").then(names[1]).otherwise(names[2])
    )
    band = pl.sum_horizontal(pl.col("n_cases") >= edge for edge in edges).replace_strict(dict(enumerate(bands)))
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
    terms = [term for term in results.profile_terms if term != "bmi" or table == "sex_differences"]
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
    styles = {
        "color": alt.Color(
            "rule:N", title=None, scale=alt.Scale(range=[ORANGE, GREEN, BLUE]), legend=alt.Legend(orient="top")
        )
    }
    lines = (
        alt.Chart(alt.NamedData("marks"))
        .mark_rule(strokeWidth=2)
        .encode(x, strokeDash=alt.StrokeDash("rule:N", title=None), **styles)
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


def _branches(leaves: pl.DataFrame, merges: pl.DataFrame) -> pl.DataFrame:
    nodes = {leaf: (float(leaf), 0.0, cluster) for leaf, cluster in leaves.select("leaf", "cluster").iter_rows()}
    lines = []
    for node, left, right, height in merges.iter_rows():
        (y_left, _, first), (y_right, _, second) = nodes[left], nodes[right]
        nodes[node] = ((y_left + y_right) / 2, height, first if first == second else None)
        lines.append((height, height, y_left, y_right, nodes[node][2]))
        lines += [(height, below, y, y, cluster) for y, below, cluster in (nodes[left], nodes[right])]
    schema = dict.fromkeys(["x", "x2", "y", "y2"], pl.Float64) | {"cluster": pl.Int64}
    return pl.DataFrame(lines, schema, orient="row").with_columns(cluster_colour())


def dendrogram(results: Results) -> Figure | None:
    leaves, terms = results.labelled(results["risk_factor_clusters"]), results.profile_terms
    if leaves.is_empty():
        return None
    stability = results["disease_stability"].filter(atlas="risk_factors")
    name = pl.format(
        "{} ({})", pl.col("label").str.replace(r"^(.{52}).{2,}", "${1}…"), pl.col("sex").replace(SEX_WORDS)
    )
    leaves = leaves.join(stability, on=["disease", "sex"], how="left", maintain_order="left")
    leaves = leaves.with_columns(cluster_colour(), name=name, top=pl.col("leaf") - 0.5, bottom=pl.col("leaf") + 0.5)
    cells = (
        results["risk_factor_estimates"]
        .filter(pl.col("term").is_in(terms))
        .join(leaves, on=["disease", "sex"], maintain_order="left")
    )
    cells = cells.select(
        "disease",
        "name",
        "term",
        "log_hr",
        "top",
        "bottom",
        place=pl.col("term").replace_strict(terms, range(len(terms))),
    )

    height, scale = LEAF_HEIGHT * len(leaves), alt.Scale(domain=[len(leaves) - 0.5, -0.5], nice=False, zero=False)

    def y(field: str) -> alt.Y:
        return alt.Y(f"{field}:Q", scale=scale, axis=None)

    on_top = alt.Axis(orient="top", grid=False, tickCount=4)
    tree = alt.Chart(alt.NamedData("branches"), width=220, height=height).mark_rule()
    tree = tree.encode(
        alt.X("x:Q", title="Ward height (square-root scale)", scale=alt.Scale(type="sqrt", reverse=True), axis=on_top),
        y("y"),
        OWN_COLOUR,
        x2="x2:Q",
        y2="y2:Q",
    )
    heat = (
        alt.Chart(ROWS, width=max(24 * len(terms), 60), height=height)
        .mark_rect(cursor="pointer")
        .encode(
            in_order(alt.X, "term", "place", axis=alt.Axis(orient="top", labelAngle=-50)),
            y("top"),
            diverging("log_hr", "Log hazard ratio", typical_limit(cells["log_hr"])),
            y2="bottom:Q",
            tooltip=["name:N", "term:N", alt.Tooltip("log_hr:Q", format=".2f"), "disease:N"],
        )
    )
    base = alt.Chart(alt.NamedData("leaves"), height=height).encode(y("leaf"))
    swatches = base.mark_square(size=110, opacity=1).encode(OWN_COLOUR, x=alt.value(6))
    numbers = base.mark_text(align="right", fontSize=10, fontWeight="bold").encode(x=alt.value(30), text="cluster:Q")
    names = base.mark_text(align="left", fontSize=10.5, cursor="pointer", aria=True).encode(
        x=alt.value(36), text="name:N", tooltip=["label:N", "disease:N"]
    )
    panels = [tree, heat, alt.layer(swatches, numbers, names).properties(width=380)]
    if len(stability):
        bars = base.mark_rule(strokeWidth=8).encode(
            alt.X("stability:Q", title="Stability", scale=alt.Scale(domain=[0, 1]), axis=on_top),
            OWN_COLOUR,
            x2=alt.datum(0),
            tooltip=["name:N", "stability:Q"],
        )
        panels.append(bars.properties(width=70))
    caption = (
        "Ward.D2 clustering of Bhattacharyya distances, with each fit's profile and cluster number (Webster et "
        "al., Fig. 5)."
    )
    caption += " Stability is how well a fit keeps its cluster-mates when people are resampled." * bool(len(stability))
    data = {"rows": cells, "leaves": leaves.drop("atlas"), "branches": _branches(leaves, results["risk_factor_merges"])}
    return Figure(
        "Diseases clustered by their risk factors",
        caption,
        alt.hconcat(*panels, spacing=6).resolve_scale(color="independent"),
        data,
    )
