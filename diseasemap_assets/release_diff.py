"""What changed between two releases' results."""

import json
from collections.abc import Callable, Iterator
from typing import Any

import polars as pl

from .biomarkers.similarity import apart_from
from .schemas import conform
from .schemas.publication import DIFF

Tables = Callable[[str], pl.DataFrame]
FIT = ["atlas", "disease", "sex"]
BEYOND_UNCERTAINTY = 1.96
NO_SEX = pl.lit(None, pl.String)


def diff(old: Tables, new: Tables) -> list[pl.DataFrame]:
    """The tables of `schemas.publication.DIFF`, in that order."""
    parts: tuple[Any, ...] = (
        [_summary(old, new)],
        _diseases(old, new),
        _estimates(old, new),
        list(_clusters(old, new)),
    )
    return [conform(schema, rows) for schema, rows in zip(DIFF, parts, strict=True)]


def _both_atlases(risk_factors: pl.DataFrame, biomarkers: pl.DataFrame, *columns: str) -> pl.DataFrame:
    parts = [
        risk_factors.with_columns(atlas=pl.lit("risk_factors")),
        biomarkers.with_columns(atlas=pl.lit("biomarkers"), sex=NO_SEX),
    ]
    return pl.concat(part.select(*FIT, *columns) for part in parts)


def _paired(old: pl.DataFrame, new: pl.DataFrame, keys: list[str], how: Any = "inner") -> pl.DataFrame:
    old, new = (
        frame.rename({name: f"{age}_{name}" for name in frame.columns if name not in keys})
        for frame, age in ((old, "old"), (new, "new"))
    )
    return old.join(new, on=keys, how=how, nulls_equal=True, coalesce=True)


def _summary(old: Tables, new: Tables) -> dict[str, Any]:
    def flat(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
        sections = [
            flat(value, f"{name}.") for name, value in settings.items() if isinstance(value, dict) and not prefix
        ]
        own = {prefix + name: value for name, value in settings.items() if prefix or not isinstance(value, dict)}
        return own | {name: value for section in sections for name, value in section.items()}

    facts = [dict(tables("provenance").iter_rows()) for tables in (old, new)]
    before, after = (flat(json.loads(fact["settings"])) for fact in facts)
    sizes = [tables("participant_flow").filter(atlas="cohort")["n"][-1] for tables in (old, new)]
    changed = ", ".join(name for name in after if name in before and before[name] != after[name])
    return {
        "old_release": facts[0]["release"],
        "new_release": facts[1]["release"],
        "n_old": sizes[0],
        "n_new": sizes[1],
        "changed_settings": changed or None,
    }


def _diseases(old: Tables, new: Tables) -> pl.DataFrame:
    before, after = (
        _both_atlases(t("disease_selection"), t("biomarker_selection"), "n_cases", "status", "reason")
        for t in (old, new)
    )
    has_changed = pl.any_horizontal(
        pl.col(f"old_{name}").ne_missing(pl.col(f"new_{name}")) for name in ("n_cases", "status")
    )
    return (
        _paired(before, after, FIT, "full")
        .filter(has_changed)
        .with_columns(reason=pl.col("new_reason").fill_null("It is no longer listed."))
    )


def _estimates(old: Tables, new: Tables) -> pl.DataFrame:
    def estimates(tables: Tables) -> pl.DataFrame:
        settings = json.loads(dict(tables("provenance").iter_rows())["settings"])
        training = 1 - settings["biomarkers"]["test_share"]
        profiles = tables("biomarker_profiles").join(tables("biomarker_models"), on="disease")
        # A marker of sex varies far less than one SD within a sex, so this standard error would not be its own.
        profiles = profiles.filter(
            pl.col("biomarker").is_in(apart_from(profiles["biomarker"], settings["map"]["without"]))
        )
        profiles = profiles.with_columns(term="biomarker", se=1 / (training * pl.col("n_cases")).sqrt())
        return _both_atlases(tables("risk_factor_estimates"), profiles, "term", "log_hr", "se")

    paired = _paired(estimates(old), estimates(new), [*FIT, "term"])
    shift = (pl.col("new_log_hr") - pl.col("old_log_hr")) / pl.col("old_se")
    return paired.with_columns(shift=shift).filter(pl.col("shift").abs() > BEYOND_UNCERTAINTY)


def _names(fits: pl.DataFrame) -> str:
    """A fit's sex is given where the disease's other fit is not with it."""
    is_alone = pl.col("sex").is_not_null() & pl.col("disease").is_unique()
    names = pl.when(is_alone).then(pl.format("{} ({})", "disease", "sex")).otherwise("disease")
    return ", ".join(fits.select(names.unique(maintain_order=True)).to_series())


def _clusters(old: Tables, new: Tables) -> Iterator[dict[str, Any]]:
    before, after = (_both_atlases(t("risk_factor_clusters"), t("biomarker_clusters"), "cluster") for t in (old, new))
    paired = (
        _paired(before, after, FIT).drop_nulls(["old_cluster", "new_cluster"]).sort("old_cluster", "new_cluster", *FIT)
    )
    for change, whole, part in (("split", "old", "new"), ("merged", "new", "old")):
        for group in paired.partition_by("atlas", f"{whole}_cluster"):
            if len(parts := group.partition_by(f"{part}_cluster")) > 1:
                numbers = {
                    f"{age}_clusters": ", ".join(map(str, sorted(set(group[f"{age}_cluster"]))))
                    for age in ("old", "new")
                }
                diseases = " | ".join(map(_names, parts))
                yield {"atlas": group["atlas"][0], "change": change, "diseases": diseases} | numbers
