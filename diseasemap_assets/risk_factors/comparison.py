"""Distances between fits, and whether a disease can be recognised in the other sex."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.spatial.distance import squareform

from ..rows import Rows
from ..stats.arrays import Array
from ..stats.distances import Bhattacharyya
from .fits import Fit
from .outcomes import FitKey

NEAREST_SHARE = 0.05


@dataclass(frozen=True)
class Profiles:
    keys: list[FitKey]
    terms: Sequence[str]
    means: Array
    covs: Array

    @classmethod
    def of(cls, fits: Mapping[FitKey, Fit], keys: Sequence[FitKey], terms: Sequence[str]) -> Profiles:
        """Those of `keys` whose fits have every one of `terms`."""
        keys = [key for key in keys if key in fits and fits[key].has(terms)]
        parts = [fits[key].profile(terms) for key in keys]
        means, covs = (
            np.array([part[i] for part in parts]).reshape(len(keys), *[len(terms)] * (i + 1)) for i in (0, 1)
        )
        return cls(keys, terms, means, covs)

    @cached_property
    def metric(self) -> Bhattacharyya:
        return Bhattacharyya(self.covs)

    @cached_property
    def mean_term(self) -> Array:
        return self.metric.mean_term(self.means)

    @property
    def distance(self) -> Array:
        return self.mean_term + self.metric.shape_term

    def frame(self, suffix: str = "") -> pl.DataFrame:
        return pl.DataFrame(self.keys, {f"disease{suffix}": pl.String, f"sex{suffix}": pl.String}, orient="row")


def distance_table(profiles: Profiles) -> pl.DataFrame:
    a, b = np.nonzero(~np.eye(len(profiles.keys), dtype=bool))
    terms = {
        "mean_term": squareform(profiles.mean_term)[a, b],
        "shape_term": squareform(profiles.metric.shape_term)[a, b],
    }
    pairs = profiles.frame("_a")[a].hstack(profiles.frame("_b")[b]).hstack(pl.DataFrame(terms))
    return pairs.with_columns(distance=pl.col("mean_term") + pl.col("shape_term"))


def identification(distances: pl.DataFrame, diseases: pl.DataFrame) -> tuple[pl.DataFrame, Rows]:
    """Each fit's rank of its other-sex twin, and the shares that are nearest, overall and by category."""
    ranks = pl.concat(
        distances.with_columns(rank=pl.col(column).rank("min").over("disease_a", "sex_a"))
        .filter(pl.col("disease_a") == pl.col("disease_b"))
        .select(distance=pl.lit(name), disease="disease_a", sex="sex_a", rank="rank")
        for name, column in (("bhattacharyya", "distance"), ("first_term", "mean_term"))
    )
    nearest = max(1, int(NEAREST_SHARE * (len(ranks) / 2 - 1)))
    by_category = ranks.join(diseases.select("disease", "category"), on="disease")
    summary = pl.concat([by_category, by_category.with_columns(category=pl.lit("all"))]).group_by(
        "distance", "category"
    )
    shares = {
        "share_nearest": (pl.col("rank") == 1).mean(),
        "share_in_nearest_5_percent": (pl.col("rank") <= nearest).mean(),
    }
    return ranks, summary.agg(n_fits=pl.len(), **shares).to_dicts()
