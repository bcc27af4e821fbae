"""Comorbidity, and the validation of the map against it."""

from diseasemap_assets.cohort.flow import flow_table
from diseasemap_assets.declarations.bases import CasesIn, OwnCases, pooled
from diseasemap_assets.declarations.columns import (
    DISEASE,
    disease,
    flag,
    number,
    one_of,
    own_text,
    people,
    share,
    whole,
)
from diseasemap_assets.declarations.tables import table
from diseasemap_assets.modelling.tables import OF_BOTH_PROFILES

SOURCE = own_text("cohort, cohort_test, or the name of a discharge database.")
SOURCE_WORDS = {"cohort": "the whole cohort", "cohort_test": "the cohort's test set"}
_SCORE = {
    "auc": share("The mean true match rate over the grid of thresholds."),
    "baseline_auc": share("The mean true match rate under the baseline."),
    "score": number("Their ratio; 1 is chance.", 0, null=True),
    "null_low": number("The 2.5th percentile of the scores of the baseline's own draws.", 0, null=True),
    "null_high": number("Their 97.5th percentile. A score between the two is within chance.", 0, null=True),
    "p": share("The share of baseline draws that did as well, counting the real one."),
}


def source_name(source: str) -> str:
    return SOURCE_WORDS.get(source, source)


def _in_its_source(column: str) -> CasesIn:
    return CasesIn("comorbidity_models", {"source": "source", column: "disease"})


FLOW = flow_table("comorbidity_flow")
COMORBIDITY = table(
    "comorbidity",
    "Lasso-logistic coefficients of each disease on the others, zeros included.",
    "source disease predictor",
    rests_on=[_in_its_source("disease"), _in_its_source("predictor")],
    source=SOURCE,
    disease=disease("The outcome."),
    predictor=disease("The other disease."),
    log_or=number("The adjusted log odds ratio."),
)
MODELS = table(
    "comorbidity_models",
    "Each comorbidity model, and each disease's prevalence in each source.",
    "source disease",
    rests_on=[OwnCases(keeps_rows=True)],
    source=SOURCE,
    disease=DISEASE,
    status=one_of(
        "A disease is not comparable if the source's coding lacks it.",
        ("modelled", "too_few_cases", "fit_failed", "not_comparable"),
    ),
    n_rows=people("People or stays.", null=True),
    n_cases=people("Those with the disease.", null=True),
    penalty=number("The penalty with the least held-out deviance.", 0, null=True),
    converged=flag("The solver reached the optimum.", null=True),
)
PAIRS = table(
    "comorbidity_pairs",
    "Each pair of diseases once, with its similarity and its comorbidity.",
    "source disease_a disease_b",
    rests_on=[_in_its_source("disease_a"), _in_its_source("disease_b"), *OF_BOTH_PROFILES],
    source=SOURCE,
    disease_a=DISEASE,
    disease_b=DISEASE,
    association=number("The mean of the two directions' log odds ratios, or the one that exists."),
    r=number("The correlation of their biomarker profiles.", -1, 1),
    is_discordant=flag(
        "Similar, comorbid in no source, and not two parts of one category. This may point to under-diagnosis."
    ),
)
SIMILARITY = table(
    "similarity_and_comorbidity",
    "Whether similar diseases are comorbid more often than others.",
    "source",
    rests_on=[pooled],
    source=SOURCE,
    is_independent=flag("The source shares no one with the people on whom the mapped profiles were fitted."),
    n_pairs=whole("Pairs of diseases."),
    n_similar=whole("Those with similar profiles."),
    n_discordant=whole("Those that are discordant."),
    share_comorbid=share("Among all pairs."),
    share_comorbid_if_similar=share("Among similar pairs.", null=True),
)
SOURCE_AGREEMENT = table(
    "source_agreement",
    "How far two sources agree.",
    "source_a source_b",
    rests_on=[pooled],
    source_a=SOURCE,
    source_b=SOURCE,
    n_pairs=whole("Pairs of diseases that both have."),
    association_r=number("The Pearson correlation of their associations.", -1, 1, null=True),
    prevalence_r=number("The Pearson correlation of their log prevalences.", -1, 1, null=True),
)
MATCH_RATES = table(
    "match_rate_curves",
    "True match rates, from 0 to the last threshold that leaves 20 pairs.",
    "source threshold",
    rests_on=[pooled],
    source=SOURCE,
    threshold=number("Pairs with an association above this are counted.", 0),
    n_pairs=whole("How many that is."),
    match_rate=share("The share of them in one cluster. Noise never matches."),
    chance_rate=share("That share among all pairs."),
)
SCORES = table(
    "validation_scores",
    "How much more often comorbid diseases share a cluster than by chance.",
    "source baseline",
    rests_on=[pooled],
    source=SOURCE,
    baseline=one_of("What chance means.", ("label_permutation", "within_chapter_permutation", "shuffled_profiles")),
    **_SCORE,
    is_independent=flag("The source shares no one with the people on whom the mapped profiles were fitted."),
    is_headline=flag("The score to quote for this source."),
)
CHAPTER_SCORES = table(
    "chapter_scores",
    "The score of ICD-10 chapters as a rival clustering, by label permutation.",
    "source",
    rests_on=[pooled],
    source=SOURCE,
    **_SCORE,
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
