"""The findings, in plain sentences with their numbers."""

import textwrap
from collections.abc import Iterator

import polars as pl

from ..rows import Row
from .results import Results


def p_value(p: float | None, name: str = "p") -> str:
    return "no test" if p is None else f"{name} < 0.001" if p < 0.001 else f"{name} = {p:.2g}"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def null_range(score: Row) -> str | None:
    return None if score["null_low"] is None else f"{score['null_low']:.1f} to {score['null_high']:.1f}"


def people_in(results: Results, atlas: str) -> str:
    return str(results.shown("participant_flow").filter(atlas=atlas)["n"][-1])


def _cohort(results: Results) -> Iterator[str]:
    start = results.shown("participant_flow").filter(atlas="cohort")["n"][0]
    simulated = " These data are simulated: no one in them is real." * results.is_simulated
    yield (
        f"The cohort has {people_in(results, 'cohort')} of the {start} people in release "
        f"{results.facts['release']}.{simulated}"
    )


def _risk_factors(results: Results) -> Iterator[str]:
    selection = results["disease_selection"]
    if selection.is_empty():
        return
    n_fitted, n_listed = len(selection.drop_nulls("wald_p")), selection["disease"].n_unique()
    n_clustered, n_differing = (
        selection.filter(status=status)["disease"].n_unique() for status in ("clustered", "sex_difference")
    )
    has_both_sexes = (results["risk_factor_terms"]["sex"] == "both").any()
    between_sexes = f" in both sexes, and in {n_differing} of them women and men differ" if has_both_sexes else ""
    yield (
        f"Risk factors: {counted(n_fitted, 'Cox model')} could be fitted for the "
        f"{counted(n_listed, 'listed disease')}, in {people_in(results, 'risk_factors')} people. "
        f"{counted(n_clustered + n_differing, 'disease')} passed every test{between_sexes}."
    )
    for row in results["identification_summary"].filter(distance="bhattacharyya", category="all").iter_rows(named=True):
        yield (
            f"For {row['share_nearest']:.0%} of those fits, the nearest other fit is the same disease in the "
            "other sex; "
            f"for {row['share_in_nearest_5_percent']:.0%} it is among the nearest 5%."
        )
    if choice := results.row("cluster_choice"):
        sentence = (
            f"The {counted(n_clustered, 'disease')}{' with no sex difference' if has_both_sexes else ''} "
            f"form{'s' * (n_clustered == 1)} "
            f"{counted(choice['n_clusters'], 'cluster')}{_stability(results, 'risk_factors')}."
        )
        if (p := results.row("cluster_test").get("p")) is not None:
            verdict = "still differ by more than chance" if p < 0.05 else "do not differ by more than chance"
            sentence += f" In held-out people, diseases within a cluster {verdict} (Cochran's Q, {p_value(p)})."
        yield sentence


def _stability(results: Results, atlas: str) -> str:
    clusters = results["cluster_stability"].filter(atlas=atlas)
    n_stable = (clusters["stability"] >= 0.75).sum()
    return (
        f", {n_stable} of them stable when people are resampled (overlap of 75% or more)" if len(clusters) > 1 else ""
    )


def _biomarkers(results: Results) -> Iterator[str]:
    models = results["biomarker_models"]
    if not results["biomarker_selection"].is_empty():
        sentence = (
            f"Biomarkers: {counted(len(models), 'disease')} had enough cases for a model on "
            f"{counted(int(results['biomarker_panel']['is_kept'].sum()), 'biomarker')}, in "
            f"{people_in(results, 'biomarkers')} people."
        )
        if models.is_empty():
            sentence += f" A model needs {results.settings['biomarkers']['min_cases']:,} cases (biomarkers.min_cases)."
        if models["c_index"].count():
            with_them, without = models.select(pl.mean("c_index", "confounders_c_index")).row(0)
            sentence += f" The mean test C-index is {with_them:.2f}, against {without:.2f} for the confounders alone."
        yield sentence
    summary = results.row("map_summary")
    if summary and not summary["n_clusters"]:
        yield "The map has no groups: its diseases are too few, or too evenly spread."
    elif summary:
        yield (
            f"The map has {counted(summary['n_clusters'], results.map_group)}{_stability(results, 'biomarkers')}. "
            f"{summary['verdict'][:-1]} "
            f"(silhouette {summary['silhouette']:.2f} against {summary['null_silhouette']:.2f}, "
            f"{p_value(summary['p'])})."
        )
    for row in results["validation_scores"].filter("is_headline").drop_nulls("score").iter_rows(named=True):
        source = "the cohort's test set" if row["source"] == "cohort_test" else row["source"]
        by_chance = f"chance alone gives {null_range(row)}; " if row["null_low"] is not None else ""
        verdict = "" if row["p"] <= 0.05 else " That is no more than chance."
        yield (
            f"In {source}, comorbid diseases share a {results.map_group} {row['score']:.1f} times as often as by "
            f"chance ({by_chance}{p_value(row['p'])}).{verdict}"
        )
    for row in results["atlas_agreement"].filter(measure="distances").iter_rows(named=True):
        yield (
            f"Over the {row['n_diseases']} diseases in both atlases, their distances have a rank correlation of "
            f"{row['value']:.2f} ({p_value(row['p'])})."
        )
    if len(scan := results["exposure_scan"]):
        yield (
            f"The scan tested {counted(scan['exposure'].n_unique(), 'exposure')} against "
            f"{counted(scan['disease'].n_unique(), 'disease')}, "
            f"and found {counted(int((scan['q'] < 0.05).sum()), 'association')} at a false discovery rate of 5%."
        )


def findings(results: Results) -> list[str]:
    return [*_cohort(results), *_risk_factors(results), *_biomarkers(results)]


def remarks(results: Results) -> list[str]:
    return results["notes"].filter(~pl.col("is_skipped"), pl.col("stage") != "map_diseases")["note"].to_list()


def findings_text(results: Results) -> str:
    lines = [*findings(results), *(f"Note: {remark}" for remark in remarks(results))]
    return "\n".join(textwrap.fill(line, 100, initial_indent="- ", subsequent_indent="  ") for line in lines)
