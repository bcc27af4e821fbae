"""What changed between two releases' results."""

import json
from collections.abc import Iterator
from typing import Any

import polars as pl

from diseasemap_assets.analyses.biomarkers.similarity import apart_from
from diseasemap_assets.analyses.biomarkers.tables import SCAN_ALPHA
from diseasemap_assets.declarations.bases import Read
from diseasemap_assets.declarations.rows import Row
from diseasemap_assets.declarations.steps import Made

from .cluster_changes import cluster_changes
from .tables import DIFF_CLUSTERS, DIFF_DISEASES, DIFF_ESTIMATES, DIFF_SCAN, DIFF_SUMMARY

FIT = ["atlas", "disease", "sex"]
BEYOND_UNCERTAINTY = 1.96


def compare_releases(old: Read, new: Read) -> Made:
    return {
        DIFF_SUMMARY: [_summary(old, new)],
        DIFF_DISEASES: _diseases(old, new),
        DIFF_ESTIMATES: _estimates(old, new),
        DIFF_CLUSTERS: list(_clusters(old, new)),
        DIFF_SCAN: _scan(old, new),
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
        "are_scans_compared": _has_scans(old, new),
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


def _clusters(old: Read, new: Read) -> Iterator[Row]:
    def memberships(atlas: Read) -> pl.DataFrame:
        """A fit that a criterion removed is in no cluster."""
        fits = _both_atlases(atlas("disease_selection"), atlas("biomarker_selection"))
        clusters = _both_atlases(atlas("risk_factor_clusters"), atlas("biomarker_clusters"), "cluster")
        return fits.join(clusters, on=FIT, how="full", nulls_equal=True, coalesce=True)

    for (atlas,), fits in _paired(memberships(old), memberships(new), FIT).partition_by("atlas", as_dict=True).items():
        for change in cluster_changes(fits):
            yield {"atlas": atlas} | change


def _has_scans(old: Read, new: Read) -> bool:
    return not (old("exposure_scan").is_empty() or new("exposure_scan").is_empty())


def _scan(old: Read, new: Read) -> pl.DataFrame:
    if not _has_scans(old, new):
        return DIFF_SCAN.empty()
    pair, columns = ["disease", "exposure"], ["n_cases", "n_differing", "log_hr", "q"]
    paired = _paired(old("exposure_scan")[*pair, *columns], new("exposure_scan")[*pair, *columns], pair, "full")
    was_found, is_found = ((pl.col(q) < SCAN_ALPHA).fill_null(False) for q in ("old_q", "new_q"))
    change = (
        pl.when(pl.col("old_q").is_null())
        .then(pl.lit("newly tested"))
        .when(pl.col("new_q").is_null())
        .then(pl.lit("no longer tested"))
        .when(is_found)
        .then(pl.lit("gained"))
        .otherwise(pl.lit("lost"))
    )
    fewer = {name: pl.min_horizontal(f"old_{name}", f"new_{name}") for name in ("n_cases", "n_differing")}
    return paired.filter(was_found != is_found).with_columns(change=change, **fewer).select(*DIFF_SCAN.columns)
