"""The steps that compare the profiles: correlations, the network, the map, and how robust the map is."""

from typing import NamedTuple

import numpy as np

from diseasemap_assets.declarations.results import Results
from diseasemap_assets.declarations.steps import Made, Summary, step
from diseasemap_assets.modelling.inputs import Inputs
from diseasemap_assets.modelling.profiles import Profiles, labels_of
from diseasemap_assets.modelling.settings import StabilitySettings, why_no_stability
from diseasemap_assets.modelling.stability import describe_stability
from diseasemap_assets.modelling.variations import compare_variations
from diseasemap_assets.plumbing.errors import Skipped
from diseasemap_assets.sources.blood_tests import DEFAULT_PANEL
from diseasemap_assets.stats.arrays import Array
from diseasemap_assets.stats.embedding import Recipe
from diseasemap_assets.study.settings import Settings

from . import mapping, similarity, tables
from .network import cross_validated_network
from .robustness import after_landmark, resampled_profiles
from .settings import BiomarkerSettings, MapSettings
from .steps import GROUP, biomarker_fits, choose_panel, outcome_rule, penalised_model

ATLAS_NAME = BiomarkerSettings.heading
MAPPED = [tables.PROFILES, tables.EXPOSURE_SCAN]
PROFILE_COLUMNS = [f"{schema.name}.log_hr" for schema in MAPPED]


def _why_no_map(settings: Settings) -> str | None:
    return None if settings[MapSettings].profiles == "scan" else choose_panel.why_off(settings)


def _why_not_refitted(settings: Settings) -> str | None:
    is_of_scan = settings[MapSettings].profiles == "scan"
    return "It is for a map of the biomarker profiles, and this map is of the scan's." if is_of_scan else None


def _why_no_landmarks(settings: Settings) -> str | None:
    if not settings[BiomarkerSettings].landmarks:
        return "No landmarks are set under [biomarkers] in study.toml."
    return _why_not_refitted(settings)


def _why_not_resampled(settings: Settings) -> str | None:
    return why_no_stability(settings) or _why_not_refitted(settings)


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
    why_off=_why_no_map,
    figure="directions",
    lineage=dict.fromkeys(["biomarker_correlations.r", "biomarker_correlations.distance"], PROFILE_COLUMNS),
)
def correlate_profiles(inputs: Inputs) -> Made:
    """Correlates the diseases' biomarker profiles (Murad and Melamud, Fig. 3), with two permutation nulls."""
    profiles = _mapped_profiles(inputs)
    settings = inputs.settings(MapSettings)
    if "without" in settings.model_fields_set:
        known = [*inputs.table(tables.PANEL)["biomarker"], *inputs.table(tables.EXPOSURE_SCAN)["exposure"].unique()]
        unknown = [name for name in settings.without if name.lower() not in map(str.lower, [*known, *DEFAULT_PANEL])]
        inputs.notes += [f"map.without names {name}, which is not among the biomarkers." for name in unknown]
    return {
        tables.CORRELATIONS: similarity.correlation_table(profiles, inputs.seed),
        tables.CORRELATION_NULLS: list(similarity.correlation_nulls(profiles, inputs.seed)),
        tables.DIRECTIONS: similarity.directions(profiles, settings.min_effect),
        tables.MAPPED_PEOPLE: [{"has_test_set": settings.profiles == "scan"}],
    }


@step(
    GROUP,
    makes=[tables.NETWORK, tables.NETWORK_PENALTIES],
    needs=[tables.CORRELATIONS],
    lineage={"biomarker_network.partial_r": ["biomarker_correlations.r"]},
)
def fit_network(inputs: Inputs) -> Made:
    """Fits the cross-validated graphical-lasso network of diseases, from their biomarker profiles."""
    network = cross_validated_network(inputs.fitter, _mapped_profiles(inputs), inputs.seed)
    if network.is_at_edge_of_grid:
        inputs.notes.append("The network's penalty is at the edge of its grid.")
    return {tables.NETWORK: network.edges, tables.NETWORK_PENALTIES: network.penalties}


def _verdict(results: Results) -> Summary:
    found = results.row("map_summary")
    return {"map clusters": found["n_clusters"], "map silhouette": found["silhouette"], "verdict": found["verdict"]}


@step(
    GROUP,
    makes=[tables.CLUSTERS, tables.MAP_GRID, tables.MAP_SUMMARY, tables.MAP_SHUFFLES],
    needs=[MapSettings],
    uses=[*MAPPED, tables.LASSO_PROFILES],
    why_off=_why_no_map,
    figure="map",
    summarise=_verdict,
    lineage=dict.fromkeys(["biomarker_clusters.x", "biomarker_clusters.y"], PROFILE_COLUMNS),
)
def map_diseases(inputs: Inputs) -> Made:
    """Maps the biomarker profiles with UMAP (Murad and Melamud, Fig. 4), and finds the best density clustering."""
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
    recipe = mapping.recipe_of(inputs.table(tables.MAP_SUMMARY))
    return MainMap(_mapped_profiles(inputs), labels_of(inputs.table(tables.CLUSTERS)), recipe)


@step(GROUP, makes=tables.SENSITIVITY, needs=[tables.CLUSTERS], why_off=_why_no_landmarks)
def vary_biomarker_models(inputs: Inputs) -> Made:
    """Refits the biomarker models and maps them, with follow-up starting at each landmark."""
    landmarks = inputs.settings(BiomarkerSettings).landmarks
    profiles, labels, recipe = _main_map(inputs)
    model, rule = penalised_model(inputs), outcome_rule(inputs)
    variations = (
        after_landmark(inputs.fitter, model, rule, profiles, recipe, years, inputs.seed) for years in landmarks
    )
    return compare_variations(tables.SENSITIVITY, ATLAS_NAME, profiles, labels, variations)


@step(
    GROUP,
    makes=tables.STABILITY,
    named="biomarker_stability",
    needs=[tables.CLUSTERS, StabilitySettings],
    why_off=_why_not_resampled,
)
def resample_map(inputs: Inputs) -> Made:
    """Finds how sure each cluster of the map is, by resampling the training set jointly across diseases."""
    settings, seed = inputs.settings(StabilitySettings), inputs.seed
    profiles, labels, recipe = _main_map(inputs)
    model = penalised_model(inputs)
    rule = outcome_rule(inputs)
    fits = inputs.fits(biomarker_fits)
    copies = resampled_profiles(inputs.fitter, model, rule, profiles, fits, settings.resamples, seed)
    resampled = mapping.cluster_again(inputs.fitter, recipe, copies, seed + 1, "Mapping resamples")
    n_cases = np.array([fits[key].n_cases for key in profiles.keys])
    return describe_stability(tables.STABILITY, ATLAS_NAME, profiles, labels, resampled, n_cases, seed)


MAP_STEPS = [correlate_profiles, fit_network, map_diseases, vary_biomarker_models, resample_map]
