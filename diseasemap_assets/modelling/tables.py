"""The tables of sensitivity and stability. Each clustering makes its own part of them."""

from typing import NamedTuple

from diseasemap_assets.declarations.bases import CasesIn, OwnCases, pooled
from diseasemap_assets.declarations.columns import (
    ATLAS,
    DISEASE,
    flag,
    number,
    own_text,
    people,
    sex,
    share,
    term,
    whole,
)
from diseasemap_assets.declarations.tables import Schema, table

ANALYSIS = own_text("prior_disease, tertiles, first_term, or landmark_<years>.")
FIT_SEX = sex("The sex of the fit; null in the biomarker atlas.", null=True)


class SensitivityTables(NamedTuple):
    summary: Schema
    clusters: Schema
    estimates: Schema


class StabilityTables(NamedTuple):
    pairs: Schema
    diseases: Schema
    clusters: Schema
    case_counts: Schema


def sensitivity_tables(prefix: str) -> SensitivityTables:
    summary = table(
        f"{prefix}_sensitivity",
        "How far the clusters and estimates move under each other analysis.",
        "atlas analysis",
        rests_on=[pooled],
        part_of="sensitivity",
        atlas=ATLAS,
        analysis=ANALYSIS,
        n_fits=whole("Fits that both analyses have."),
        p_ab=share("Pairs clustered in both, over the smaller number of clustered pairs.", null=True),
        ari=number("The adjusted Rand index.", -1, 1, null=True),
        n_without_mate=whole("Fits that keep none of their cluster-mates."),
        estimate_r=number("The correlation of the log hazard ratios, where the terms are the same.", -1, 1, null=True),
        mean_shift=number("Their mean absolute change.", 0, null=True),
    )
    clusters = table(
        f"{prefix}_sensitivity_clusters",
        "The clusters of each other analysis.",
        "atlas analysis disease sex",
        rests_on=[pooled],
        part_of="sensitivity_clusters",
        atlas=ATLAS,
        analysis=ANALYSIS,
        disease=DISEASE,
        sex=FIT_SEX,
        cluster=whole("Its cluster in this analysis; null for noise.", null=True),
        keeps_mate=flag("It shares a cluster with some fit in both analyses; null if it had no mate.", null=True),
    )
    estimates = table(
        f"{prefix}_sensitivity_estimates",
        "The profiles of each other analysis.",
        "atlas analysis disease sex term",
        rests_on=[OwnCases()],
        part_of="sensitivity_estimates",
        atlas=ATLAS,
        analysis=ANALYSIS,
        disease=DISEASE,
        sex=FIT_SEX,
        term=term("The model term or biomarker."),
        log_hr=number("The log hazard ratio in this analysis."),
        se=number("Its standard error; null for penalised fits.", 0, null=True),
        main_log_hr=number("The term's log hazard ratio in the main analysis.", null=True),
        n_cases=people("The fit's cases in this analysis.", null=True),
    )
    return SensitivityTables(summary, clusters, estimates)


def stability_tables(prefix: str) -> StabilityTables:
    pairs = table(
        f"{prefix}_co_clustering",
        "How often each pair shares a cluster when people are resampled, each pair once.",
        "atlas disease_a sex_a disease_b sex_b",
        rests_on=[pooled],
        part_of="co_clustering",
        atlas=ATLAS,
        disease_a=DISEASE,
        sex_a=FIT_SEX,
        disease_b=DISEASE,
        sex_b=FIT_SEX,
        frequency=share("The share of resamples."),
    )
    diseases = table(
        f"{prefix}_disease_stability",
        "How firmly each fit sits in its cluster.",
        "atlas disease sex",
        rests_on=[pooled],
        part_of="disease_stability",
        atlas=ATLAS,
        disease=DISEASE,
        sex=FIT_SEX,
        stability=share(
            "The mean Jaccard overlap of its cluster-mates with those in a resample; null for noise.", null=True
        ),
    )
    clusters = table(
        f"{prefix}_cluster_stability",
        "How sure each cluster is.",
        "atlas cluster",
        rests_on=[pooled],
        part_of="cluster_stability",
        atlas=ATLAS,
        cluster=whole("The cluster."),
        n_fits=whole("Its size."),
        stability=share("Its mean Jaccard overlap with the most similar cluster of a resample. Under 0.6 is weak."),
    )
    counts = table(
        f"{prefix}_case_count_effect",
        "How much a clustering merely follows how common the diseases are.",
        "atlas",
        rests_on=[pooled],
        part_of="case_count_effect",
        atlas=ATLAS,
        r2=share("The share of the variance in log case count that lies between clusters."),
        chance_r2=share("Its mean when diseases' case counts are permuted."),
        p=share("The permutation p-value."),
    )
    return StabilityTables(pairs, diseases, clusters, counts)


# A map of the scan may have no biomarker models, and then a disease's people are the most that its cases can be.
OF_BOTH_PROFILES = [
    CasesIn(source, {end: "disease"}, count)
    for source, count in (("biomarker_models", "n_cases"), ("diseases", "n_people"))
    for end in ("disease_a", "disease_b")
]
