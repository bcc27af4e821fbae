"""UMAP maps of profiles, and the search for their best density clustering."""

import threading
from collections.abc import Iterator, Sequence
from itertools import groupby, product
from typing import NamedTuple

import numpy as np

from .arrays import Array
from .partitions import NOISE

# UMAP uses numba's parallel loops, which abort the process if two threads enter them on a machine with no OpenMP.
_ONE_AT_A_TIME = threading.Lock()


class Recipe(NamedTuple):
    n_neighbors: int
    min_dist: float
    method: str
    eps: float | None
    min_size: int


class Map(NamedTuple):
    recipe: Recipe
    points: Array
    labels: Array
    silhouette: float


class OtherScores(NamedTuple):
    calinski_harabasz: float
    davies_bouldin: float


def grid(
    n_items: int, n_neighbors: Sequence[int], min_dist: Sequence[float], eps: Sequence[float], min_size: Sequence[int]
) -> list[Recipe]:
    neighbourhoods = sorted({min(size, n_items - 1) for size in n_neighbors})
    methods = [("hdbscan", None), *(("dbscan", radius) for radius in eps)]
    sizes = sorted({min(size, n_items) for size in min_size})
    return [Recipe(k, d, *method, size) for k, d, method, size in product(neighbourhoods, min_dist, methods, sizes)]


def search(profiles: Array, recipes: Sequence[Recipe], seed: int) -> Iterator[Map]:
    for (n_neighbors, min_dist), group in groupby(recipes, lambda recipe: recipe[:2]):
        points = _embed(profiles, n_neighbors, min_dist, seed)
        scores: dict[bytes, float] = {}  # many recipes give the same labels
        for recipe in group:
            labels = _cluster(points, recipe)
            if (key := labels.tobytes()) not in scores:
                scores[key] = silhouette(points, labels)
            yield Map(recipe, points, labels, scores[key])


def best(maps: Sequence[Map]) -> Map:
    """The highest silhouette; of equals, the first."""
    return max(maps, key=lambda candidate: round(candidate.silhouette, 9))


def continuum_like(profiles: Array, random: np.random.Generator) -> Array:
    """As many draws from one normal distribution with the profiles' own mean and covariance, of whatever rank."""
    n_profiles = len(profiles)
    mean = profiles.mean(axis=0)
    mixing = random.standard_normal((n_profiles, n_profiles))
    return np.asarray(mean + mixing @ (profiles - mean) / np.sqrt(n_profiles - 1))


def silhouette(points: Array, labels: Array) -> float:
    """Noise points score 0. Dropping them would reward a clustering for discarding most diseases."""
    from sklearn.metrics import silhouette_samples

    is_clustered = labels != NOISE
    if not 1 < len(np.unique(labels[is_clustered])) < is_clustered.sum():
        return 0.0
    return float(silhouette_samples(points[is_clustered], labels[is_clustered]).sum() / len(labels))


def other_scores(points: Array, labels: Array) -> OtherScores:
    """Of the clustered points."""
    from sklearn.metrics import calinski_harabasz_score, davies_bouldin_score

    points, labels = points[labels != NOISE], labels[labels != NOISE]
    if not 1 < len(np.unique(labels)) < len(labels):
        return OtherScores(np.nan, np.nan)
    return OtherScores(float(calinski_harabasz_score(points, labels)), float(davies_bouldin_score(points, labels)))


def _embed(profiles: Array, n_neighbors: int, min_dist: float, seed: int) -> Array:
    from umap import UMAP

    # PCA starts it, as the spectral start's eigen-solver can differ from run to run.
    # The original layout is the paper's, and it compiles in a tenth of the newer one's time.
    reducer = UMAP(
        n_neighbors=n_neighbors, min_dist=min_dist, init="pca", random_state=seed, n_jobs=1, compatibility_layout=True
    )
    with _ONE_AT_A_TIME:
        return np.asarray(reducer.fit_transform(profiles), dtype=float)


def _cluster(points: Array, recipe: Recipe) -> Array:
    from sklearn.cluster import DBSCAN, HDBSCAN

    if recipe.method == "dbscan":
        return np.asarray(DBSCAN(eps=recipe.eps, min_samples=recipe.min_size).fit_predict(points))
    return np.asarray(HDBSCAN(min_cluster_size=recipe.min_size, copy=True).fit_predict(points))
