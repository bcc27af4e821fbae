"""The biomarker atlas."""

from diseasemap_assets.cohort.flow import flow_table
from diseasemap_assets.declarations.bases import CasesIn, OwnCases, paired_summaries, people_who_differ, pooled
from diseasemap_assets.declarations.columns import (
    DISEASE,
    MEMBER,
    flag,
    number,
    one_of,
    own_text,
    people,
    share,
    term,
    whole,
    words,
)
from diseasemap_assets.declarations.tables import table
from diseasemap_assets.modelling.tables import OF_BOTH_PROFILES, sensitivity_tables, stability_tables

SCAN_ALPHA = 0.05  # the false discovery rate at which the scan's associations are counted
BIOMARKER = own_text("The biomarker's name.")
PER_SD = number("The C-weighted mean of the penalised log hazard ratios, per SD. It is shrunk, so it has no interval.")
CLUSTER = whole("From 1; null for noise.", null=True)
OF_THE_MODEL = CasesIn("biomarker_selection", {"disease": "disease"})
SEARCH = {
    "n_neighbors": whole("UMAP's neighbourhood."),
    "min_dist": number("UMAP's spacing.", 0),
    "method": one_of("The clustering method.", ("dbscan", "hdbscan")),
    "eps": number("DBSCAN's radius.", 0, null=True),
    "min_size": whole("The smallest cluster."),
    "n_clusters": whole("Clusters found."),
    "share_noise": share("The share of diseases in no cluster."),
    "silhouette": number("The mean silhouette on the map, with noise points scoring 0.", -1, 1),
}

