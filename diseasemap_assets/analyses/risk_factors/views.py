"""The risk-factor atlas in the report, and in `diseasemap check`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from diseasemap_assets.declarations.analysis import Lines, Neighbours, Part, Standing, Views
from diseasemap_assets.declarations.results import SEX_WORDS, Results
from diseasemap_assets.declarations.text import (
    MOST_ROWS,
    Block,
    Heading,
    Picture,
    TextTable,
    as_text,
    counted,
    gap_if_skipped,
    p_value,
    prose,
    step_blocks,
    table_of,
)
from diseasemap_assets.modelling.check_lines import flow_lines, list_lines
from diseasemap_assets.modelling.cluster_views import (
    estimate_shifts,
    how_many_are_stable,
    members_table,
    memberships,
    sensitivity_figure,
    sensitivity_table,
)
from diseasemap_assets.modelling.fits import FitKey
from diseasemap_assets.modelling.inputs import Inputs

from . import figures, tables
from .dendrogram import dendrogram
from .settings import RiskFactorSettings

ATLAS_NAME, CLUSTERS = "risk_factors", tables.CLUSTERS.name
# Each row of the table of selection, and the status of the fits that it leaves out.
CRITERIA = {
    "Enough cases": "too_few_cases",
    "Successful fit": "fit_failed",
    "Stable covariance": "unstable_covariance",
    "Significant": "not_significant",
    "Proportional hazards": "non_proportional",
    "In both sexes": "one_sex_only",
    "No sex difference": "sex_difference",
}
SYMPTOMS = "R00-R99"


def check(inputs: Inputs) -> Iterator[tuple[str, Lines]]:
    if not inputs.settings(RiskFactorSettings).enabled:
        return
    terms = inputs.table(tables.TERMS)
    lines = list_lines(inputs, ATLAS_NAME) + flow_lines(inputs.table(tables.FLOW)[1:])
    lines.append(("Profile terms: " + ", ".join(terms.filter(is_profile=True)["term"]), None))
    lines.append(("Other terms: " + ", ".join(terms.filter(is_profile=False)["term"]), None))
    yield "Risk-factor atlas", lines


def _has_both_sexes(results: Results) -> bool:
    return "both" in results["risk_factor_terms"]["sex"]


def findings(results: Results) -> Iterator[str]:
    selection = results["disease_selection"]
    if selection.is_empty():
        return
    n_fitted = selection["status"].is_in(tables.statuses_after("fit_failed")).sum()
    n_clustered = selection.filter(status="clustered")["disease"].n_unique()
    n_differing = selection.filter(status="sex_difference")["disease"].n_unique()
    between_sexes = f" in both sexes, and in {n_differing} of them women and men differ"
    yield (
        f"Risk factors: {counted(int(n_fitted), 'Cox model')} could be fitted for the "
        f"{counted(selection['disease'].n_unique(), 'listed disease')}, in {results.people_in(ATLAS_NAME)} people. "
        f"{counted(n_clustered + n_differing, 'disease')} passed every test"
        f"{between_sexes if _has_both_sexes(results) else ''}."
    )
    for row in results["identification_summary"].filter(distance="bhattacharyya", category="all").to_dicts():
        yield (
            f"For {row['share_nearest']:.0%} of those fits, the nearest other fit is the same disease in the "
            f"other sex; for {row['share_in_nearest_5_percent']:.0%} it is among the nearest 5%."
        )
    if choice := results.row("cluster_choice"):
        diseases = counted(n_clustered, "disease") + (" with no sex difference" if _has_both_sexes(results) else "")
        sentence = (
            f"The {diseases} {'forms' if n_clustered == 1 else 'form'} {counted(choice['n_clusters'], 'cluster')}"
            f"{how_many_are_stable(results, ATLAS_NAME)}."
        )
        if (p := results.row("cluster_test").get("p")) is not None:
            verdict = "still differ by more than chance" if p < 0.05 else "do not differ by more than chance"
            sentence += f" In held-out people, diseases within a cluster {verdict} (Cochran's Q, {p_value(p)})."
        yield sentence


def selection_table(results: Results) -> Iterator[Block]:
    fits = results["disease_selection"].join(results["diseases"].select("disease", "chapter"), on="disease")
    if fits.is_empty():
        return
    groups, note = {"Women": fits.filter(sex="female"), "Men": fits.filter(sex="male")}, ""
    if len(symptoms := fits.filter(chapter=SYMPTOMS)):
        groups["Of both, R-coded symptoms"] = symptoms
        note = (
            "As Table 1 of Webster et al. R codes are symptoms and signs of unknown cause; those that pass have risk "
            "factors like a disease's."
        )
    rows = [["Listed", *(as_text(len(group)) for group in groups.values())]]
    for criterion, status in CRITERIA.items():
        has_passed = pl.col("status").is_in(tables.statuses_after(status))
        rows.append([criterion, *(as_text(len(group.filter(has_passed))) for group in groups.values())])
    yield TextTable("Selection of diseases", ["Fits that meet this and every rule above", *groups], rows, note)


def blocks(results: Results) -> Iterator[Block]:
    yield from step_blocks(results, "select_fits", "Selection", Picture("selection", "No fit succeeded."))
    if results.skip_reason("select_fits"):
        return
    if _has_both_sexes(results):
        has_bmi = "bmi" in figures.profile_terms(results)
        yield from step_blocks(
            results,
            "compare_fits",
            "Women and men",
            Picture("identification"),
            Picture("sex_differences", "No disease differs between the sexes."),
            Picture(
                "sex_differences_without_bmi", "Without BMI, no disease differs between the sexes." if has_bmi else ""
            ),
        )
    tertile_tests = results["sex_differences_by_tertiles"].filter(pl.col("q") < results.settings[ATLAS_NAME]["alpha"])
    columns = {"disease": "Disease", "chisq": "Chi-square", "q": "q"}
    yield from step_blocks(
        results,
        "cluster_fits",
        "Clusters",
        Picture("elbow"),
        Picture("dendrogram"),
        members_table(results, ATLAS_NAME, CLUSTERS),
        *gap_if_skipped(results, "test_clusters", "The held-out test"),
        *gap_if_skipped(results, "resample_risk_clusters", "Stability"),
        Heading("Sensitivity"),
        sensitivity_table(results, ATLAS_NAME),
        Picture("sensitivity", "No sensitivity analysis was asked for."),
        Picture("estimate_shifts"),
        table_of(
            results, "Sex differences in the tertile models", tertile_tests.sort("p"), "", MOST_ROWS, **columns
        ).folded(),
    )


def standings(results: Results) -> Iterator[Standing]:
    in_cluster = memberships(results, ATLAS_NAME, CLUSTERS)
    for fit in results.shown("disease_selection").to_dicts():
        is_only_flagged = fit["is_non_proportional"] and fit["status"] != "non_proportional"
        more = " It is flagged as not proportional." if is_only_flagged else ""
        more += in_cluster.get(FitKey(fit["disease"], fit["sex"]), "")
        more += f" {fit['note']}" if fit["note"] else ""
        yield Standing.of(fit, f"Risk factors, {SEX_WORDS[fit['sex']]}", more)


def neighbours(results: Results) -> Iterator[Neighbours]:
    same_sex = results["risk_factor_distances"].filter(pl.col("sex_a") == pl.col("sex_b"))
    pairs = same_sex.group_by("disease_a", "disease_b").agg(value=pl.mean("distance"))
    yield Neighbours("Nearest by risk factors", "Distance", pairs, is_largest_first=False)


def methods(results: Results) -> str:
    return prose(Path(__file__).with_name("methods.txt"), results, profile_terms=figures.profile_terms(results))


VIEWS = Views(
    findings,
    selection_table,
    [Part("risk-factors", "Risk factors", "Risk-factor atlas", blocks)],
    figures={
        "selection": figures.selection,
        "identification": figures.identification,
        "sex_differences": figures.sex_differences,
        "sex_differences_without_bmi": partial(figures.sex_differences, table="sex_differences_without_bmi"),
        "elbow": figures.elbow,
        "dendrogram": dendrogram,
        "sensitivity": partial(sensitivity_figure, atlas=ATLAS_NAME, clusters=CLUSTERS),
        "estimate_shifts": partial(estimate_shifts, atlas=ATLAS_NAME),
    },
    disease_figures={"hazard_ratios": figures.hazard_ratios},
    standings=standings,
    neighbours=neighbours,
    methods=methods,
)
