"""The risk-factor atlas in the report, and in `diseasemap check`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from diseasemap_assets.declarations.analysis import Lines, Neighbours, Part, Standing, Views
from diseasemap_assets.declarations.blocks import (
    MOST_ROWS,
    Block,
    Heading,
    Page,
    Paragraph,
    Picture,
    TextTable,
    gap_if_skipped,
    step_blocks,
    table_of,
)
from diseasemap_assets.declarations.results import SEX_WORDS, Results
from diseasemap_assets.declarations.text import as_text, part_of, prose
from diseasemap_assets.modelling.check_lines import flow_lines, list_lines
from diseasemap_assets.modelling.cluster_figures import estimate_shifts, sensitivity_figure
from diseasemap_assets.modelling.cluster_views import cluster_pages, clusters_table, memberships, sensitivity_table
from diseasemap_assets.modelling.fits import FitKey
from diseasemap_assets.modelling.inputs import Inputs

from . import effects, figures, findings, tables
from .dendrogram import cluster_dendrogram, clusters_of, dendrogram
from .settings import RiskFactorSettings

ATLAS_NAME, CLUSTERS = "risk_factors", tables.CLUSTERS.name
# Each row of the table of selection, and the status of the fits that it leaves out.
CRITERIA = {
    "enough cases": "too_few_cases",
    "successful fit": "fit_failed",
    "stable covariance": "unstable_covariance",
    "significant": "not_significant",
    "proportional hazards": "non_proportional",
    "in both sexes": "one_sex_only",
    "no sex difference": "sex_difference",
}
EPISODE_RULES = {"n_first_in_chapter": "a person's first in their chapter", "n_of_listed": "of a listed disease"}
SYMPTOMS = "R00-R99"


def check(inputs: Inputs) -> Iterator[tuple[str, Lines]]:
    if not inputs.settings(RiskFactorSettings).enabled:
        return
    terms = inputs.table(tables.TERMS)
    lines = list_lines(inputs, ATLAS_NAME) + flow_lines(inputs.table(tables.FLOW)[1:])
    lines.append(("Profile terms: " + ", ".join(terms.filter(is_profile=True)["term"]), None))
    lines.append(("Other terms: " + ", ".join(terms.filter(is_profile=False)["term"]), None))
    yield "Risk-factor atlas", lines


def selection_table(results: Results) -> TextTable:
    fits = results["disease_selection"].join(results["diseases"].select("disease", "chapter"), on="disease")
    groups = {words.title(): own for sex, words in SEX_WORDS.items() if len(own := fits.filter(sex=sex))}
    episodes = {SEX_WORDS[row["sex"]].title(): row for row in results.shown("episode_counts").to_dicts()}
    note = "As Table 1 of Webster et al. Each row meets its own rule and those above it."
    if len(symptoms := fits.filter(chapter=SYMPTOMS)):
        for sex, words in SEX_WORDS.items():
            groups |= {f"R-coded, in {words}": symptoms.filter(sex=sex)} if words.title() in groups else {}
        note += " R codes are symptoms and signs of unknown cause; those that pass have risk factors like a disease's."
    rows = [
        [f"Episodes: {rule}", *(episodes.get(name, {}).get(column, "") for name in groups)]
        for column, rule in EPISODE_RULES.items()
        if episodes
    ]
    rows.append(["Diseases: listed", *(as_text(len(group)) for group in groups.values())])
    for criterion, status in CRITERIA.items():
        has_passed = pl.col("status").is_in(tables.statuses_after(status))
        rows.append([f"Diseases: {criterion}", *(as_text(len(group.filter(has_passed))) for group in groups.values())])
    return TextTable("Selection of diseases", ["Rule", *groups], rows if groups else [], note, is_sortable=False)


def blocks(results: Results) -> Iterator[Block]:
    yield from gap_if_skipped(results, "select_fits")
    if results.skip_reason("select_fits"):
        return
    if list(findings.fitted(results)) != list(findings.headline(results)):
        yield from map(Paragraph, findings.fitted(results))
    yield Picture("risk_factor_directions")
    yield Picture("risk_factor", first_choice=next(iter(effects.profile_terms(results)), None))
    yield Heading("Which diseases go on to be clustered")
    yield selection_table(results)
    yield Picture("selection", "No fit succeeded.")
    if findings.has_both_sexes(results):
        has_bmi = "bmi" in effects.profile_terms(results)
        yield from step_blocks(
            results,
            "compare_fits",
            "Women and men",
            Paragraph(" ".join(findings.sexes(results))),
            Picture("identification"),
            Picture("sex_differences", "No disease differs between the sexes."),
            Picture("sex_differences_without_bmi", "Without BMI, no disease differs between the sexes." * has_bmi),
        )
    tertile_tests = results["sex_differences_by_tertiles"].filter(pl.col("q") < results.settings[ATLAS_NAME]["alpha"])
    columns = {"disease": "Disease", "chisq": "Chi-square", "q": "q"}
    title = "Sex differences in the tertile models"
    yield table_of(results, title, tertile_tests.sort("p"), "", MOST_ROWS, **columns).folded()


def cluster_blocks(results: Results) -> Iterator[Block]:
    if results.skip_reason("select_fits"):
        return
    yield from gap_if_skipped(results, "cluster_fits")
    if results.skip_reason("cluster_fits"):
        return
    yield Picture("dendrogram")
    yield clusters_table(results, clusters_of(results), ATLAS_NAME, "cluster")
    yield Heading("How sure the clusters are")
    yield from map(Paragraph, findings.held_out_test(results))
    yield from gap_if_skipped(results, "test_clusters", "The held-out test")
    yield from gap_if_skipped(results, "resample_risk_clusters", "Stability")
    yield Picture("elbow")
    yield sensitivity_table(results, ATLAS_NAME)
    yield Picture("sensitivity", "No sensitivity analysis was asked for.")
    yield Picture("estimate_shifts")


def _first_picture(results: Results) -> list[str]:
    return ["dendrogram"] if len(clusters_of(results)) > 2 else []


def pages(results: Results) -> Iterator[Page]:
    cases = results.shown("disease_selection").select("disease", "sex", "n_cases")
    yield from cluster_pages(
        results,
        clusters_of(results),
        results[CLUSTERS].join(cases, on=["disease", "sex"]),
        "risk-factor cluster",
        effects.contrasts(results),
        lambda cluster: [Picture("cluster_dendrogram", member=str(cluster.number))],
    )
    for (variable,), terms in effects.direction_counts(results).partition_by("exposure", as_dict=True).items():
        shown: list[Block] = [Heading("As a risk factor")]
        for term in terms.to_dicts():
            sentence = (
                f"{term['term']}: the hazard is clearly higher in {part_of(term['n_raised'], term['n_fits'], 'fit')}, "
                f"and clearly lower in {term['n_lowered']:,}."
            )
            shown += [Paragraph(sentence), Picture("risk_factor", member=term["name"])]
        other_names = [variable, *map(results.naming.brief, terms["name"])]
        yield Page("exposure", variable, results.naming.title(variable), "Risk factor", shown, other_names)


def standings(results: Results) -> Iterator[Standing]:
    in_cluster = memberships(results, clusters_of(results), CLUSTERS)
    for fit in results.shown("disease_selection").to_dicts():
        is_only_flagged = fit["is_non_proportional"] and fit["status"] != "non_proportional"
        more = " It is flagged as not proportional." if is_only_flagged else ""
        more += f" {fit['note']}" if fit["note"] else ""
        cluster = in_cluster.get(FitKey(fit["disease"], fit["sex"]), ())
        yield Standing.of(fit, f"Risk factors, {SEX_WORDS[fit['sex']]}", more, cluster)


def neighbours(results: Results) -> Iterator[Neighbours]:
    same_sex = results["risk_factor_distances"].filter(pl.col("sex_a") == pl.col("sex_b"))
    pairs = same_sex.group_by("disease_a", "disease_b").agg(value=pl.mean("distance"))
    yield Neighbours("Nearest by risk factors", "Distance", pairs, is_largest_first=False)


def methods(results: Results) -> str:
    return prose(Path(__file__).with_name("methods.txt"), results, profile_terms=effects.profile_terms(results))


VIEWS = Views(
    findings.findings,
    [
        Part(
            "risk-factors",
            "Risk factors",
            "Risk factors",
            blocks,
            findings.headline,
            lambda _: ["risk_factor_directions"],
        ),
        Part(
            "risk-clusters",
            "Risk clusters",
            "Clusters by risk factors",
            cluster_blocks,
            findings.clusters,
            _first_picture,
        ),
    ],
    pages,
    figures={
        "risk_factor_directions": effects.directions,
        "risk_factor": effects.risk_factor,
        "selection": figures.selection,
        "identification": figures.identification,
        "sex_differences": figures.sex_differences,
        "sex_differences_without_bmi": partial(figures.sex_differences, table="sex_differences_without_bmi"),
        "elbow": figures.elbow,
        "dendrogram": dendrogram,
        "cluster_dendrogram": cluster_dendrogram,
        "sensitivity": partial(sensitivity_figure, atlas=ATLAS_NAME, clusters=CLUSTERS),
        "estimate_shifts": partial(estimate_shifts, atlas=ATLAS_NAME),
    },
    disease_figures={"hazard_ratios": effects.hazard_ratios},
    paper_tables={"selection_of_diseases": selection_table},
    standings=standings,
    neighbours=neighbours,
    methods=methods,
)
