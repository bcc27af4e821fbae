"""The risk-factor atlas."""

from collections.abc import Sequence

from diseasemap_assets.cohort.flow import flow_table
from diseasemap_assets.declarations.bases import CasesIn, OwnCases, pooled
from diseasemap_assets.declarations.columns import (
    DISEASE,
    MEMBER,
    Leaves,
    flag,
    number,
    one_of,
    own_text,
    people,
    sex,
    share,
    term,
    text,
    whole,
    words,
)
from diseasemap_assets.declarations.tables import table
from diseasemap_assets.modelling.tables import sensitivity_tables, stability_tables

STATUSES = (
    "not_comparable",
    "too_few_cases",
    "fit_failed",
    "unstable_covariance",
    "not_significant",
    "non_proportional",
    "one_sex_only",
    "sex_difference",
    "clustered",
)


def statuses_after(status: str) -> Sequence[str]:
    """Those of the fits that got past this rule."""
    return STATUSES[STATUSES.index(status) + 1 :]


STATUS = one_of("The first rule that stops the fit, in this order.", STATUSES)
TERM = term("The model term: a variable, or variable=level.")
LOG_HR = number("The cause-specific log hazard ratio: per SD, per year of entry age, or against the baseline level.")
OF_THE_FIT = CasesIn("disease_selection", {"disease": "disease", "sex": "sex"})
OF_EITHER_SEX = CasesIn("disease_selection", {"disease": "disease"})
SEX_TEST = {
    "disease": DISEASE,
    "chisq": number("Chi-square of the difference between the two profiles, with summed covariances.", 0),
    "df": whole("The number of profile terms."),
    "p": share("Its p-value."),
    "q": share("Benjamini-Hochberg q among these diseases."),
}
DISTANCE = one_of("The whole Bhattacharyya distance, or its first term alone.", ("bhattacharyya", "first_term"))

