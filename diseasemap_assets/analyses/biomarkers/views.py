"""The biomarker atlas and the scan in the report, and in `diseasemap check`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from urllib.parse import quote

import polars as pl

from diseasemap_assets.cohort.tables import EXPOSURES
from diseasemap_assets.cohort.variables import variables_in
from diseasemap_assets.declarations.analysis import Lines, Neighbours, Part, Standing, Views
from diseasemap_assets.declarations.blocks import (
    Block,
    Heading,
    Link,
    Page,
    Paragraph,
    Picture,
    TextTable,
    exposure_link,
    gap_if_skipped,
    table_of,
)
from diseasemap_assets.declarations.naming import amount
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.declarations.text import as_text, part_of, prose
from diseasemap_assets.modelling.check_lines import flow_lines, list_lines
from diseasemap_assets.modelling.cluster_figures import estimate_shifts, sensitivity_figure
from diseasemap_assets.modelling.cluster_names import Cluster
from diseasemap_assets.modelling.cluster_views import (
    cluster_pages,
    clusters_table,
    map_group,
    memberships,
    sensitivity_table,
)
from diseasemap_assets.modelling.fits import FitKey
from diseasemap_assets.modelling.inputs import Inputs

from . import figures, findings, map_figures, network_figures, scan_views, similarity_figures, tables
from .profiles import clusters_of, contrasts, is_of_scan

ATLAS_NAME, CLUSTERS = "biomarkers", tables.CLUSTERS.name
NO_REPEATS = (
    "The release has no second measurements, so the repeatability of the biomarkers is unknown. They would be UK "
    "Biobank's instance 1, or columns such as crp_repeat."
)


def check(inputs: Inputs) -> Iterator[tuple[str, Lines]]:
    if ATLAS_NAME in inputs.plan.lists:
        yield "Biomarker atlas", list_lines(inputs, ATLAS_NAME) + _panel_lines(inputs)
    if inputs.plan.exposures:
        measured = inputs.table(EXPOSURES)
        label = f"Cohort members with a row of the {len(variables_in(measured)):,} exposures"
        yield "Other sources", [(label, len(measured))]


def _panel_lines(inputs: Inputs) -> Lines:
    if reason := inputs.skip_reason(tables.POPULATION):
        return [(f"It will be skipped. {reason}", None)]
    panel = inputs.table(tables.PANEL)
    dropped = panel.filter(is_kept=False).select("biomarker", "reason").iter_rows()
    return [
        ("Biomarkers kept", len(panel.filter("is_kept"))),
        *((f"{biomarker} is dropped: {reason}", None) for biomarker, reason in dropped),
        *flow_lines(inputs.table(tables.FLOW)[1:]),
    ]


def repeats_table(results: Results) -> TextTable:
    def mean_and_sd(row: dict[str, float], visit: str) -> str:
        return f"{amount(row[f'{visit}_mean'])} ({amount(row[f'{visit}_sd'])})"

    rows = [
        [
            exposure_link(results, row["biomarker"], results.naming.with_unit(row["biomarker"])),
            *(row["n"], mean_and_sd(row, "first"), mean_and_sd(row, "repeat")),
            *(amount(row["within_sd"]), as_text(row["r"])),
        ]
        for row in results.shown("biomarker_repeats").to_dicts()
    ]
    header = ["Biomarker", "People", "At entry", "At the second visit", "SD within a person", "Correlation"]
    note = "Mean (SD) in those with both values, as in Supplementary Table 11 of Murad and Melamud."
    return TextTable("Biomarkers at a second visit", header, rows, note)


def blocks(results: Results) -> Iterator[Block]:
    yield from gap_if_skipped(results, "summarise_ensembles")
    if not results.skip_reason("summarise_ensembles"):
        yield from map(Paragraph, findings.models(results) if list(findings.prediction(results)) else ())
        yield Picture("concordance", "No disease has enough cases for a model.")
        yield Picture("biomarker")
    yield Picture("directions")
    if results.has("biomarker_panel"):
        yield Heading("The panel")
        dropped = results["biomarker_panel"].filter(is_kept=False)
        yield table_of(results, "Dropped biomarkers", dropped, biomarker="Biomarker", reason="Reason").folded()
        yield repeats_table(results).folded() if results.has("biomarker_repeats") else Paragraph(NO_REPEATS, "note")


def _is_skipped_with_profiles(results: Results) -> bool:
    """Then the first view gives the reason, and the others are left out."""
    reason = results.skip_reason("correlate_profiles")
    return bool(reason) and reason == results.skip_reason("summarise_ensembles")


def similarity_blocks(results: Results) -> Iterator[Block]:
    if _is_skipped_with_profiles(results):
        return
    yield from gap_if_skipped(results, "correlate_profiles")
    if not results.skip_reason("correlate_profiles"):
        yield from (Paragraph(sentence, "lead") for sentence in findings.similarity(results))
        yield from map(Picture, ("correlations", "cluster_correlations", "correlation_nulls"))
        yield Heading("The network")
        yield from gap_if_skipped(results, "fit_network")
        yield from map(Picture, ("network", "neighbourhood"))


def map_blocks(results: Results) -> Iterator[Block]:
    if _is_skipped_with_profiles(results):
        return
    if results.skip_reason("map_diseases"):
        yield from gap_if_skipped(results, "map_diseases")
        return
    yield Picture("map")
    yield clusters_table(results, clusters_of(results), ATLAS_NAME, map_group(results))
    yield Heading("How sure the map is")
    yield from map(Paragraph, findings.map_test(results))
    yield _map_table(results)
    yield from gap_if_skipped(results, "resample_map", "Stability")
    yield sensitivity_table(results, ATLAS_NAME)
    yield from map(Picture, ("landmark_clusters", "landmark_shifts"))
    yield from gap_if_skipped(results, "vary_biomarker_models", "Landmarks")


def _map_table(results: Results) -> TextTable:
    return table_of(
        results,
        "The chosen map",
        results.shown("map_summary"),
        method="Method",
        n_neighbors="Neighbours",
        share_noise="In no cluster",
        silhouette="Silhouette",
        null_silhouette="With no clusters",
        p="p",
        profile_silhouette="Among the profiles",
        seed_ari="Agreement over seeds",
    )


def _first_picture(results: Results) -> list[str]:
    return ["map"] if clusters_of(results) else []


def _on_the_map(key: str, text: str = "Show it on the map") -> Link:
    return Link(f"#map&find={quote(key, safe=':')}", text)


def _cluster_pictures(cluster: Cluster) -> list[Block]:
    names = ("cluster_profiles", "cluster_correlations", "cluster_pairs")
    return [Paragraph(_on_the_map(cluster.page)), *(Picture(name, member=str(cluster.number)) for name in names)]


def pages(results: Results) -> Iterator[Page]:
    fits = results[CLUSTERS].join(results.shown("biomarker_selection"), on="disease", how="left")
    yield from cluster_pages(
        results,
        clusters_of(results),
        fits.select("disease", "cluster", "n_cases", sex=pl.lit(None, pl.String)),
        f"map {map_group(results)}",
        contrasts(results, is_of_scan(results)),
        _cluster_pictures,
    )
    yield from _biomarker_pages(results)
    yield from scan_views.pages(results)


def _biomarker_pages(results: Results) -> Iterator[Page]:
    min_effect, repeats = results.settings["map"]["min_effect"], repeats_table(results)
    repeat_rows = dict(zip(results["biomarker_repeats"]["biomarker"], repeats.rows, strict=True))
    for name, is_kept, reason in results["biomarker_panel"]["biomarker", "is_kept", "reason"].rows():
        effects = results["biomarker_profiles"].filter(biomarker=name)["log_hr"]
        sentence = "No disease was modelled on it." if is_kept else f"It was left out of the models: {reason}."
        if len(effects):
            sentence = (
                f"It marks a higher hazard of {part_of(int((effects >= min_effect).sum()), len(effects), 'disease')}, "
                f"and a lower one of {(effects <= -min_effect).sum():,}, by a log hazard ratio of {min_effect:g} or "
                "more per SD. This is not a significance test."
            )
        shown: list[Block] = [Heading("As a biomarker"), Paragraph(sentence), Picture("biomarker", member=name)]
        if name in repeat_rows:
            shown.append(TextTable("At a second visit", repeats.header, [repeat_rows[name]]))
        yield Page("exposure", name, results.naming.title(name), "Biomarker", shown, [name, results.naming.brief(name)])


def standings(results: Results) -> Iterator[Standing]:
    in_cluster = memberships(results, clusters_of(results), CLUSTERS)
    places = {
        name: [*in_cluster.get(FitKey(name), [f"In no {map_group(results)}"]), ". ", _on_the_map(name)]
        for name in results[CLUSTERS]["disease"]
    }
    scored = results["biomarker_models"].drop_nulls(["c_index", "confounders_c_index"])
    scores = {
        name: f" Test C-index {c_index:.2f}, against {without:.2f} without biomarkers."
        for name, c_index, without in scored["disease", "c_index", "confounders_c_index"].rows()
    }
    for fit in results.shown("biomarker_selection").to_dicts():
        yield Standing.of(fit, "Biomarkers", scores.get(fit["disease"], ""), places.pop(fit["disease"], ()))
    for name, place in places.items():
        yield Standing(name, "Map of the scan", "mapped", "", "", place)


def neighbours(results: Results) -> Iterator[Neighbours]:
    pairs = results["biomarker_correlations"].with_columns(value="r")
    yield Neighbours("Nearest by biomarkers", "Correlation", pairs, is_largest_first=True)


def methods(results: Results) -> str:
    kept = results["biomarker_panel"].filter("is_kept")
    logged = kept.filter("is_logged")["biomarker"].to_list()
    return prose(Path(__file__).with_name("methods.txt"), results, panel=kept["biomarker"].to_list(), logged=logged)


VIEWS = Views(
    findings.findings,
    [
        Part("biomarkers", "Biomarkers", "Biomarkers", blocks, findings.headline),
        Part("similarity", "Similarity", "Diseases with similar biomarkers", similarity_blocks),
        Part("map", "Map", "The map of diseases", map_blocks, findings.map_headline, _first_picture),
        Part("scan", "Scan", "Exposure-wide scan", scan_views.blocks, scan_views.findings),
    ],
    pages,
    figures={
        "concordance": figures.concordance,
        "biomarker": figures.biomarker_by_chapter,
        "directions": figures.directions,
        "correlations": similarity_figures.correlations,
        "correlation_nulls": similarity_figures.correlation_nulls,
        "cluster_correlations": similarity_figures.cluster_correlations,
        "network": network_figures.network,
        "map": map_figures.disease_map,
        "cluster_profiles": map_figures.cluster_profiles,
        "cluster_pairs": map_figures.cluster_pairs,
        "landmark_clusters": partial(sensitivity_figure, atlas=ATLAS_NAME, clusters=CLUSTERS),
        "landmark_shifts": partial(estimate_shifts, atlas=ATLAS_NAME),
    },
    disease_figures={
        "biomarker_profile": figures.biomarker_profile,
        "neighbourhood": network_figures.neighbourhood,
        "volcano": scan_views.volcano,
    },
    exposure_figures={"exposure_scan": scan_views.exposure_by_chapter},
    paper_tables={"biomarker_repeats": repeats_table},
    standings=standings,
    neighbours=neighbours,
    methods=methods,
)
