"""Comorbidity and validation in the report, and in `diseasemap check`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from diseasemap_assets.declarations.analysis import Lines, Neighbours, Part, Views
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.declarations.rows import Row
from diseasemap_assets.declarations.text import Block, Picture, TextTable, p_value, prose, step_blocks, table_of
from diseasemap_assets.modelling.cluster_views import map_group
from diseasemap_assets.modelling.inputs import Inputs
from diseasemap_assets.sources.nis.reader import read_nis

from . import figures

MOST_DISCORDANT = 15


def check(inputs: Inputs) -> Iterator[tuple[str, Lines]]:
    for source in inputs.release.settings.validation:
        n_stays = sum(len(batch.stays) for batch in read_nis(*inputs.release.files_of(source)))
        yield "Other sources", [(f"Stays in {source.name}", n_stays)]


def null_range(score: Row) -> str | None:
    return None if score["null_low"] is None else f"{score['null_low']:.1f} to {score['null_high']:.1f}"


def findings(results: Results) -> Iterator[str]:
    for row in results["validation_scores"].filter("is_headline").drop_nulls("score").to_dicts():
        source = "the cohort's test set" if row["source"] == "cohort_test" else row["source"]
        by_chance = f"chance alone gives {null_range(row)}; " if null_range(row) else ""
        verdict = "" if row["p"] <= 0.05 else " That is no more than chance."
        yield (
            f"In {source}, comorbid diseases share a {map_group(results)} {row['score']:.1f} times as often as by "
            f"chance ({by_chance}{p_value(row['p'])}).{verdict}"
        )
    for row in results["atlas_agreement"].filter(measure="distances").to_dicts():
        yield (
            f"Over the {row['n_diseases']} diseases in both atlases, their distances have a rank correlation of "
            f"{row['value']:.2f} ({p_value(row['p'])})."
        )


def blocks(results: Results) -> Iterator[Block]:
    match_rates = Picture("match_rates", "No source has enough positive associations for a score.")
    lacking = results["comorbidity_models"].filter(status="not_comparable")
    yield from step_blocks(
        results,
        "compare_with_comorbidity",
        "Comorbidity",
        _similarity_table(results),
        Picture("similarity_against_comorbidity"),
        _discordant_table(results),
        Picture("prevalence_by_source"),
        Picture("associations_by_source"),
        _sources_table(results),
        table_of(
            results, "Diseases that a source's coding lacks", lacking, source="Source", disease="Disease"
        ).folded(),
        *step_blocks(results, "validate_map", "Validation of the map", match_rates, _scores_table(results)),
    )
    yield from step_blocks(results, "compare_atlases", "The two atlases", _agreement_table(results))


def _similarity_table(results: Results) -> TextTable:
    return table_of(
        results,
        "Are similar diseases comorbid?",
        results.shown("similarity_and_comorbidity"),
        source="Source",
        is_independent="Independent",
        n_pairs="Pairs",
        share_comorbid="Comorbid",
        n_similar="Similar pairs",
        share_comorbid_if_similar="Comorbid if similar",
        n_discordant="Discordant",
    )


def _discordant_table(results: Results) -> TextTable:
    discordant = results["comorbidity_pairs"].filter("is_discordant")
    once_each = discordant.group_by("disease_a", "disease_b", "r", maintain_order=True).agg(pl.max("association"))
    return table_of(
        results,
        "Similar but not comorbid",
        once_each.sort("r", descending=True, maintain_order=True),
        note="These pairs are comorbid in no source, which may point to under-diagnosis.",
        limit=MOST_DISCORDANT,
        disease_a="Disease",
        disease_b="Other disease",
        r="Correlation",
        association="Largest log odds ratio",
    )


def _sources_table(results: Results) -> TextTable:
    return table_of(
        results,
        "Agreement between sources",
        results.shown("source_agreement"),
        source_a="Source",
        source_b="Other source",
        association_r="Correlation of associations",
        prevalence_r="Correlation of log prevalence",
    )


def _scores_table(results: Results) -> TextTable:
    of_chapters = results["chapter_scores"].select("source", chapters="score")
    scores = results["validation_scores"].join(of_chapters, on="source", maintain_order="left")
    scores = scores.with_columns(
        chapters=pl.when(baseline="label_permutation").then("chapters"),
        null_range=pl.Series([null_range(row) for row in scores.to_dicts()], dtype=pl.String),
    )
    return table_of(
        results,
        "Validation scores",
        scores,
        note="A score of 1 is chance, and 95% of the baseline's own draws lie in the range. A source that holds the "
        "cases that made the profiles is not independent.",
        source="Source",
        is_independent="Independent",
        baseline="Baseline",
        auc="Area",
        baseline_auc="Baseline area",
        score="Score",
        null_range="Range by chance",
        p="p",
        chapters="Score of ICD chapters",
    )


def _agreement_table(results: Results) -> TextTable:
    return table_of(
        results,
        "Do the two atlases agree?",
        results.shown("atlas_agreement"),
        note="The correlation of ranked distances, and the adjusted Rand index of clusters.",
        measure="Measure",
        n_diseases="Diseases",
        value="Value",
        chance="By chance",
        p="p",
    )


def neighbours(results: Results) -> Iterator[Neighbours]:
    positive = results["comorbidity_pairs"].filter(pl.col("association") > 0, source="cohort")
    pairs = positive.select("disease_a", "disease_b", value=pl.col("association").exp())
    swapped = pairs.select(disease_a="disease_b", disease_b="disease_a", value="value")
    yield Neighbours("Comorbidities in the cohort", "Odds ratio", pl.concat([pairs, swapped]), is_largest_first=True)


VIEWS = Views(
    findings,
    parts=[Part("comorbidity", "Comorbidity", "Comorbidity and validation", blocks)],
    figures={
        "similarity_against_comorbidity": figures.similarity_against_comorbidity,
        "prevalence_by_source": figures.prevalence_by_source,
        "associations_by_source": figures.associations_by_source,
        "match_rates": figures.match_rates,
    },
    neighbours=neighbours,
    methods=partial(prose, Path(__file__).with_name("methods.txt")),
)
