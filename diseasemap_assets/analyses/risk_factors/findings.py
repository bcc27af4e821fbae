"""What the risk-factor atlas found, in sentences. Each number comes with its base."""

from collections.abc import Iterator

import polars as pl

from diseasemap_assets.declarations.results import Results
from diseasemap_assets.declarations.text import counted, p_value, part_of, share_of_listed
from diseasemap_assets.modelling.cluster_views import how_many_are_stable, without_shared_effects

from . import tables
from .dendrogram import clusters_of
from .effects import direction_counts


def has_both_sexes(results: Results) -> bool:
    return "both" in results["risk_factor_terms"]["sex"]


def _n_diseases(results: Results, *statuses: str) -> int:
    return results["disease_selection"].filter(pl.col("status").is_in(statuses))["disease"].n_unique()


def fitted(results: Results) -> Iterator[str]:
    if (selection := results["disease_selection"]).is_empty():
        return
    successful = tables.statuses_after("fit_failed")
    n_listed, n_fits = selection["disease"].n_unique(), selection["status"].is_in(successful).sum()
    sentence = (
        f"Risk factors were modelled for {share_of_listed(_n_diseases(results, *successful), n_listed)}, in "
        f"{results.people_in('risk_factors')} people"
    )
    yield f"{sentence}: {counted(int(n_fits), 'fit')}, each of one disease in one sex." if n_fits else f"{sentence}."


def headline(results: Results) -> Iterator[str]:
    counts = direction_counts(results).filter(pl.col("n_raised") > 0)
    if counts.is_empty():
        yield from fitted(results)
        return
    row = counts.sort(-pl.col("n_raised").cast(int), "position").row(0, named=True)
    yield (
        f"The risk factor that most often marks a higher hazard is {results.naming.in_a_sentence(row['name'])}, in "
        f"{part_of(row['n_raised'], row['n_fits'], 'fit')}, each of one disease in one sex."
    )


def sexes(results: Results) -> Iterator[str]:
    n_passed, n_differing = _n_diseases(results, "sex_difference", "clustered"), _n_diseases(results, "sex_difference")
    if not has_both_sexes(results) or not n_passed:
        return
    differing = f"women and men differ in {n_differing or 'none'}"
    yield f"{counted(n_passed, 'disease')} passed every test in both sexes, and {differing}."
    for row in results["identification_summary"].filter(distance="bhattacharyya", category="all").to_dicts():
        if (n_fits := row["n_fits"]) > 2:  # of two fits, each is the other's nearest whatever the data
            yield (
                f"For {part_of(round(row['share_nearest'] * n_fits), n_fits, 'fit')}, the nearest other fit is the "
                f"same disease in the other sex. Chance alone would give about one."
            )


def clusters(results: Results) -> Iterator[str]:
    if choice := results.row("cluster_choice"):
        n_clustered = _n_diseases(results, "clustered")
        yield (
            f"By their risk factors, the {counted(n_clustered, 'selected disease')} "
            f"{'falls' if n_clustered == 1 else 'fall'} into {counted(choice['n_clusters'], 'cluster')}"
            f"{how_many_are_stable(clusters_of(results))}."
        )
        yield from without_shared_effects(clusters_of(results))
    elif results.has("disease_selection"):
        yield "Too few diseases passed every test to be clustered by their risk factors."


def held_out_test(results: Results) -> Iterator[str]:
    if (test := results.row("cluster_test")).get("p") is not None:
        verdict = "still differ by more than chance" if test["p"] < 0.05 else "do not differ by more than chance"
        yield (
            f"As a test, half of the people were used to put {counted(test['n_fits'], 'fit')} into "
            f"{counted(test['n_clusters'], 'cluster')}. In the other half, the fits within one of those {verdict} "
            f"(Cochran's Q, {p_value(test['p'])})."
        )


def findings(results: Results) -> Iterator[str]:
    for sentences in (fitted, sexes, clusters, held_out_test):
        yield from sentences(results)
