"""The steps that compare the profiles: correlations, the network, the map, and how robust the map is."""

from typing import NamedTuple

import numpy as np

from diseasemap_assets.declarations.rows import Row
from diseasemap_assets.declarations.steps import Made, step
from diseasemap_assets.modelling.inputs import Inputs
from diseasemap_assets.modelling.profiles import Profiles, labels_of
from diseasemap_assets.modelling.settings import StabilitySettings
from diseasemap_assets.modelling.stability import describe_stability
from diseasemap_assets.modelling.variations import compare_variations
from diseasemap_assets.plumbing.errors import Skipped
from diseasemap_assets.sources.blood_tests import DEFAULT_PANEL
from diseasemap_assets.stats.arrays import Array
from diseasemap_assets.stats.embedding import Recipe

from . import mapping, similarity, tables
from .network import cross_validated_network
from .robustness import after_landmark, resampled_profiles
from .settings import BiomarkerSettings, MapSettings
from .steps import GROUP, biomarker_fits, outcome_rule, penalised_model

ATLAS_NAME = BiomarkerSettings.heading
MAPPED = [tables.PROFILES, tables.EXPOSURE_SCAN]


def _mapped_profiles(inputs: Inputs) -> Profiles:
    settings = inputs.settings(MapSettings)
    if settings.profiles == "scan":
        table = inputs.table(tables.EXPOSURE_SCAN).rename({"exposure": "biomarker"})
    elif reason := inputs.skip_reason(tables.PROFILES):
        raise Skipped(reason)
    else:
        table = inputs.table(tables.PROFILES)
    return similarity.profiles_in(table, settings.without)


@step(
    GROUP,
    makes=[tables.CORRELATIONS, tables.CORRELATION_NULLS, tables.DIRECTIONS, tables.MAPPED_PEOPLE],
    needs=[MapSettings],
    uses=MAPPED,
    figure="directions",
)
def correlate_profiles(inputs: Inputs) -> Made:
    """Correlates the profiles, with two permutation nulls, and counts raised and lowered risks by biomarker."""
    profiles = _mapped_profiles(inputs)
    settings = inputs.settings(MapSettings)
    if "without" in settings.model_fields_set:
        known = [*inputs.table(tables.PANEL)["biomarker"], *inputs.table(tables.EXPOSURE_SCAN)["exposure"].unique()]
        unknown = [name for name in settings.without if name.lower() not in map(str.lower, [*known, *DEFAULT_PANEL])]
        inputs.notes += [f"map.without names {name}, which is not among the biomarkers." for name in unknown]
    return {
        tables.CORRELATIONS: similarity.correlation_table(profiles),
        tables.CORRELATION_NULLS: list(similarity.correlation_nulls(profiles, inputs.seed)),
        tables.DIRECTIONS: similarity.directions(profiles, settings.min_effect),
        tables.MAPPED_PEOPLE: [{"has_test_set": settings.profiles == "scan"}],
    }


@step(GROUP, makes=[tables.NETWORK, tables.NETWORK_PENALTIES], needs=[tables.CORRELATIONS])
def fit_network(inputs: Inputs) -> Made:
    """Fits the cross-validated graphical-lasso network of diseases."""
    network = cross_validated_network(inputs.fitter, _mapped_profiles(inputs), inputs.seed)
    if network.is_at_edge_of_grid:
        inputs.notes.append("The network's penalty is at the edge of its grid.")
    return {tables.NETWORK: network.edges, tables.NETWORK_PENALTIES: network.penalties}


def _verdict(inputs: Inputs) -> Row:
    return inputs.table(tables.MAP_SUMMARY).select("n_clusters", "silhouette", "p", "verdict").row(0, named=True)


@step(
    GROUP,
    makes=[tables.CLUSTERS, tables.MAP_GRID, tables.MAP_SUMMARY, tables.MAP_SHUFFLES],
    needs=[MapSettings],
    uses=[*MAPPED, tables.LASSO_PROFILES],
    figure="map",
    summarise=_verdict,
)
def map_diseases(inputs: Inputs) -> Made:
    """Maps the profiles with UMAP, searches for the best density clustering, and compares it with a continuum's."""
    settings = inputs.settings(MapSettings)
    by_kind = {"scan" if settings.profiles == "scan" else "ridge": _mapped_profiles(inputs)}
    if "ridge" in by_kind and len(lasso := inputs.table(tables.LASSO_PROFILES)):
        by_kind["lasso"] = similarity.profiles_in(lasso, settings.without)
    is_validated = any(needs.reads_validation for needs in inputs.plan.needs)
    found = mapping.map_profiles(inputs.fitter, by_kind, settings, inputs.seed, with_shuffles=is_validated)
    if not found.summary["is_better_than_null"]:
        inputs.notes.append(found.summary["verdict"])
    return {
        tables.CLUSTERS: found.clusters,
        tables.MAP_GRID: found.grid,
        tables.MAP_SUMMARY: [found.summary],
        tables.MAP_SHUFFLES: found.shuffles,
    }


class MainMap(NamedTuple):
    profiles: Profiles
    labels: Array
    recipe: Recipe


def _main_map(inputs: Inputs) -> MainMap:
    if inputs.settings(MapSettings).profiles == "scan":
        raise Skipped("It is for a map of the biomarker profiles, and this map is of the scan's.")
    recipe = mapping.recipe_of(inputs.table(tables.MAP_SUMMARY))
    return MainMap(_mapped_profiles(inputs), labels_of(inputs.table(tables.CLUSTERS)), recipe)


@step(GROUP, makes=tables.SENSITIVITY, needs=[tables.CLUSTERS])
def vary_biomarker_models(inputs: Inputs) -> Made:
    """Refits and maps again with follow-up starting at each landmark."""
    if not (landmarks := inputs.settings(BiomarkerSettings).landmarks):
        raise Skipped("No landmarks are set under [biomarkers] in study.toml.")
    profiles, labels, recipe = _main_map(inputs)
    model, rule = penalised_model(inputs), outcome_rule(inputs)
    variations = (
        after_landmark(inputs.fitter, model, rule, profiles, recipe, years, inputs.seed) for years in landmarks
    )
    return compare_variations(tables.SENSITIVITY, ATLAS_NAME, profiles, labels, variations)


@step(GROUP, makes=tables.STABILITY, needs=[tables.CLUSTERS, StabilitySettings])
def resample_map(inputs: Inputs) -> Made:
    """Resamples the training set jointly across diseases, and maps and clusters again."""
    settings, seed = inputs.settings(StabilitySettings), inputs.seed
    if not settings.enabled:
        raise Skipped("Cluster stability is switched off in study.toml.")
    profiles, labels, recipe = _main_map(inputs)
    model = penalised_model(inputs)
    rule = outcome_rule(inputs)
    fits = inputs.fits(biomarker_fits)
    copies = resampled_profiles(inputs.fitter, model, rule, profiles, fits, settings.resamples, seed)
    resampled = mapping.cluster_again(inputs.fitter, recipe, copies, seed + 1, "Mapping resamples")
    n_cases = np.array([fits[key].n_cases for key in profiles.keys])
    return describe_stability(tables.STABILITY, ATLAS_NAME, profiles, labels, resampled, n_cases, seed)


MAP_STEPS = [correlate_profiles, fit_network, map_diseases, vary_biomarker_models, resample_map]
