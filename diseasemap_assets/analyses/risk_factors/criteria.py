"""The inclusion criteria, as checks that every fit which got past one meets it. Each rule returns those that do not."""

from collections.abc import Callable
from functools import wraps

import numpy as np
import polars as pl

from diseasemap_assets.declarations.results import SEX_WORDS, Results
from diseasemap_assets.declarations.steps import Criterion
from diseasemap_assets.modelling.inputs import Inputs, naming
from diseasemap_assets.outcomes.tables import DISEASES
from diseasemap_assets.stats.distances import benjamini_hochberg

from . import tables
from .selection import unstable_eigenvalues
from .settings import RiskFactorSettings

Rule = Callable[[pl.DataFrame, RiskFactorSettings], pl.DataFrame]


def _after(selection: pl.DataFrame, status: str) -> pl.DataFrame:
    return selection.filter(pl.col("status").is_in(tables.statuses_after(status)))


def _with_q(family: pl.DataFrame, p: str) -> pl.DataFrame:
    p_values = family[p].fill_null(1.0).to_numpy()
    return family.with_columns(_q=pl.Series(benjamini_hochberg(p_values)))


def is_comparable(selection: pl.DataFrame, settings: RiskFactorSettings) -> pl.DataFrame:
    """The release's edition of ICD-10 has a code of every disease that went on."""
    return _after(selection, "not_comparable").filter(~pl.col("is_comparable"))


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
    """Every compared disease passed the other criteria in both women and men."""
    return _after(selection, "one_sex_only").filter(pl.len().over("disease", "status") != 2)


def has_no_sex_difference(selection: pl.DataFrame, settings: RiskFactorSettings) -> pl.DataFrame:
    """No clustered disease's profile differs between the sexes, after adjusting for the false discovery rate."""
    family = _with_q(_after(selection, "one_sex_only").unique("disease", maintain_order=True), "sex_p")
    return family.filter(pl.col("status") == "clustered", (pl.col("_q") < settings.alpha) | pl.col("sex_p").is_null())


def has_both_sexes(inputs: Inputs) -> bool:
    return bool((inputs.table(tables.TERMS)["sex"] == "both").any())


def _criterion(rule: Rule, status: str, source: str, *settings: str) -> Criterion:
    """`status` is that of the fits which the rule removes."""

    @wraps(rule)
    def check(inputs: Inputs) -> str | None:
        if rule in (is_in_both_sexes, has_no_sex_difference) and not has_both_sexes(inputs):
            return None
        sex_tests = inputs.table(tables.SEX_DIFFERENCES).select("disease", sex_p="p")
        diseases = inputs.table(DISEASES).select("disease", "is_comparable")
        selection = (
            inputs.table(tables.SELECTION).join(diseases, on="disease").join(sex_tests, on="disease", how="left")
        )
        wrongly_kept = rule(selection, inputs.settings(RiskFactorSettings))
        return naming("These were kept but do not meet it", wrongly_kept["disease"])

    def removed(results: Results) -> list[str]:
        fits = results["disease_selection"].filter(status=status).select("disease", "sex")
        return [f"{disease} ({SEX_WORDS[sex]})" for disease, sex in fits.iter_rows()]

    return Criterion(check, source, removed, settings=[f"risk_factors.{name}" for name in settings])


TABLE_1 = "Webster et al., Table 1"
CRITERIA = [
    _criterion(is_comparable, "not_comparable", "Not in the paper, which has one edition of ICD-10"),
    _criterion(has_enough_cases, "too_few_cases", f'{TABLE_1}, "Successful fit"', "min_cases"),
    _criterion(has_successful_fit, "fit_failed", f'{TABLE_1}, "Successful fit"'),
    _criterion(
        has_stable_covariance,
        "unstable_covariance",
        f'{TABLE_1}, "Successful fit"',
        "eigenvalue_sds",
        "eigenvalue_floor",
        "small_eigenvalues",
    ),
    _criterion(is_significant, "not_significant", f'{TABLE_1}, "Statistically significant"', "alpha"),
    _criterion(
        has_proportional_hazards, "non_proportional", f'{TABLE_1}, "Proportional hazards"', "alpha", "non_proportional"
    ),
    _criterion(is_in_both_sexes, "one_sex_only", f'{TABLE_1}, "Unisex"'),
    _criterion(has_no_sex_difference, "sex_difference", "Webster et al., Fig. 4", "alpha"),
]
