"""How far the two atlases agree on the diseases that both cluster."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.spatial.distance import squareform

from diseasemap_assets.declarations.rows import Row
from diseasemap_assets.modelling.profiles import labels_of
from diseasemap_assets.plumbing.errors import Skipped
from diseasemap_assets.stats.arrays import Array
from diseasemap_assets.stats.partitions import adjusted_rand, permutation_p

FEWEST_DISEASES = 5


def atlas_agreement(
    risk_distances: pl.DataFrame,
    risk_clusters: pl.DataFrame,
    correlations: pl.DataFrame,
    map_clusters: pl.DataFrame,
    n_draws: int,
    seed: int,
) -> Iterator[Row]:
    """A disease has a risk-factor fit in each sex, so distances and Rand indexes are averaged over the two."""
    shared = sorted(set(risk_clusters["disease"]) & set(map_clusters["disease"]))
    if len(shared) < FEWEST_DISEASES:
        raise Skipped(
            f"Comparing the atlases needs {FEWEST_DISEASES} diseases that both cluster, and there are {len(shared)}."
        )

    def ranks(distances: pl.DataFrame) -> Array:
        pairs = distances.filter(
            pl.col("disease_a") < pl.col("disease_b"),
            pl.col("disease_a").is_in(shared),
            pl.col("disease_b").is_in(shared),
        )
        means = pairs.group_by("disease_a", "disease_b").agg(pl.mean("distance")).sort("disease_a", "disease_b")
        ranked = squareform(means["distance"].rank().to_numpy())
        # How far a disease is from all the others follows its case count, in both atlases, so that part is removed.
        remoteness = ranked.sum(axis=0) / (len(shared) - 2)
        return ranked - remoteness - remoteness[:, None]

    by_biomarkers = ranks(correlations)
    pairs = np.triu_indices(len(shared), 1)
    by_risk_factors = ranks(risk_distances.filter(pl.col("sex_a") == pl.col("sex_b")))[pairs]
    by_sex = [labels_of(own) for own in risk_clusters.filter(pl.col("disease").is_in(shared)).partition_by("sex")]
    on_map = labels_of(map_clusters.filter(pl.col("disease").is_in(shared)))

    def distance_correlation(order: Array) -> float:
        reordered = by_biomarkers[order[pairs[0]], order[pairs[1]]]
        return float(np.corrcoef(by_risk_factors, reordered)[0, 1])

    def cluster_agreement(order: Array) -> float:
        return float(np.mean([adjusted_rand(labels, on_map[order]) for labels in by_sex]))

    measures = {"distances": distance_correlation, "clusters": cluster_agreement}
    random = np.random.default_rng(seed)
    for name, measure in measures.items():
        value = measure(np.arange(len(shared)))
        draws = np.array([measure(random.permutation(len(shared))) for _ in range(n_draws)])
        yield {
            "measure": name,
            "n_diseases": len(shared),
            "value": value,
            "chance": draws.mean(),
            "p": permutation_p(value, draws),
        }