POPULATION = table(
    "risk_factor_population",
    "Cohort members with every covariate of their sex's model and no cancer by entry, with those covariates.",
    "",
    member=MEMBER,
)
FLOW = flow_table("risk_factor_flow")
TERMS = table(
    "risk_factor_terms",
    "The terms of the Cox models.",
    "position",
    rests_on=[pooled],
    position=whole("Their order in the model."),
    term=words("The model term: a variable, or variable=level."),
    is_profile=flag("Diseases are compared on this term."),
    sex=one_of("Whose models have it.", ("both", "female", "male")),
    sd=number("The SD by which a standardised term was divided, in its own units.", 0, null=True),
    baseline=text("The level that this one is compared with.", Leaves.AS_A_LEVEL, null=True),
)
SELECTION = table(
    "disease_selection",
    "What became of each disease in each sex, and why.",
    "disease sex",
    rests_on=[OwnCases(keeps_rows=True)],
    disease=DISEASE,
    sex=sex(),
    n_participants=people("People at risk in the fit."),
    n_cases=people("Cases among them; null if the disease is not comparable.", null=True),
    status=STATUS,
    reason=words("The status in words, with the size of each test's family."),
    largest_eigenvalue=number("Of the full covariance matrix.", 0, null=True),
    smallest_eigenvalue=number("Of the full covariance matrix.", 0, null=True),
    wald_p=share("Wald test of the profile terms.", null=True),
    wald_p_adjusted=share("The Wald test's p-value after Bonferroni's adjustment within the sex.", null=True),
    ph_p=share("Global score test of proportional hazards, as R's cox.zph.", null=True),
    ph_q=share("Its Benjamini-Hochberg q among the sex's significant fits.", null=True),
    is_non_proportional=flag("It failed that test, whether it was then excluded or only flagged."),
    status_without_bmi=one_of("The status when BMI is left out of the profile.", STATUSES, null=True),
    note=words("Terms that were dropped, as aliased or as levels with no case.", null=True),
)
EPISODES = table(
    "episode_counts",
    "The hospital episodes that the fits could use, among the people of the risk-factor models.",
    "sex",
    rests_on=[pooled],
    sex=sex("Whose episodes they are."),
    n_first_in_chapter=people("A person's first diagnosis in a chapter, where that falls within their follow-up."),
    n_of_listed=people("Those of them that are of a listed disease."),
)
ESTIMATES = table(
    "risk_factor_estimates",
    "The coefficients of every fit that did not fail.",
    "disease sex term",
    rests_on=[OF_THE_FIT],
    disease=DISEASE,
    sex=sex(),
    term=TERM,
    log_hr=LOG_HR,
    se=number("Its standard error.", 0),
    ph_p=share("The term's own test of proportional hazards.", null=True),
)
COVARIANCES = table(
    "risk_factor_covariances",
    "The profile terms' block of each fit's covariance matrix.",
    "disease sex term_a term_b",
    rests_on=[OF_THE_FIT],
    disease=DISEASE,
    sex=sex(),
    term_a=TERM,
    term_b=TERM,
    covariance=number("The covariance of the two log hazard ratios."),
)
SEX_DIFFERENCES = table(
    "sex_differences",
    "Whether women's and men's profiles differ, for each disease that passed in both sexes.",
    "disease",
    rests_on=[OF_EITHER_SEX],
    **SEX_TEST,
)
SEX_DIFFERENCES_WITHOUT_BMI = table(
    "sex_differences_without_bmi",
    "The test between the sexes, after selecting again with BMI left out of the profile.",
    "disease",
    rests_on=[OF_EITHER_SEX],
    **SEX_TEST,
)
DISTANCES = table(
    "risk_factor_distances",
    "Bhattacharyya distances between the sex_difference and clustered fits, in both orders.",
    "disease_a sex_a disease_b sex_b",
    rests_on=[CasesIn("disease_selection", {f"disease_{end}": "disease", f"sex_{end}": "sex"}) for end in "ab"],
    disease_a=DISEASE,
    sex_a=sex(),
    disease_b=DISEASE,
    sex_b=sex(),
    distance=number("The sum of the two terms.", 0),
    mean_term=number("The first term, from the difference between the profiles.", 0),
    shape_term=number("The second term, from the covariances, which follows case counts.", 0),
)
IDENTIFICATION = table(
    "identification",
    "How near each fit is to the same disease in the other sex.",
    "distance disease sex",
    rests_on=[pooled],
    distance=DISTANCE,
    disease=DISEASE,
    sex=sex(),
    rank=whole("The rank of the other sex's fit among all other fits; 1 is the nearest."),
)
IDENTIFICATION_SUMMARY = table(
    "identification_summary",
    "How often the other sex's fit is the nearest.",
    "distance category",
    rests_on=[pooled],
    distance=DISTANCE,
    category=own_text("A disease category, or all."),
    n_fits=whole("Fits in the category."),
    share_nearest=share("The share at rank 1."),
    share_in_nearest_5_percent=share("The share within the nearest 5% of fits."),
)
CLUSTERS = table(
    "risk_factor_clusters",
    "Ward.D2 clusters of the clustered fits.",
    "disease sex",
    rests_on=[pooled],
    disease=DISEASE,
    sex=sex(),
    cluster=whole("From 1, along the dendrogram."),
    leaf=whole("The fit's place along the dendrogram, from 0."),
)
MERGES = table(
    "risk_factor_merges",
    "The dendrogram. Nodes below the number of fits are leaves.",
    "node",
    rests_on=[pooled],
    node=whole("The node that the merge makes."),
    left=whole("One node that it joins."),
    right=whole("The other."),
    height=number("Ward's criterion at the merge.", 0),
)
CLUSTER_CURVE = table(
    "cluster_curve",
    "The evidence for each number of clusters.",
    "n_clusters",
    rests_on=[pooled],
    n_clusters=whole("The cut."),
    chisq=number("The paper's Eq. 1: pairwise chi-squares summed within clusters.", 0),
    df=whole("Its degrees of freedom."),
    p=share("Its nominal p-value, which rejects too often; see cluster_test.", null=True),
    log_likelihood=number("The marginal likelihood, at the best spread."),
    spread=number("That spread: the SD of true log hazard ratios within a cluster.", 0),
)
CLUSTER_CHOICE = table(
    "cluster_choice",
    "The number of clusters, and what each rule would choose.",
    "",
    rests_on=[pooled],
    n_clusters=whole("The number used."),
    rule=one_of("What decided it.", ("setting", "likelihood", "elbow")),
    by_likelihood=whole("The number with the largest marginal likelihood."),
    by_elbow=whole("The elbow of the log Eq. 1 curve."),
    first_non_significant=whole("The fewest clusters at which Eq. 1 is not significant."),
)
CLUSTER_TEST = table(
    "cluster_test",
    "Cochran's Q in one half of the people, for clusters found in the other half.",
    "",
    rests_on=[pooled],
    n_fits=whole("Fits that succeeded in both halves."),
    n_clusters=whole("Clusters found in the first half."),
    q=number("The statistic.", 0),
    df=whole("Its degrees of freedom."),
    p=share("Small if diseases within a cluster differ by more than chance.", null=True),
)
SEX_DIFFERENCES_BY_TERTILES = table(
    "sex_differences_by_tertiles",
    "The sex test on the tertile models.",
    "disease",
    rests_on=[OF_EITHER_SEX],
    **SEX_TEST,
)
SENSITIVITY = sensitivity_tables("risk_factor")
STABILITY = stability_tables("risk_factor")
