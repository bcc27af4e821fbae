"""Analyses that compare, repeat or extend the two atlases."""

from ..declarations.bases import (
    OwnCases,
    people_who_differ,
    pooled,
)
from ..declarations.columns import (
    ATLAS,
    DISEASE,
    flag,
    number,
    one_of,
    own_text,
    people,
    sex,
    share,
    term,
    whole,
)
from ..declarations.tables import Schema, table
from .risk_factors import OF_EITHER_SEX, SEX_TEST

ANALYSIS = own_text("prior_disease, tertiles, first_term, or landmark_<years>.")
FIT_SEX = sex("The sex of the fit; null in the biomarker atlas.", null=True)


def _sensitivity_schemas(prefix: str) -> tuple[Schema, Schema, Schema]:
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
        main_log_hr=number("The same term's in the main analysis.", null=True),
        n_cases=people("The fit's cases in this analysis.", null=True),
    )
    return summary, clusters, estimates


def _stability_schemas(prefix: str) -> tuple[Schema, Schema, Schema, Schema]:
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
    return pairs, diseases, clusters, counts


RISK_FACTOR_SENSITIVITY, BIOMARKER_SENSITIVITY = _sensitivity_schemas("risk_factor"), _sensitivity_schemas("biomarker")
RISK_FACTOR_STABILITY, BIOMARKER_STABILITY = _stability_schemas("risk_factor"), _stability_schemas("biomarker")
SEX_DIFFERENCES_BY_TERTILES = table(
    "sex_differences_by_tertiles",
    "The sex test on the tertile models.",
    "disease",
    rests_on=[OF_EITHER_SEX],
    **SEX_TEST,
)
ATLAS_AGREEMENT = table(
    "atlas_agreement",
    "How far the two atlases agree on the diseases that both cluster.",
    "measure",
    rests_on=[pooled],
    measure=one_of(
        "The correlation of ranked distances, or the adjusted Rand index of clusters.", ("distances", "clusters")
    ),
    n_diseases=whole("Diseases in both."),
    value=number("The measure.", -1, 1),
    chance=number("Its mean when the diseases are permuted.", -1, 1),
    p=share("The permutation p-value."),
)
EXPOSURE_SCAN = table(
    "exposure_scan",
    "One exposure at a time, adjusted for the biomarker atlas's confounders, on the people who have it.",
    "disease exposure",
    rests_on=[OwnCases(), people_who_differ],
    disease=DISEASE,
    exposure=own_text("The column's name."),
    n_cases=people("Incident cases with the exposure measured."),
    log_hr=number("The log hazard ratio, per SD of the exposure or, if it is 0 or 1, for 1 against 0."),
    se=number("Its standard error.", 0),
    n_differing=people("People analysed whose value is not the commonest one.", null=True),
    per=one_of("Which of those it is.", ("sd", "1 against 0"), null=True),
    sd=number("One SD in the exposure's own units, among the cohort members who have it.", 0, null=True),
    p=share("Two-sided, corrected for a skewed exposure."),
    q=share("Benjamini-Hochberg q over the whole scan."),
    method=one_of("A full Cox fit, or one step from the confounder model where p is large.", ("exact", "score")),
)
