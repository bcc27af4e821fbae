"""Names each cluster by what its members share."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import NamedTuple

import polars as pl

from diseasemap_assets.declarations.blocks import Link, address_of
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.outcomes.vocabularies.icd10 import CHAPTER_TITLES

SHARE_AGREEING, WEAKEST = 0.8, 0.5
TERMS_IN_A_NAME = 2
NAMING_RULE = (
    "A name gives the effects that most set its members apart: ↑\u00a0marks a higher hazard and ↓\u00a0a lower one, "
    f"in at least {SHARE_AGREEING:.0%} of their fits."
)


class SharedEffect(NamedTuple):
    term: str
    log_hr: float  # the mean over the cluster's fits
    n_agreeing: int  # fits whose effect has that sign
    n_fits: int


@dataclass(frozen=True)
class Cluster:
    atlas: str
    number: int
    diseases: list[str]  # the commonest first
    shared: list[SharedEffect]  # the most telling first
    chapter: str | None  # of most of its diseases
    stability: float | None
    name: str = ""

    @property
    def page(self) -> str:
        return f"{self.atlas}:{self.number}"

    @property
    def label(self) -> str:
        return f"{self.number}. {self.name}"

    @property
    def link(self) -> Link:
        return Link(address_of("cluster", self.page), self.label)


def named_clusters(results: Results, atlas: str, members: pl.DataFrame, effects: pl.DataFrame) -> dict[int, Cluster]:
    """`members` has each fit's disease and cluster. `effects` has those with a row for each `term` and its `log_hr`."""
    stability = dict(results["cluster_stability"].filter(atlas=atlas).select("cluster", "stability").iter_rows())
    if members["cluster"].n_unique() == 1:  # it could not fail to be found again
        stability = {}
    shared = _shared_effects(effects).rows_by_key("cluster")
    diseases = members.drop_nulls("cluster").select("cluster", "disease").unique().join(results["diseases"], "disease")
    commonest_first = diseases.sort("cluster", -pl.col("n_people").fill_null(0), "disease")
    clusters = [
        Cluster(
            atlas,
            number,
            own["disease"].to_list(),
            [SharedEffect(*effect) for effect in shared.get(number, [])],
            _main_chapter(own["chapter"]),
            stability.get(number),
        )
        for (number,), own in commonest_first.partition_by("cluster", as_dict=True).items()
    ]
    short_names = {each.number: _name(results, each, TERMS_IN_A_NAME) for each in clusters}
    n_namesakes = Counter(short_names.values())
    return {
        each.number: replace(
            each, name=_name(results, each, TERMS_IN_A_NAME + (n_namesakes[short_names[each.number]] > 1))
        )
        for each in clusters
    }


def _shared_effects(effects: pl.DataFrame) -> pl.DataFrame:
    """An effect is telling if it is large against its term's usual size, and against that of all terms."""
    log_hr = pl.col("log_hr")
    mean_square = log_hr.pow(2).mean()
    usual_size = pl.max_horizontal(mean_square.over("term"), mean_square).sqrt()
    means = (
        effects.with_columns(usual_size=usual_size)
        .drop_nulls("cluster")
        .group_by("cluster", "term")
        .agg(
            log_hr.mean(),
            n_agreeing=(log_hr.sign() == log_hr.mean().sign()).sum(),
            n_fits=pl.len(),
            strength=log_hr.mean().abs() / pl.first("usual_size"),
        )
    )
    is_shared = pl.col("n_agreeing") >= SHARE_AGREEING * pl.col("n_fits")
    telling = means.filter(is_shared, pl.col("strength").fill_nan(0) >= WEAKEST)
    return telling.sort(-pl.col("strength").round(9), "term").select("cluster", *SharedEffect._fields)


def _main_chapter(chapters: pl.Series) -> str | None:
    ((chapter, n),) = Counter(chapters).most_common(1)
    return CHAPTER_TITLES.get(chapter) if n > 1 and n > len(chapters) / 2 else None


def _name(results: Results, cluster: Cluster, n_terms: int) -> str:
    effects = [f"{'↑' if each.log_hr > 0 else '↓'}\u00a0{results.naming.brief(each.term)}" for each in cluster.shared]
    name = ", ".join(effects[:n_terms]) or "No strong shared effect"
    return f"{cluster.chapter}: {name}" if cluster.chapter else name
