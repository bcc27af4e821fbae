"""The UMAP map: the search for its clusters, their stability over seeds, and the same search on a continuum."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from diseasemap_assets.declarations.rows import Row, Rows
from diseasemap_assets.modelling.fitter import Fitter
from diseasemap_assets.modelling.profiles import Profiles
from diseasemap_assets.stats.arrays import Array
from diseasemap_assets.stats.embedding import (
    Map,
    OtherScores,
    Recipe,
    best,
    continuum_like,
    grid,
    other_scores,
    search,
    silhouette,
)
from diseasemap_assets.stats.partitions import NOISE, adjusted_rand, permutation_p

from .settings import MapSettings
from .similarity import require_size

FEWEST_DISEASES = 6
CLUSTERED = "Its clusters are tighter than those in every draw from a continuum with the same correlations."
CONTINUOUS = "There is no evidence of separate clusters: the diseases may form a continuum, with groups as its regions."


@dataclass(frozen=True)
class DiseaseMap:
    clusters: pl.DataFrame
    grid: Rows
    summary: Row
    shuffles: Rows


def map_profiles(
    fitter: Fitter, by_kind: Mapping[str, Profiles], settings: MapSettings, seed: int, with_shuffles: bool
) -> DiseaseMap:
    """The first kind of profile is the one mapped. The others only add to the grid."""
    kind, profiles = next(iter(by_kind.items()))
    require_size(profiles, FEWEST_DISEASES, 2, "A map")
    recipes = grid(len(profiles.diseases), settings.n_neighbors, settings.min_dist, settings.eps, settings.min_size)
    tasks = ((name, (other.values, seed)) for name, other in by_kind.items())
    searches = fitter.map(_search, recipes, tasks, "Searching for the map", len(by_kind))
    chosen = best([candidate for candidate, _ in searches[kind]])

    random = np.random.default_rng(seed)
    draws = ((copy, (continuum_like(profiles.values, random), seed)) for copy in range(settings.shuffles))
    nulls = fitter.map(_best, recipes, draws, "Mapping draws from a continuum", settings.shuffles)
    null_scores = np.array([nulls[copy].silhouette for copy in sorted(nulls)])
    has_clusters = chosen.silhouette > null_scores.max()
    reseeded = cluster_again(
        fitter, chosen.recipe, [profiles.values] * settings.seeds, seed + 1, "Mapping with other seeds"
    )

    summary = _describe(chosen) | {
        "profile_silhouette": silhouette(profiles.values, chosen.labels),
        "seed_ari": np.mean([adjusted_rand(chosen.labels, labels) for labels in reseeded]),
        "null_silhouette": null_scores.mean(),
        "null_model": "normal",
        "p": permutation_p(chosen.silhouette, null_scores),
        "is_better_than_null": has_clusters,
        "verdict": CLUSTERED if has_clusters else CONTINUOUS,
    }
    tried = [
        {"kind": name, "position": position, "is_chosen": candidate is chosen} | scores._asdict() | _describe(candidate)
        for name, candidates in searches.items()
        for position, (candidate, scores) in enumerate(candidates)
    ]
    clusters = _clusters(profiles, chosen).with_columns(x=chosen.points[:, 0], y=chosen.points[:, 1])
    shuffles = _shuffled_maps(fitter, profiles, recipes, settings.shuffles, seed) if with_shuffles else []
    return DiseaseMap(clusters, tried, summary, shuffles)


def _shuffled_maps(fitter: Fitter, profiles: Profiles, recipes: list[Recipe], n_copies: int, seed: int) -> Rows:
    """The published baseline of the validation score. A shuffle removes what any two diseases share."""
    random = np.random.default_rng(seed)
    copies = ((copy, (random.permuted(profiles.values, axis=0), seed)) for copy in range(n_copies))
    maps = fitter.map(_best, recipes, copies, "Mapping shuffled profiles", n_copies)
    return [
        row | {"shuffle": copy + 1, "silhouette": shuffled.silhouette}
        for copy, shuffled in maps.items()
        for row in _clusters(profiles, shuffled).iter_rows(named=True)
    ]


def cluster_again(fitter: Fitter, recipe: Recipe, copies: Sequence[Array], first_seed: int, label: str) -> Array:
    """The chosen recipe's labels, from 1, for each copy of the profiles. Each has the next seed."""
    tasks = ((copy, (values, first_seed + copy)) for copy, values in enumerate(copies))
    maps = fitter.map(_best, [recipe], tasks, label, len(copies))
    return np.array([np.where(maps[copy].labels == NOISE, NOISE, maps[copy].labels + 1) for copy in range(len(copies))])


def recipe_of(summary: pl.DataFrame) -> Recipe:
    return Recipe(*summary.select(Recipe._fields).row(0))


def _search(recipes: list[Recipe], task: tuple[Array, int]) -> list[tuple[Map, OtherScores]]:
    return [
        (candidate, other_scores(candidate.points, candidate.labels)) for candidate in search(task[0], recipes, task[1])
    ]


def _best(recipes: list[Recipe], task: tuple[Array, int]) -> Map:
    return best(list(search(task[0], recipes, task[1])))


def _describe(candidate: Map) -> Row:
    counts = {"n_clusters": candidate.labels.max() + 1, "share_noise": np.mean(candidate.labels == NOISE)}
    return candidate.recipe._asdict() | counts | {"silhouette": candidate.silhouette}


def _clusters(profiles: Profiles, chosen: Map) -> pl.DataFrame:
    return pl.DataFrame({"disease": profiles.diseases, "cluster": pl.Series(chosen.labels + 1).replace(0, None)})
