"""How any clustering is put into words: its clusters' pages, their stability, and other analyses of them."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence

import polars as pl

from diseasemap_assets.declarations.blocks import (
    ALL_ROWS,
    Block,
    Link,
    Page,
    Paragraph,
    TextTable,
    Words,
    disease_link,
    exposure_link,
    joined,
    table_of,
)
from diseasemap_assets.declarations.naming import variable_of
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.declarations.text import as_text, counted, listed, p_value

from .cluster_figures import analysis_name, examples
from .cluster_names import NAMING_RULE, Cluster
from .fits import FitKey

STABLE_FROM, WEAK_UNDER = 0.75, 0.6
MOST_SHARED, MOST_EXAMPLES = 8, 3


def map_group(results: Results) -> str:
    """What the groups of the biomarker map are called."""
    return "cluster" if results.row("map_summary").get("is_better_than_null", True) else "region"


def how_many_are_stable(clusters: Mapping[int, Cluster]) -> str:
    """The end of a sentence that counts clusters."""
    overlaps = [each.stability for each in clusters.values() if each.stability is not None]
    if len(overlaps) < 2:
        return ""
    n_stable = sum(overlap >= STABLE_FROM for overlap in overlaps)
    if n_stable == len(overlaps):
        return f", {'both' if n_stable == 2 else 'all'} of which hold together when people are resampled"
    return f", of which {n_stable or 'none'} {'holds' if n_stable < 2 else 'hold'} together when people are resampled"


def without_shared_effects(clusters: Mapping[int, Cluster]) -> list[str]:
    """Diseases with no effects lie together too, and stay so under resampling."""
    numbers = [each.number for each in clusters.values() if not each.shared]
    which = f"number {numbers[0]}" if len(numbers) == 1 else f"{len(numbers)} of them"
    return [f"In {which}, the members share no strong effect."] if numbers else []


def _sureness(overlap: float) -> str:
    return "stable" if overlap >= STABLE_FROM else "doubtful" if overlap >= WEAK_UNDER else "weak"


def clusters_table(results: Results, clusters: Mapping[int, Cluster], atlas: str, noun: str) -> TextTable:
    rows: list[list[Words]] = [
        [
            each.link,
            as_text(len(each.diseases)),
            "" if each.stability is None else f"{each.stability:.2f} ({_sureness(each.stability)})",
            joined([disease_link(results, name) for name in each.diseases[:MOST_EXAMPLES]], "; "),
        ]
        for each in clusters.values()
    ]
    note = f"{NAMING_RULE} One holds together if its stability is {STABLE_FROM} or more."
    names = [name for each in clusters.values() for name in each.diseases]
    if n_twice := len(names) - len(set(names)):
        note += f" For {counted(n_twice, 'disease')}, women and men are in different {noun}s, so it counts in both."
    for effect in results["case_count_effect"].filter(atlas=atlas).to_dicts() if len(clusters) > 1 else ():
        note += (
            f" {noun.title()}s explain {effect['r2']:.0%} of the variance in log case count, against "
            f"{effect['chance_r2']:.0%} by chance ({p_value(effect['p'])})."
        )
    return TextTable(f"The {noun}s", [noun.title(), "Diseases", "Stability", "The commonest"], rows, note)


def cluster_pages(
    results: Results,
    clusters: Mapping[int, Cluster],
    fits: pl.DataFrame,
    noun: str,
    contrasts: Mapping[str, str],
    pictures: Callable[[Cluster], Sequence[Block]],
) -> Iterator[Page]:
    """`fits` has disease, sex, cluster and n_cases as shown. `contrasts` has each term with what it compares."""
    for cluster in clusters.values():
        stability = results["disease_stability"].filter(atlas=cluster.atlas)
        members = fits.filter(cluster=cluster.number).join(stability, ["disease", "sex"], "left", nulls_equal=True)
        note = "A member's stability is how well it keeps its companions when people are resampled, from 0 to 1."
        headings = {"disease": "Disease", "sex": "Sex", "n_cases": "Cases", "stability": "Stability"}
        filled = {column: heading for column, heading in headings.items() if members[column].count()}
        note *= "stability" in filled
        blocks = [
            Paragraph(_definition(results, cluster), "lead"),
            Paragraph(_stability_in_words(cluster)),
            _shared_table(results, cluster, contrasts),
            table_of(results, "Who is in it", members.sort("disease", "sex"), note, ALL_ROWS, **filled),
            *pictures(cluster),
        ]
        title = f"{noun.capitalize()} {cluster.label}"
        yield Page("cluster", cluster.page, title, examples(results, cluster), blocks)


def _definition(results: Results, cluster: Cluster) -> str:
    directions = []
    for word, sign in (("higher", 1), ("lower", -1)):
        if terms := [each.term for each in cluster.shared[:MOST_EXAMPLES] if sign * each.log_hr > 0]:
            directions.append(f"{word} with {listed(map(results.naming.brief, terms))}")
    subject = "this disease" if len(cluster.diseases) == 1 else f"these {len(cluster.diseases)} diseases"
    if not directions:
        return f"No strong effect is shared by the fits of {subject}. They may lie together only for lack of one."
    return f"The hazard of {subject} is {', and '.join(directions)}."


def _stability_in_words(cluster: Cluster) -> str:
    if cluster.stability is None:
        return "Its stability was not measured."
    return (
        f"It is {_sureness(cluster.stability)}: when people are resampled, it overlaps its closest match by "
        f"{cluster.stability:.0%} on average. From {STABLE_FROM:.0%} is stable, and under {WEAK_UNDER:.0%} is weak."
    )


def _shared_table(results: Results, cluster: Cluster, contrasts: Mapping[str, str]) -> TextTable:
    rows: list[list[Words]] = [
        [
            exposure_link(results, variable_of(each.term), contrasts[each.term]),
            as_text(math.exp(each.log_hr)),
            f"{each.n_agreeing} of {each.n_fits}",
        ]
        for each in cluster.shared[:MOST_SHARED]
    ]
    return TextTable("What defines it", ["Effect", "Geometric mean hazard ratio", "Fits in that direction"], rows)


def memberships(results: Results, clusters: Mapping[int, Cluster], table: str) -> dict[FitKey, list[str | Link]]:
    """For each fit that is in a cluster, a link to it."""
    overlaps = {(each["atlas"], each["disease"], each["sex"]): each for each in results["disease_stability"].to_dicts()}
    links: dict[FitKey, list[str | Link]] = {}
    for row in results[table].drop_nulls("cluster").to_dicts():
        key, cluster = FitKey(row["disease"], row.get("sex")), clusters[row["cluster"]]
        stability = overlaps.get((cluster.atlas, *key), {}).get("stability")
        links[key] = [cluster.link, "" if stability is None else f" (its stability there is {stability:.2f})"]
    return links


def sensitivity_table(results: Results, atlas: str) -> TextTable:
    return table_of(
        results,
        "Sensitivity analyses",
        results["sensitivity"].filter(atlas=atlas).with_columns(analysis_name()),
        analysis="Analysis",
        n_fits="Fits",
        p_ab="Pairs kept (p_AB)",
        ari="Adjusted Rand index",
        n_without_mate="Fits that keep no mate",
        estimate_r="Correlation of estimates",
        mean_shift="Mean change in log HR",
    )
