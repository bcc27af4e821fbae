"""How sure each cluster is, in either atlas.

To first order, resampling people moves an estimate by a weighted sum of their influence values. Every disease uses
the same weights, so diseases that share patients move together, as they would in a bootstrap with refits.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from diseasemap_assets.declarations.steps import Made
from diseasemap_assets.stats.arrays import Array
from diseasemap_assets.stats.partitions import permutation_p, stability, variance_between

from .profiles import Profiles
from .tables import StabilityTables

N_PERMUTATIONS = 1000


def multipliers(n_people: int, n_resamples: int, seed: Sequence[int]) -> Array:
    """Each person's extra weight in each resample: plus or minus one, which has the variance of a bootstrap count."""
    signs = np.random.default_rng(seed).integers(0, 2, (n_people, n_resamples), np.int8).astype(np.float32)
    means = signs.sum(axis=0, dtype=float) / max(n_people, 1)
    return 2 * (signs - means.astype(np.float32))


def describe_stability(
    tables: StabilityTables, atlas: str, profiles: Profiles, labels: Array, resampled: Array, n_cases: Array, seed: int
) -> Made:
    """`resampled` has a row of labels for each resample."""
    result = stability(labels, resampled)
    first, second = np.triu_indices(len(labels), 1)
    clusters = [
        {"atlas": atlas, "cluster": label, "n_fits": np.sum(labels == label), "stability": overlap}
        for label, overlap in result.clusters.items()
    ]
    effect = _case_count_effect(labels, np.log(n_cases), len(set(profiles.diseases)), seed)
    return {
        tables.pairs: profiles.pairs(first, second).with_columns(
            atlas=pl.lit(atlas), frequency=result.pairs[first, second]
        ),
        tables.diseases: profiles.frame().with_columns(atlas=pl.lit(atlas), stability=result.items),
        tables.clusters: clusters,
        tables.case_counts: [{"atlas": atlas} | effect],
    }


def _case_count_effect(labels: Array, log_cases: Array, n_diseases: int, seed: int) -> dict[str, float]:
    # A disease's two fits are adjacent and have similar counts, so they are permuted together.
    by_disease = log_cases.reshape(n_diseases, -1)
    random = np.random.default_rng(seed)
    draws = np.array([variance_between(labels, random.permutation(by_disease).ravel()) for _ in range(N_PERMUTATIONS)])
    r2 = variance_between(labels, log_cases)
    return {"r2": r2, "chance_r2": draws.mean(), "p": permutation_p(r2, draws)}
