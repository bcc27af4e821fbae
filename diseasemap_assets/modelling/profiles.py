"""Profiles: each fit's log hazard ratios on the terms by which diseases are compared."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from diseasemap_assets.stats.arrays import Array
from diseasemap_assets.stats.partitions import NOISE

from .fits import FitKey


@dataclass(frozen=True)
class Profiles:
    keys: Sequence[FitKey]
    terms: Sequence[str]
    values: Array  # fits x terms
    covs: Array | None = None  # fits x terms x terms; a penalised fit has none

    @property
    def diseases(self) -> list[str]:
        return [key.disease for key in self.keys]

    @property
    def covariances(self) -> Array:
        assert self.covs is not None
        return self.covs

    def frame(self, suffix: str = "") -> pl.DataFrame:
        """The keys, as the columns disease and sex."""
        schema = {f"disease{suffix}": pl.String, f"sex{suffix}": pl.String}
        return pl.DataFrame(list(map(tuple, self.keys)), schema, orient="row")

    def pairs(self, first: Array, second: Array) -> pl.DataFrame:
        return self.frame("_a")[first].hstack(self.frame("_b")[second])


def ordered_pairs(n_items: int) -> tuple[Array, Array]:
    """Every two different items, in both orders."""
    first, second = np.nonzero(~np.eye(n_items, dtype=bool))
    return first, second


def labels_of(clusters: pl.DataFrame) -> Array:
    return clusters["cluster"].fill_null(NOISE).to_numpy()