PANEL = table(
    "biomarker_panel",
    "Each candidate biomarker, in order of priority.",
    "position",
    rests_on=[pooled],
    position=whole("Its priority."),
    biomarker=BIOMARKER,
    is_kept=flag("It is in the models."),
    reason=own_text("Why, or why not."),
    n_missing=people("Cohort members with no value."),
    closest=own_text("The biomarker kept before it that it is most correlated with.", null=True),
    r=number("Their Pearson correlation.", -1, 1, null=True),
    is_logged=flag("It was log-transformed."),
)
REPEATS = table(
    "biomarker_repeats",
    "Each candidate biomarker at entry and at a second visit, in the cohort members who have both values.",
    "biomarker",
    rests_on=[paired_summaries],
    biomarker=BIOMARKER,
    n=people("People with both values."),
    first_mean=number("Their mean at entry, with no log taken."),
    first_sd=number("Their sample SD at entry.", 0),
    repeat_mean=number("Their mean at the second visit."),
    repeat_sd=number("Their sample SD at the second visit.", 0),
    within_sd=number("The SD within a person: the root of half the mean squared difference.", 0),
    r=number("The Pearson correlation between the visits.", -1, 1, null=True),
)
SCALES = table(
    "biomarker_scales",
    "What a hazard ratio per SD is for.",
    "biomarker",
    rests_on=[pooled],
    biomarker=BIOMARKER,
    sd=number("One SD in the training set, in the biomarker's own unit or, if it is logged, of its natural log.", 0),
)
POPULATION = table(
    "biomarker_population",
    "Cohort members with all kept biomarkers and confounders, with those variables.",
    "",
    member=MEMBER,
    is_test=flag("Held out of every fit."),
)
FLOW = flow_table("biomarker_flow")
SELECTION = table(
    "biomarker_selection",
    "Whether each listed disease was modelled.",
    "disease",
    rests_on=[pooled],
    disease=DISEASE,
    n_participants=people("People at risk, training and test together."),
    n_cases=people("Incident cases among them; null if the disease is not comparable.", null=True),
    status=one_of("What became of it.", ("not_comparable", "too_few_cases", "fit_failed", "modelled")),
    reason=words("The status in words."),
)
MODELS = table(
    "biomarker_models",
    "How well each modelled disease is predicted in the test set.",
    "disease",
    rests_on=[OwnCases(keeps_rows=True)],
    disease=DISEASE,
    n_participants=people("People at risk, training and test together."),
    n_cases=people("Incident cases among them."),
    c_index=share("Harrell's C of the weighted mean model.", null=True),
    confounders_c_index=share("Harrell's C of a model with the confounders alone.", null=True),
)
ENSEMBLES = table(
    "biomarker_ensembles",
    "The members of each disease's ensemble.",
    "disease kind penalty",
    rests_on=[OF_THE_MODEL],
    disease=DISEASE,
    kind=one_of("The penalty's form.", ("ridge", "lasso")),
    penalty=number("Its size.", 0),
    c_index=share("Harrell's C in the test set.", null=True),
    weight=share("Its share of the profile; zero if it did not converge."),
    converged=flag("The solver reached the optimum."),
)
_PROFILE = {"disease": DISEASE, "biomarker": BIOMARKER, "log_hr": PER_SD}
PROFILES = table(
    "biomarker_profiles",
    "Each modelled disease's ridge profile.",
    "disease biomarker",
    rests_on=[OF_THE_MODEL],
    **_PROFILE,
)
LASSO_PROFILES = table(
    "biomarker_lasso_profiles",
    "Each modelled disease's lasso profile, if asked for.",
    "disease biomarker",
    rests_on=[OF_THE_MODEL],
    **_PROFILE,
)
CONFOUNDERS = table(
    "biomarker_confounders",
    "The confounders' coefficients in the weighted mean model.",
    "disease term",
    rests_on=[OF_THE_MODEL],
    disease=DISEASE,
    term=term("The model term."),
    log_hr=number("Per SD, against the baseline level, or for a spline column. Zero if the term is constant."),
)
CORRELATIONS = table(
    "biomarker_correlations",
    "Pearson correlations between the profiles that are mapped, in both orders.",
    "disease_a disease_b",
    rests_on=OF_BOTH_PROFILES,
    disease_a=DISEASE,
    disease_b=DISEASE,
    r=number("The correlation.", -1, 1),
    distance=number("The Euclidean distance, which the map uses.", 0),
    shuffled_r=number("The correlation after one shuffle of each profile.", -1, 1, null=True),
)
CORRELATION_NULLS = table(
    "correlation_nulls",
    "How common each correlation is, in the data and in shuffled profiles.",
    "profiles r",
    rests_on=[pooled],
    profiles=one_of(
        "Shuffling within a biomarker keeps what all diseases share, so it is the stricter null.",
        ("observed", "shuffled_within_disease", "shuffled_within_biomarker"),
    ),
    r=number("A threshold.", -1, 1),
    share_at_least=share("The share of pairs at or above it."),
)
DIRECTIONS = table(
    "biomarker_directions",
    "For how many diseases each biomarker marks raised or lowered risk. This is not a significance test.",
    "biomarker",
    rests_on=[CasesIn("biomarker_models", {}, keeps_rows=True)],
    biomarker=BIOMARKER,
    n_raised=whole("Diseases with a log hazard ratio at or above the threshold."),
    n_lowered=whole("Diseases with one at or below minus the threshold."),
    total_log_hr=number("The sum over all diseases."),
)
NETWORK = table(
    "biomarker_network",
    "The edges of the graphical-lasso network of diseases, each once. It is descriptive only.",
    "disease_a disease_b",
    rests_on=OF_BOTH_PROFILES,
    disease_a=DISEASE,
    disease_b=DISEASE,
    partial_r=number("The partial correlation.", -1, 1),
    stability=share("The share of cross-validation folds that also have the edge."),
)
NETWORK_PENALTIES = table(
    "network_penalties",
    "The cross-validation of the network, over folds of biomarkers.",
    "penalty",
    rests_on=[pooled],
    penalty=number("The graphical lasso's penalty.", 0),
    log_likelihood=number("The mean held-out log-likelihood; null if it was not reached.", null=True),
    is_chosen=flag("The network uses it."),
)
CLUSTERS = table(
    "biomarker_clusters",
    "The UMAP map. Distances between clusters mean nothing.",
    "disease",
    rests_on=[pooled],
    disease=DISEASE,
    cluster=CLUSTER,
    x=number("The first coordinate."),
    y=number("The second."),
)
MAP_GRID = table(
    "map_grid",
    "Every combination that the search tried.",
    "kind position",
    rests_on=[pooled],
    kind=one_of("Which profiles were mapped.", ("ridge", "lasso", "scan")),
    position=whole("The order of the search."),
    **SEARCH,
    calinski_harabasz=number("Of the clustered points; higher is better.", 0, null=True),
    davies_bouldin=number("Of the clustered points; lower is better.", 0, null=True),
    is_chosen=flag("This is the map."),
)
MAP_SUMMARY = table(
    "map_summary",
    "The chosen map, and whether it has clusters at all.",
    "",
    rests_on=[pooled],
    **SEARCH,
    profile_silhouette=number("The clusters' silhouette among the profiles themselves.", -1, 1),
    seed_ari=number("The mean adjusted Rand index against other UMAP seeds.", -1, 1),
    null_silhouette=number("The mean best silhouette of the same search on draws with no clusters.", -1, 1),
    null_model=one_of(
        "Those draws: from one normal distribution with the profiles' covariance. Null if they were shuffles.",
        ("normal",),
        null=True,
    ),
    p=share("The share of those searches that did as well, counting the real one."),
    is_better_than_null=flag("The map beats every draw. If not, its groups are regions of a continuum."),
    verdict=own_text("That, in words."),
)
MAP_SHUFFLES = table(
    "map_shuffles",
    "The best clustering of each shuffled copy of the profiles, which is the published baseline of validation.",
    "shuffle disease",
    rests_on=[pooled],
    shuffle=whole("Which copy."),
    disease=DISEASE,
    cluster=CLUSTER,
    silhouette=number("That clustering's score.", -1, 1),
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
MAPPED_PEOPLE = table(
    "mapped_people", "Whom the mapped profiles were fitted on.", "", has_test_set=flag("The test set is among them.")
)
SENSITIVITY = sensitivity_tables("biomarker")
STABILITY = stability_tables("biomarker")
