"""Disclosure control. Whatever leaves `atlas.duckdb` passes through here: report, export, metadata and logs."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

ROUNDING = 10
BAND_YEARS = 5
SMALLEST_CHECKSUMMED = 512  # bytes; the ids in a shorter list could be found from its checksum by trial
# Tables of estimates, with the table that counts each one's cases.
ESTIMATES = {
    **dict.fromkeys(["risk_factor_estimates", "risk_factor_covariances", "sensitivity_estimates"], "disease_selection"),
    **dict.fromkeys(["biomarker_profiles", "biomarker_lasso_profiles", "biomarker_confounders"], "biomarker_selection"),
    "exposure_scan": "exposure_scan",
}


@dataclass(frozen=True)
class Disclosure:
    """Counts from 1 to `threshold` are hidden. All others are rounded, so that subtraction reveals nothing."""

    threshold: int

    @property
    def in_words(self) -> str:
        return f"Counts from 1 to {self.threshold} are hidden, and the others are rounded to tens."

    def number(self, count: int) -> int | None:
        """The rounded count, or None if it is hidden."""
        return None if 0 < count <= self.threshold else (count + ROUNDING // 2) // ROUNDING * ROUNDING

    def text(self, count: int) -> str:
        number = self.number(count)
        return f"{self.threshold} or fewer" if number is None else f"{number:,}"

    def texts(self, counts: pl.Series) -> pl.Series:
        texts = {count: self.text(count) for count in counts.drop_nulls().unique()}
        return counts.replace_strict(texts, default=None, return_dtype=pl.String) if texts else counts.cast(pl.String)


def protect(name: str, read: Callable[[str], pl.DataFrame], counts: list[str], disclosure: Disclosure) -> pl.DataFrame:
    """A table with its counts as safe text, and without the other values that a few people would show through."""
    table, limit = read(name), disclosure.threshold
    if name == "cumulative_incidence":
        table = _in_age_bands(table, limit)
    elif name == "baseline_characteristics":
        table = table.with_columns(pl.when(pl.col("n") > limit).then(pl.col("mean", "sd").round_sig_figs(3)))
    elif name == "input_files":  # a file's size counts its lines
        table = table.with_columns(
            sha256=pl.when(pl.col("n_bytes") >= SMALLEST_CHECKSUMMED).then("sha256"), n_bytes=None
        )
    elif name in ESTIMATES:
        few = read(ESTIMATES[name]).filter(pl.col("n_cases") <= limit)
        table = table.join(
            few,
            on=[key for key in ("disease", "sex", "exposure") if key in few.columns],
            how="anti",
            maintain_order="left",
        )
    return table.with_columns(disclosure.texts(table[column]) for column in counts)


def _in_age_bands(curves: pl.DataFrame, limit: int) -> pl.DataFrame:
    """A curve's start, and then every fifth birthday by which enough new cases have come."""
    is_kept, curve, n_before = [], None, 0
    for disease, sex, age, n_at_risk, n_cases in curves.select(
        "disease", "sex", "age", "n_at_risk", "n_cases"
    ).iter_rows():
        is_kept.append(
            curve != (disease, sex) or (age % BAND_YEARS == 0 and min(n_cases - n_before, n_at_risk) > limit)
        )
        curve, n_before = (disease, sex), n_cases if is_kept[-1] else n_before
    kept = curves.filter(pl.Series(is_kept, dtype=pl.Boolean)).filter(pl.len().over("disease", "sex") > 1)
    return kept.with_columns(pl.col("incidence").round_sig_figs(2))
