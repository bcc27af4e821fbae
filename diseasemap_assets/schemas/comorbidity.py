"""Comorbidity, and the validation of the map against it."""

from ..declarations.tables import DISEASE, flag, number, people, share, table, text, whole
from .cohort import flow

SOURCE = text("cohort, cohort_test, or the name of a discharge database.")
_SCORE = {
    "auc": share("The mean true match rate over the grid of thresholds."),
    "baseline_auc": share("The same under the baseline."),
    "score": number("Their ratio; 1 is chance.", 0, null=True),
    "p": share("The share of baseline draws that did as well, counting the real one."),
}

FLOW = flow("comorbidity_flow")
COMORBIDITY = table(
    "comorbidity",
    "Lasso-logistic coefficients of each disease on the others, zeros included.",
    "source disease predictor",
    source=SOURCE,
    disease=text("The outcome."),
    predictor=text("The other disease."),
    log_or=number("The adjusted log odds ratio."),
)
MODELS = table(
    "comorbidity_models",
    "Each comorbidity model, and each disease's prevalence in each source.",
    "source disease",
    source=SOURCE,
    disease=DISEASE,
    status=text(
        "A disease is not comparable if the source's coding lacks it.", ("modelled", "too_few_cases", "not_comparable")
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
    source=SOURCE,
    disease_a=DISEASE,
    disease_b=DISEASE,
    association=number("The mean of the two directions' log odds ratios, or the one that exists."),
    r=number("The correlation of their biomarker profiles.", -1, 1),
    is_discordant=flag("Similar but not comorbid, which may point to under-diagnosis."),
)
SIMILARITY = table(
    "similarity_and_comorbidity",
    "Whether similar diseases are comorbid more often than others.",
    "source",
    source=SOURCE,
    is_independent=flag("The source shares no one with the training set of the profiles."),
    n_pairs=whole("Pairs of diseases."),
    n_similar=whole("Those with similar profiles."),
    n_discordant=whole("Those that are similar but not comorbid."),
    share_comorbid=share("Among all pairs."),
    share_comorbid_if_similar=share("Among similar pairs.", null=True),
)
SOURCE_AGREEMENT = table(
    "source_agreement",
    "How far two sources agree.",
    "source_a source_b",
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
    source=SOURCE,
    baseline=text("What chance means.", ("label_permutation", "within_chapter_permutation", "shuffled_profiles")),
    **_SCORE,
    is_independent=flag("The source shares no one with the training set of the profiles."),
    is_headline=flag("The score to quote for this source."),
)
CHAPTER_SCORES = table(
    "chapter_scores",
    "The score of ICD-10 chapters as a rival clustering, by label permutation.",
    "source",
    source=SOURCE,
    **_SCORE,
)
