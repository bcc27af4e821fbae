"""Comorbidity and validation in the report, and in `diseasemap check`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from diseasemap_assets.declarations.analysis import Lines, Neighbours, Part, Views
from diseasemap_assets.declarations.blocks import (
    Block,
    Heading,
    Paragraph,
    Picture,
    TextTable,
    gap_if_skipped,
    step_blocks,
    table_of,
)
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.declarations.rows import Row
from diseasemap_assets.declarations.text import counted, listed, p_value, prose
from diseasemap_assets.modelling.cluster_views import map_group
from diseasemap_assets.modelling.inputs import Inputs
from diseasemap_assets.sources.nis.reader import read_nis

from . import figures
from .tables import SOURCE_WORDS, source_name

MOST_DISCORDANT, ALPHA = 15, 0.05
BASELINES = {
    "label_permutation": "when diseases are dealt into groups at random",
    "within_chapter_permutation": "when they are dealt at random within ICD-10 chapters",
    "shuffled_profiles": "on maps of shuffled profiles",
}


def check(inputs: Inputs) -> Iterator[tuple[str, Lines]]:
    for source in inputs.release.settings.validation:
        n_stays = sum(len(batch.stays) for batch in read_nis(*inputs.release.files_of(source)))
        yield "Other sources", [(f"Stays in {source.name}", n_stays)]


def null_range(score: Row) -> str | None:
    return None if score["null_low"] is None else f"{score['null_low']:.1f} to {score['null_high']:.1f}"


def _headline_scores(results: Results) -> list[Row]:
    return results["validation_scores"].filter("is_headline").drop_nulls("score").to_dicts()


def verdict(results: Results) -> Iterator[str]:
    """Whether the map held, and against what."""
    if not (scores := _headline_scores(results)):
        if results.has("map_summary") and results.has("comorbidity_pairs"):
            yield "The map could not be tested: no independent source has a score for it."
        return
    n_held = sum(row["p"] <= ALPHA for row in scores)
    outcome = "held" if n_held == len(scores) else "did not hold" if not n_held else "held only in part"
    ratios = [f"{row['score']:.1f} times in {source_name(row['source'])}" for row in scores]
    by_chance = [source_name(row["source"]) for row in scores if row["p"] > ALPHA]
    doubt = f" In {listed(by_chance)} that is no more than chance." if by_chance else ""
    yield (
        f"The map {outcome} against comorbidity in other people: diseases that occur together share a "
        f"{map_group(results)} {listed(ratios).replace(' times in ', ' times as often as by chance in ', 1)}.{doubt}"
    )


def scores_in_words(results: Results) -> Iterator[str]:
    of_chapters = dict(results["chapter_scores"].drop_nulls("score")["source", "score"].rows())
    for row in _headline_scores(results):
        by_chance = f"chance alone gives {null_range(row)}; " if null_range(row) else ""
        sentence = (
            f"In {source_name(row['source'])}, comorbid diseases share a {map_group(results)} {row['score']:.1f} times "
            f"as often as {BASELINES[row['baseline']]} ({by_chance}{p_value(row['p'])})."
        )
        if row["source"] in of_chapters:
            sentence += f" ICD-10 chapters, taken as groups, score {of_chapters[row['source']]:.1f}."
        yield sentence


def agreement(results: Results) -> Iterator[str]:
    for row in results["atlas_agreement"].filter(measure="distances").to_dicts():
        yield (
            f"Over the {counted(row['n_diseases'], 'disease')} in both atlases, their distances by risk factors and "
            f"by biomarkers have a rank correlation of {row['value']:.2f} ({p_value(row['p'])})."
        )


def findings(results: Results) -> Iterator[str]:
    for sentences in (verdict, scores_in_words, agreement):
        yield from sentences(results)


def _with_source_words(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.selectors.starts_with("source").replace(SOURCE_WORDS))


def blocks(results: Results) -> Iterator[Block]:
    yield from gap_if_skipped(results, "compare_with_comorbidity")
    if not results.skip_reason("compare_with_comorbidity"):
        yield from gap_if_skipped(results, "validate_map", "The test of the map")
        if not results.skip_reason("validate_map"):
            yield from map(Paragraph, scores_in_words(results))
            yield Picture("match_rates", "No source has enough positive associations for a score.")
            yield _scores_table(results).folded()
        yield Heading("Similarity and comorbidity")
        yield Picture("similarity_against_comorbidity")
        yield _similarity_table(results)
        yield _discordant_table(results)
        yield Heading("How far the sources agree")
        yield from map(Picture, ("prevalence_by_source", "associations_by_source"))
        yield _sources_table(results)
        lacking = _with_source_words(results["comorbidity_models"].filter(status="not_comparable"))
        title = "Diseases that a source's coding lacks"
        yield table_of(results, title, lacking, source="Source", disease="Disease").folded()
    said = map(Paragraph, agreement(results))
    yield from step_blocks(results, "compare_atlases", "The two atlases", *said, _agreement_table(results))


def _similarity_table(results: Results) -> TextTable:
    return table_of(
        results,
        "Are similar diseases comorbid?",
        _with_source_words(results.shown("similarity_and_comorbidity")),
        note="A discordant pair is similar, but comorbid in no source at all.",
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
        _with_source_words(results.shown("source_agreement")),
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
        _with_source_words(scores),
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
    parts=[Part("validation", "Validation", "Validation against comorbidity", blocks, verdict)],
    figures={
        "similarity_against_comorbidity": figures.similarity_against_comorbidity,
        "prevalence_by_source": figures.prevalence_by_source,
        "associations_by_source": figures.associations_by_source,
        "match_rates": figures.match_rates,
    },
    paper_tables={"validation_scores": _scores_table},
    neighbours=neighbours,
    methods=partial(prose, Path(__file__).with_name("methods.txt")),
)
