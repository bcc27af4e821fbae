"""The biomarker atlas and the scan in the report, and in `diseasemap check`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from diseasemap_assets.cohort.tables import EXPOSURES
from diseasemap_assets.cohort.variables import variables_in
from diseasemap_assets.declarations.analysis import Lines, Neighbours, Part, Standing, Views
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.declarations.text import (
    MOST_ROWS,
    Block,
    Paragraph,
    Picture,
    TextTable,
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
    map_group,
    members_table,
    memberships,
    sensitivity_figure,
    sensitivity_table,
)
from diseasemap_assets.modelling.fits import FitKey
from diseasemap_assets.modelling.inputs import Inputs
from diseasemap_assets.sources.blood_tests import BLOOD_TESTS

from . import figures, map_figures, similarity_figures, tables

ATLAS_NAME, CLUSTERS = "biomarkers", tables.CLUSTERS.name
SCAN_UNIT = pl.coalesce(
    pl.format("an SD of {}", pl.col("sd").round_sig_figs(3)), pl.col("per").replace("sd", None), pl.lit("an SD")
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


def findings(results: Results) -> Iterator[str]:
    if results.has("biomarker_selection"):
        yield _models_finding(results)
    summary = results.row("map_summary")
    if summary and not summary["n_clusters"]:
        yield "The map has no groups: its diseases are too few, or too evenly spread."
    elif summary:
        yield (
            f"The map has {counted(summary['n_clusters'], map_group(results))}"
            f"{how_many_are_stable(results, ATLAS_NAME)}. {summary['verdict'].removesuffix('.')} (silhouette "
            f"{summary['silhouette']:.2f} against {summary['null_silhouette']:.2f}, {p_value(summary['p'])})."
        )
    if len(scan := results["exposure_scan"]):
        yield (
            f"The scan tested {counted(scan['exposure'].n_unique(), 'exposure')} against "
            f"{counted(scan['disease'].n_unique(), 'disease')}, "
            f"and found {counted(int((scan['q'] < 0.05).sum()), 'association')} at a false discovery rate of 5%."
        )


def _models_finding(results: Results) -> str:
    models, n_kept = results["biomarker_models"], len(results["biomarker_panel"].filter("is_kept"))
    sentence = (
        f"Biomarkers: {counted(len(models), 'disease')} had enough cases for a model on "
        f"{counted(n_kept, 'biomarker')}, in {results.people_in(ATLAS_NAME)} people."
    )
    if models.is_empty():
        sentence += f" A model needs {results.settings[ATLAS_NAME]['min_cases']:,} cases (biomarkers.min_cases)."
    if models["c_index"].count():
        with_them, without = models.select(pl.mean("c_index", "confounders_c_index")).row(0)
        sentence += f" The mean test C-index is {with_them:.2f}, against {without:.2f} for the confounders alone."
    return sentence


def dropped_table(results: Results) -> Iterator[Block]:
    dropped = results["biomarker_panel"].filter(is_kept=False)
    yield table_of(results, "Dropped biomarkers", dropped, biomarker="Biomarker", reason="Reason").folded()


def blocks(results: Results) -> Iterator[Block]:
    concordance = Picture("concordance", "No disease has enough cases for a model.")
    yield from step_blocks(results, "summarise_ensembles", "Profiles", concordance, Picture("biomarker"))
    reason = results.skip_reason("correlate_profiles")
    if reason and reason == results.skip_reason("summarise_ensembles"):
        return
    yield from step_blocks(
        results,
        "correlate_profiles",
        "Similarity",
        *map(Picture, ("directions", "correlations", "correlation_nulls", "network")),
        *gap_if_skipped(results, "fit_network", "The network"),
    )
    yield from step_blocks(
        results,
        "map_diseases",
        "The map",
        Picture("map"),
        Paragraph("Hold Shift and scroll to zoom the map, drag to pan, and double-click to reset.", is_note=True),
        _map_table(results),
        members_table(results, ATLAS_NAME, CLUSTERS, map_group(results)),
        *gap_if_skipped(results, "resample_map", "Stability"),
        Picture("cluster_profiles"),
        Picture("cluster_pairs"),
        sensitivity_table(results, ATLAS_NAME),
        Picture("landmark_clusters"),
        Picture("landmark_shifts"),
        *gap_if_skipped(results, "vary_biomarker_models", "Landmarks"),
    )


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


def scan_blocks(results: Results) -> Iterator[Block]:
    if not results.settings["scan"]["exposures"]:
        return
    strongest = results.shown("exposure_scan").sort("p", maintain_order=True).with_columns(per=SCAN_UNIT)
    yield table_of(
        results,
        "The strongest associations",
        strongest,
        limit=MOST_ROWS,
        disease="Disease",
        exposure="Exposure",
        n_cases="Cases",
        log_hr="Log HR",
        per="For",
        q="q",
    )
    yield from gap_if_skipped(results, "scan", "The scan")


def standings(results: Results) -> Iterator[Standing]:
    in_cluster = memberships(results, ATLAS_NAME, CLUSTERS, map_group(results))
    scores = {
        row[
            "disease"
        ]: f" Test C-index {row['c_index']:.2f}, against {row['confounders_c_index']:.2f} without biomarkers."
        for row in results["biomarker_models"].drop_nulls("c_index").to_dicts()
    }
    for fit in results.shown("biomarker_selection").to_dicts():
        yield Standing.of(
            fit, "Biomarkers", scores.get(fit["disease"], "") + in_cluster.get(FitKey(fit["disease"]), "")
        )


def neighbours(results: Results) -> Iterator[Neighbours]:
    pairs = results["biomarker_correlations"].with_columns(value="r")
    yield Neighbours("Nearest by biomarkers", "Correlation", pairs, is_largest_first=True)


def methods(results: Results) -> str:
    kept = results["biomarker_panel"].filter("is_kept")
    titles = [BLOOD_TESTS[name].title if name in BLOOD_TESTS else name for name in kept["biomarker"]]
    logged = kept.filter("is_logged")["biomarker"].to_list()
    return prose(Path(__file__).with_name("methods.txt"), results, panel=titles, logged=logged)


VIEWS = Views(
    findings,
    dropped_table,
    [
        Part("biomarkers", "Biomarkers", "Biomarker atlas", blocks),
        Part("scan", "Scan", "Exposure-wide scan", scan_blocks),
    ],
    figures={
        "concordance": figures.concordance,
        "biomarker": figures.biomarker_by_chapter,
        "directions": figures.directions,
        "correlations": similarity_figures.correlations,
        "correlation_nulls": similarity_figures.correlation_nulls,
        "network": similarity_figures.network,
        "map": map_figures.disease_map,
        "cluster_profiles": map_figures.cluster_profiles,
        "cluster_pairs": map_figures.cluster_pairs,
        "landmark_clusters": partial(sensitivity_figure, atlas=ATLAS_NAME, clusters=CLUSTERS),
        "landmark_shifts": partial(estimate_shifts, atlas=ATLAS_NAME),
    },
    disease_figures={"biomarker_profile": figures.biomarker_profile, "volcano": figures.volcano},
    standings=standings,
    neighbours=neighbours,
    methods=methods,
)
