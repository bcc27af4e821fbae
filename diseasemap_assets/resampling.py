"""How sure each cluster is, in either atlas.

To first order, resampling people moves an estimate by a weighted sum of their influence values. Every disease uses
the same weights, so diseases that share patients move together, as they would in a bootstrap with refits.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from .stats.arrays import Array
from .stats.partitions import permutation_p, stability, variance_between
from .variations import Key

N_PERMUTATIONS = 1000


def multipliers(n_people: int, n_resamples: int, seed: Sequence[int]) -> Array:
    """Each person's extra weight in each resample: plus or minus one, which has the variance of a bootstrap count."""
    signs = np.random.default_rng(seed).integers(0, 2, (n_people, n_resamples), np.int8).astype(np.float32)
    return 2 * (signs - signs.mean(axis=0, dtype=float).astype(np.float32))


def stability_tables(
    atlas: str, keys: Sequence[Key], labels: Array, resampled: Array, n_cases: Array, seed: int
) -> list[Any]:
    """Pairs, diseases, clusters, and the effect of case counts."""
    result = stability(labels, resampled)
    fits = pl.DataFrame(keys, {"disease": pl.String, "sex": pl.String}, orient="row")
    a, b = np.triu_indices(len(keys), 1)
    pairs = fits[a].rename(lambda name: f"{name}_a").hstack(fits[b].rename(lambda name: f"{name}_b"))
    clusters = [
        {"atlas": atlas, "cluster": label, "n_fits": np.sum(labels == label), "stability": value}
        for label, value in result.clusters.items()
    ]
    return [
        pairs.with_columns(atlas=pl.lit(atlas), frequency=result.pairs[a, b]),
        fits.with_columns(atlas=pl.lit(atlas), stability=result.items),
        clusters,
        [{"atlas": atlas} | _case_count_effect(labels, np.log(n_cases), fits["disease"].n_unique(), seed)],
    ]


def _case_count_effect(labels: Array, log_cases: Array, n_diseases: int, seed: int) -> dict[str, float]:
    # A disease's two fits are adjacent and have similar counts, so they are permuted together.
    by_disease, random = log_cases.reshape(n_diseases, -1), np.random.default_rng(seed)
    draws = np.array([variance_between(labels, random.permutation(by_disease).ravel()) for _ in range(N_PERMUTATIONS)])
    r2 = variance_between(labels, log_cases)
    return {"r2": r2, "chance_r2": draws.mean(), "p": permutation_p(r2, draws)}
