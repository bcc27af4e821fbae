"""Checks that every disease which got past an inclusion criterion meets it. Each returns the fits that do not."""

from collections.abc import Callable
from functools import wraps

import numpy as np
import polars as pl

from diseasemap_assets.declarations.steps import Check
from diseasemap_assets.modelling.inputs import Inputs, naming
from diseasemap_assets.stats.distances import benjamini_hochberg

from . import tables
from .selection import unstable_eigenvalues
from .settings import RiskFactorSettings

Criterion = Callable[[pl.DataFrame, RiskFactorSettings], pl.DataFrame]


def _after(selection: pl.DataFrame, status: str) -> pl.DataFrame:
    return selection.filter(pl.col("status").is_in(tables.statuses_after(status)))


def _with_q(family: pl.DataFrame, p: str) -> pl.DataFrame:
    p_values = family[p].fill_null(1.0).to_numpy()
    return family.with_columns(_q=pl.Series(benjamini_hochberg(p_values)))


def has_enough_cases(selection: pl.DataFrame, settings: RiskFactorSettings) -> pl.DataFrame:
    """Every fitted disease has the minimum number of cases."""
    return _after(selection, "too_few_cases").filter(pl.col("n_cases") < settings.min_cases)


def has_successful_fit(selection: pl.DataFrame, settings: RiskFactorSettings) -> pl.DataFrame:
    """Every fit that went on has an estimate with a positive definite covariance matrix."""
    return _after(selection, "fit_failed").filter(
        ~(pl.col("smallest_eigenvalue") > 0).fill_null(False) | pl.col("wald_p").is_null()
    )


def has_stable_covariance(selection: pl.DataFrame, settings: RiskFactorSettings) -> pl.DataFrame:
    """No fit that went on has an outlying eigenvalue for its sex."""
    outliers = [selection.clear()]
    for family in _after(selection, "fit_failed").partition_by("sex"):
        largest, smallest = (family[f"{end}_eigenvalue"].to_numpy() for end in ("largest", "smallest"))
        outliers.append(family.filter(np.logical_or(*unstable_eigenvalues(largest, smallest, settings))))
    return _after(pl.concat(outliers), "unstable_covariance")


def is_significant(selection: pl.DataFrame, settings: RiskFactorSettings) -> pl.DataFrame:
    """Every fit that went on has a significant profile after Bonferroni's adjustment."""
    family = _after(selection, "unstable_covariance")
    bonferroni_p = pl.col("wald_p") * pl.len().over("sex")
    return _after(family.filter(bonferroni_p >= settings.alpha), "not_significant")


def has_proportional_hazards(selection: pl.DataFrame, settings: RiskFactorSettings) -> pl.DataFrame:
    """No fit that went on fails the proportional-hazards test, unless the study only flags those that do."""
    families = [_with_q(family, "ph_p") for family in _after(selection, "not_significant").partition_by("sex")]
    if not families:
        return selection.clear()
    is_allowed = pl.col("is_non_proportional") & (settings.non_proportional == "flag")
    return _after(pl.concat(families), "non_proportional").filter((pl.col("_q") < settings.alpha) & ~is_allowed)


def is_in_both_sexes(selection: pl.DataFrame, settings: RiskFactorSettings) -> pl.DataFrame:
    """Every compared disease has the same status in women and men."""
    return _after(selection, "one_sex_only").filter(pl.len().over("disease", "status") != 2)


def has_no_sex_difference(selection: pl.DataFrame, settings: RiskFactorSettings) -> pl.DataFrame:
    """No clustered disease differs between the sexes. It needs the sex test's p-value as `sex_p`."""
    family = _with_q(_after(selection, "one_sex_only").unique("disease", maintain_order=True), "sex_p")
    return family.filter(pl.col("status") == "clustered", (pl.col("_q") < settings.alpha) | pl.col("sex_p").is_null())


BETWEEN_SEXES: list[Criterion] = [is_in_both_sexes, has_no_sex_difference]
CRITERIA: list[Criterion] = [
    has_enough_cases,
    has_successful_fit,
    has_stable_covariance,
    is_significant,
    has_proportional_hazards,
    *BETWEEN_SEXES,
]


def has_both_sexes(inputs: Inputs) -> bool:
    return bool((inputs.table(tables.TERMS)["sex"] == "both").any())


def as_check(criterion: Criterion) -> Check:
    @wraps(criterion)
    def check(inputs: Inputs) -> str | None:
        if criterion in BETWEEN_SEXES and not has_both_sexes(inputs):
            return None
        sex_tests = inputs.table(tables.SEX_DIFFERENCES).select("disease", sex_p="p")
        selection = inputs.table(tables.SELECTION).join(sex_tests, on="disease", how="left")
        wrongly_kept = criterion(selection, inputs.settings(RiskFactorSettings))
        return naming("These were kept but do not meet it", wrongly_kept["disease"])

    return check
