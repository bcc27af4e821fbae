"""What the biomarker atlas found, in sentences. Each number comes with its base."""

from collections.abc import Iterator

import polars as pl

from diseasemap_assets.declarations.results import Results
from diseasemap_assets.declarations.text import counted, p_value, part_of, share_of_listed
from diseasemap_assets.modelling.cluster_views import how_many_are_stable, map_group, without_shared_effects

from . import scan_views
from .profiles import clusters_of


def models(results: Results) -> Iterator[str]:
    if not results.has("biomarker_selection"):
        return
    modelled, n_kept = results["biomarker_models"], len(results["biomarker_panel"].filter("is_kept"))
    sentence = (
        f"Models on {counted(n_kept, 'biomarker')} were fitted for "
        f"{share_of_listed(len(modelled), len(results['biomarker_selection']))}, in "
        f"{results.people_in('biomarkers')} people."
    )
    if modelled.is_empty():
        sentence += f" A model needs {results.settings['biomarkers']['min_cases']:,} cases (biomarkers.min_cases)."
    yield sentence


def prediction(results: Results) -> Iterator[str]:
    if len(scored := results["biomarker_models"].drop_nulls(["c_index", "confounders_c_index"])):
        with_them, without = scored.select(pl.mean("c_index", "confounders_c_index")).row(0)
        yield (
            f"In held-out people, the mean C-index over {counted(len(scored), 'disease')} is {with_them:.2f} with "
            f"biomarkers and {without:.2f} without."
        )


def headline(results: Results) -> list[str]:
    return list(prediction(results)) or list(models(results))


def similarity(results: Results) -> Iterator[str]:
    pairs = results["biomarker_correlations"].filter(pl.col("disease_a") < pl.col("disease_b"))
    nulls = results["correlation_nulls"].filter(pl.col("r").is_close(0.5), profiles="shuffled_within_biomarker")
    if len(pairs) and len(nulls):
        yield (
            f"In {part_of(len(pairs.filter(pl.col('r') >= 0.5)), len(pairs), 'pair')} of diseases, the profiles "
            f"correlate at 0.5 or more. If each biomarker's effects are shuffled among the diseases, that number "
            f"is about {nulls['share_at_least'][0] * len(pairs):,.0f}."
        )


def map_headline(results: Results) -> Iterator[str]:
    if not (summary := results.row("map_summary")):
        if results.has("biomarker_models") and (reason := results.skip_reason("map_diseases")):
            yield f"There is no map. {reason}"
        return
    if not summary["n_clusters"]:
        yield "The map has no groups: its diseases are too few, or too evenly spread."
        return
    points = results["biomarker_clusters"]
    n_grouped = points["cluster"].count()
    which = f"all {len(points):,}" if n_grouped == len(points) else f"{n_grouped:,} of the {len(points):,}"
    yield (
        f"By their biomarkers, {which} mapped diseases fall into {counted(summary['n_clusters'], map_group(results))}"
        f"{how_many_are_stable(clusters_of(results))}."
    )
    yield from without_shared_effects(clusters_of(results))
    if not summary["is_better_than_null"]:
        yield summary["verdict"]


def map_test(results: Results) -> Iterator[str]:
    if (summary := results.row("map_summary")).get("n_clusters"):
        verdict = f" {summary['verdict']}" * summary["is_better_than_null"]
        yield (
            f"The map's silhouette is {summary['silhouette']:.2f}, against {summary['null_silhouette']:.2f} "
            f"for profiles with no clusters ({p_value(summary['p'])}).{verdict}"
        )


def findings(results: Results) -> Iterator[str]:
    for sentences in (models, prediction, map_headline, map_test, scan_views.findings):
        yield from sentences(results)
