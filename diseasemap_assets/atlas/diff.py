"""What changed between two releases' results."""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from diseasemap_assets.analyses.biomarkers.similarity import apart_from
from diseasemap_assets.declarations.bases import Read
from diseasemap_assets.declarations.rows import Row
from diseasemap_assets.declarations.steps import Made

from .tables import DIFF_CLUSTERS, DIFF_DISEASES, DIFF_ESTIMATES, DIFF_SUMMARY

FIT = ["atlas", "disease", "sex"]
BEYOND_UNCERTAINTY = 1.96


def compare_releases(old: Read, new: Read) -> Made:
    return {
        DIFF_SUMMARY: [_summary(old, new)],
        DIFF_DISEASES: _diseases(old, new),
        DIFF_ESTIMATES: _estimates(old, new),
        DIFF_CLUSTERS: list(_clusters(old, new)),
    }


def _both_atlases(risk_factors: pl.DataFrame, biomarkers: pl.DataFrame, *columns: str) -> pl.DataFrame:
    risk_factors = risk_factors.with_columns(atlas=pl.lit("risk_factors"))
    biomarkers = biomarkers.with_columns(atlas=pl.lit("biomarkers"), sex=pl.lit(None, pl.String))
    return pl.concat([risk_factors.select(*FIT, *columns), biomarkers.select(*FIT, *columns)])


def _paired(old: pl.DataFrame, new: pl.DataFrame, keys: list[str], how: Any = "inner") -> pl.DataFrame:
    """The other columns start with old_ and new_."""
    old = old.select(*keys, pl.exclude(keys).name.prefix("old_"))
    new = new.select(*keys, pl.exclude(keys).name.prefix("new_"))
    return old.join(new, on=keys, how=how, nulls_equal=True, coalesce=True)


def _fact(atlas: Read, name: str) -> str:
    return str(atlas("provenance").filter(name=name)["value"].item())


def _flat_settings(atlas: Read) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in json.loads(_fact(atlas, "settings")).items():
        flat |= {f"{name}.{inner}": own for inner, own in value.items()} if isinstance(value, dict) else {name: value}
    return flat


def _cohort_size(atlas: Read) -> int:
    return int(atlas("participant_flow").filter(atlas="cohort")["n"][-1])


def _summary(old: Read, new: Read) -> Row:
    before, after = _flat_settings(old), _flat_settings(new)
    changed = [name for name in after if name in before and before[name] != after[name]]
    return {
        "old_release": _fact(old, "release"),
        "new_release": _fact(new, "release"),
        "n_old": _cohort_size(old),
        "n_new": _cohort_size(new),
        "changed_settings": ", ".join(changed) or None,
    }


def _diseases(old: Read, new: Read) -> pl.DataFrame:
    def standings(atlas: Read) -> pl.DataFrame:
        return _both_atlases(atlas("disease_selection"), atlas("biomarker_selection"), "n_cases", "status", "reason")

    has_other_cases = pl.col("old_n_cases").ne_missing(pl.col("new_n_cases"))
    has_other_status = pl.col("old_status").ne_missing(pl.col("new_status"))
    changed = _paired(standings(old), standings(new), FIT, "full").filter(has_other_cases | has_other_status)
    reason = pl.col("new_reason").fill_null("It is no longer listed.")
    return changed.with_columns(reason=reason).drop("old_reason", "new_reason")


def _estimates(old: Read, new: Read) -> pl.DataFrame:
    def estimates(atlas: Read) -> pl.DataFrame:
        settings = _flat_settings(atlas)
        profiles = atlas("biomarker_profiles").join(atlas("biomarker_models"), on="disease")
        n_training_cases = (1 - settings["biomarkers.test_share"]) * pl.col("n_cases")
        profiles = profiles.with_columns(term="biomarker", se=1 / n_training_cases.sqrt())
        # A marker of sex varies far less than one SD within a sex, so that standard error would not be its own.
        profiles = profiles.filter(pl.col("term").is_in(apart_from(profiles["term"], settings["map.without"])))
        return _both_atlases(atlas("risk_factor_estimates"), profiles, "term", "log_hr", "se")

    shift = (pl.col("new_log_hr") - pl.col("old_log_hr")) / pl.col("old_se")
    paired = _paired(estimates(old), estimates(new), [*FIT, "term"]).with_columns(shift=shift)
    return paired.filter(pl.col("shift").abs() > BEYOND_UNCERTAINTY).drop("old_se", "new_se")


def _names(fits: pl.DataFrame) -> str:
    """A fit's sex is given where the disease's other fit is not with it."""
    is_alone = pl.col("sex").is_not_null() & pl.col("disease").is_unique()
    names = pl.when(is_alone).then(pl.format("{} ({})", "disease", "sex")).otherwise("disease")
    return ", ".join(fits.select(names.unique(maintain_order=True)).to_series())


def _numbers(clusters: pl.Series) -> str:
    return ", ".join(map(str, sorted(set(clusters))))


def _clusters(old: Read, new: Read) -> Iterator[Row]:
    def clusters(atlas: Read) -> pl.DataFrame:
        return _both_atlases(atlas("risk_factor_clusters"), atlas("biomarker_clusters"), "cluster").drop_nulls(
            "cluster"
        )

    paired = _paired(clusters(old), clusters(new), FIT).sort("old_cluster", "new_cluster", *FIT)
    for change, whole, part in (("split", "old_cluster", "new_cluster"), ("merged", "new_cluster", "old_cluster")):
        for group in paired.partition_by("atlas", whole):
            if len(parts := group.partition_by(part)) > 1:
                yield {
                    "atlas": group["atlas"][0],
                    "change": change,
                    "old_clusters": _numbers(group["old_cluster"]),
                    "new_clusters": _numbers(group["new_cluster"]),
                    "diseases": " | ".join(map(_names, parts)),
                }
