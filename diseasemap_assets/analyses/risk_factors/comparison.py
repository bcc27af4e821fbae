"""Distances between fits, and whether a disease can be recognised in the other sex."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from scipy.spatial.distance import squareform

from diseasemap_assets.modelling.cox import CoxFits
from diseasemap_assets.modelling.fits import FitKey, estimates_of
from diseasemap_assets.modelling.profiles import Profiles, ordered_pairs
from diseasemap_assets.stats.distances import Bhattacharyya

NEAREST_SHARE = 0.05
DISTANCE_COLUMNS = {"bhattacharyya": "distance", "first_term": "mean_term"}


def profiles_of(fits: CoxFits, keys: Sequence[FitKey], terms: Sequence[str]) -> Profiles:
    """Those of `keys` whose fits have every one of `terms`."""
    estimates = estimates_of(fits)
    keys = [key for key in keys if key in estimates and estimates[key].has(terms)]
    parts = [estimates[key].part(terms) for key in keys]
    n_fits, n_terms = len(keys), len(terms)
    means = np.array([part.mean for part in parts]).reshape(n_fits, n_terms)
    covs = np.array([part.cov for part in parts]).reshape(n_fits, n_terms, n_terms)
    return Profiles(keys, terms, means, covs)


def distance_table(profiles: Profiles) -> pl.DataFrame:
    metric = Bhattacharyya(profiles.covariances)
    first, second = ordered_pairs(len(profiles.keys))
    mean_term = squareform(metric.mean_term(profiles.values))[first, second]
    shape_term = squareform(metric.shape_term)[first, second]
    pairs = profiles.pairs(first, second)
    return pairs.hstack(
        pl.DataFrame({"distance": mean_term + shape_term, "mean_term": mean_term, "shape_term": shape_term})
    )


def twin_ranks(distances: pl.DataFrame) -> pl.DataFrame:
    """For each fit, the rank of the same disease in the other sex among all other fits."""
    parts = []
    for name, column in DISTANCE_COLUMNS.items():
        ranked = distances.with_columns(rank=pl.col(column).rank("min").over("disease_a", "sex_a"))
        twins = ranked.filter(pl.col("disease_a") == pl.col("disease_b"))
        parts.append(twins.select(distance=pl.lit(name), disease="disease_a", sex="sex_a", rank="rank"))
    return pl.concat(parts)


def identification_summary(ranks: pl.DataFrame, diseases: pl.DataFrame) -> pl.DataFrame:
    """The shares of twins that are nearest, overall and by category."""
    n_other_fits = len(ranks) / len(DISTANCE_COLUMNS) - 1
    last_near_rank = max(1, int(NEAREST_SHARE * n_other_fits))
    by_category = ranks.join(diseases.select("disease", "category"), on="disease")
    overall = by_category.with_columns(category=pl.lit("all"))
    return (
        pl.concat([by_category, overall])
        .group_by("distance", "category")
        .agg(
            n_fits=pl.len(),
            share_nearest=(pl.col("rank") == 1).mean(),
            share_in_nearest_5_percent=(pl.col("rank") <= last_near_rank).mean(),
        )
    )
