"""Whether diseases with similar biomarker profiles, or in one cluster of the map, occur together."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from diseasemap_assets.declarations.rows import Row, Rows
from diseasemap_assets.modelling.profiles import labels_of
from diseasemap_assets.stats.arrays import Array
from diseasemap_assets.stats.match_rate import MIN_PAIRS, MatchRate
from diseasemap_assets.stats.partitions import mates, permutation_p

from .settings import ComorbiditySettings
from .tables import source_name


def sources_behind(has_test_set: bool) -> list[str]:
    """The sources that hold the cases that made the mapped profiles, and so are not independent of them."""
    return ["cohort", "cohort_test"] if has_test_set else ["cohort"]


def pair_table(
    comorbidity: pl.DataFrame, correlations: pl.DataFrame, categories: pl.DataFrame, settings: ComorbiditySettings
) -> pl.DataFrame:
    """`categories` has a row for each disease and three-character category that it has a code in."""
    ends: dict[str, Any] = {
        "disease_a": pl.min_horizontal("disease", "predictor"),
        "disease_b": pl.max_horizontal("disease", "predictor"),
    }
    pairs = comorbidity.group_by("source", **ends).agg(association=pl.mean("log_or"))
    siblings = categories.join(categories, on="category")
    siblings = siblings.select(disease_a="disease", disease_b="disease_right", are_siblings=True).unique()
    pairs = pairs.join(correlations.select(*ends, "r"), on=list(ends)).join(siblings, on=list(ends), how="left")
    is_similar = pl.col("r") >= settings.similar
    is_comorbid_anywhere = pl.max("association").over(list(ends)) >= settings.comorbid
    is_discordant = is_similar & ~is_comorbid_anywhere & pl.col("are_siblings").is_null()
    return pairs.with_columns(is_discordant=is_discordant).drop("are_siblings").sort("source", *ends)


def similarity_summary(pairs: pl.DataFrame, settings: ComorbiditySettings, dependent: list[str]) -> pl.DataFrame:
    is_similar = pl.col("r") >= settings.similar
    is_comorbid = pl.col("association") >= settings.comorbid
    return (
        pairs.group_by("source")
        .agg(
            n_pairs=pl.len(),
            n_similar=is_similar.sum(),
            n_discordant=pl.sum("is_discordant"),
            share_comorbid=is_comorbid.mean(),
            share_comorbid_if_similar=is_comorbid.filter(is_similar).mean(),
        )
        .with_columns(is_independent=~pl.col("source").is_in(dependent))
    )


def source_agreement(pairs: pl.DataFrame, models: pl.DataFrame) -> Iterator[Row]:
    prevalence = models.filter(pl.col("n_cases") > 0).with_columns(value=(pl.col("n_cases") / pl.col("n_rows")).log())

    def correlation(frame: pl.DataFrame, sources: tuple[str, str], keys: list[str]) -> tuple[int, float | None]:
        both = frame.filter(source=sources[0]).join(frame.filter(source=sources[1]), on=keys).sort(keys)
        return len(both), both.select(pl.corr("value", "value_right").clip(-1, 1)).item() if len(both) > 2 else None

    for sources in combinations(sorted(set(pairs["source"])), 2):
        n_pairs, r = correlation(pairs.rename({"association": "value"}), sources, ["disease_a", "disease_b"])
        row = {"source_a": sources[0], "source_b": sources[1], "n_pairs": n_pairs, "association_r": r}
        yield row | {"prevalence_r": correlation(prevalence, sources, ["disease"])[1]}


@dataclass
class Validation:
    curves: Rows = field(default_factory=list)
    scores: Rows = field(default_factory=list)
    chapter_scores: Rows = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def validate(
    pairs: pl.DataFrame,
    clusters: pl.DataFrame,
    shuffles: pl.DataFrame,
    diseases: pl.DataFrame,
    settings: ComorbiditySettings,
    seed: int,
    dependent: list[str],
) -> Validation:
    result = Validation()
    for own in pairs.partition_by("source"):
        source = own["source"][0]
        names = sorted({*own["disease_a"], *own["disease_b"]})
        first, second = own.select(pl.col("disease_a", "disease_b").cast(pl.Enum(names)).to_physical()).to_numpy().T
        if (rate := MatchRate.of(first, second, own["association"].to_numpy())) is None:
            result.notes.append(
                f"In {source_name(source)}, fewer than {MIN_PAIRS} pairs have a positive association, so the map has "
                "no score there."
            )
            continue
        is_shared = pl.col("disease").is_in(names)
        labels = labels_of(clusters.filter(is_shared))
        chapters = np.unique(diseases.filter(is_shared)["chapter"].to_numpy(), return_inverse=True)[1]
        random = np.random.default_rng(seed)
        baselines = {
            "label_permutation": _permuted(labels, np.zeros_like(labels), settings.permutations, random),
            "within_chapter_permutation": _permuted(labels, chapters, settings.permutations, random),
            "shuffled_profiles": labels_of(shuffles.filter(is_shared)).reshape(-1, len(names)),
        }
        for name, draws in baselines.items():
            about = {"source": source, "baseline": name, "is_independent": source not in dependent}
            score = _score(rate, labels, draws, is_free_permutation=name == "label_permutation")
            result.scores.append(about | score | {"is_headline": name == settings.baseline and source not in dependent})
        rival = _permuted(chapters, np.zeros_like(labels), settings.permutations, random)
        result.chapter_scores.append({"source": source} | _score(rate, chapters, rival, is_free_permutation=True))
        result.curves += [{"source": source} | point for point in _curve(rate, labels)]
    return result


def _curve(rate: MatchRate, labels: Array) -> Rows:
    curve = {"threshold": rate.thresholds, "n_pairs": rate.is_above.sum(axis=1), "match_rate": rate.curve(labels)}
    return pl.DataFrame(curve).with_columns(chance_rate=_chance(labels)).to_dicts()


def _permuted(labels: Array, within: Array, n_draws: int, random: np.random.Generator) -> Array:
    draws = np.tile(labels, (n_draws, 1))
    for group in np.unique(within):
        draws[:, within == group] = random.permuted(draws[:, within == group], axis=1)
    return draws


def _chance(labels: Array) -> float:
    """The exact mean match rate when the labels are permuted."""
    return float(mates(labels).sum() / (len(labels) * (len(labels) - 1)))


def _score(rate: MatchRate, labels: Array, draws: Array, is_free_permutation: bool) -> Row:
    area = rate.area(labels)
    areas = np.array([rate.area(draw) for draw in draws])
    baseline = _chance(labels) if is_free_permutation else areas.mean()
    null_low, null_high = np.quantile(areas, [0.025, 0.975]) / baseline if baseline else (None, None)
    return {
        "null_low": null_low,
        "null_high": null_high,
        "auc": area,
        "baseline_auc": baseline,
        "score": area / baseline if baseline else None,
        "p": permutation_p(area, areas),
    }
