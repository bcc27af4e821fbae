"""The diseases, their definitions, and the recorded codes that those match."""

from diseasemap_assets.cohort.tables import CODE_ID
from diseasemap_assets.declarations.bases import pooled
from diseasemap_assets.declarations.columns import DISEASE, disease, flag, one_of, own_text, people, text, whole
from diseasemap_assets.declarations.tables import table

from .disease import ROLES

DISEASES = table(
    "diseases",
    "Every disease that a list defines and does not exclude.",
    "disease",
    rests_on=[pooled],
    disease=DISEASE,
    title=disease("Its name in words."),
    vocabulary=own_text("That of `codes`: ICD-10 if a case row is in it, or else the first case row's.", null=True),
    codes=disease("Its case codes in that vocabulary. disease_definitions has all its rows."),
    sources=own_text("The sources of its cases.", null=True),
    min_records=whole("The days with a record that make a case.", null=True),
    chapter=disease("The ICD-10 chapter of most of its codes; or its label, or its vocabulary."),
    has_chapter_rule=flag(
        "The risk-factor atlas follows it by its chapter, and not to its own first event.", null=True
    ),
    category=own_text(
        "Its kind of onset or cause, which is model-labelled in the built-in list; or a phecode's group."
    ),
    sex=one_of(
        "Whom it applies to: as listed, or one sex if 99% of 100 or more people with it are.",
        ("both", "female", "male"),
    ),
    n_people=people("Cohort members with any record that a case row matches."),
    n_other_sex=people("Those of them whose sex it does not apply to."),
    is_comparable=flag("The release's edition of ICD-10 has at least one of its codes.", null=True),
)
DEFINITIONS = table(
    "disease_definitions",
    "The rows that define each disease, with their ranges and defaults filled in.",
    "disease position",
    rests_on=[pooled],
    disease=DISEASE,
    position=whole("The order of its rows."),
    vocabulary=own_text("The vocabulary of the row's codes."),
    codes=disease("The codes that it matches."),
    excepted=own_text("Those of them that it does not."),
    sources=own_text("The sources that it reads."),
    role=one_of("What a match does.", ROLES),
)
DISEASE_CODES = table(
    "disease_codes",
    "The recorded codes that each definition matches.",
    "",
    disease=DISEASE,
    role=text("That of the row; or crosswalk or category, for other evidence of prevalent disease."),
    code_id=CODE_ID,
)
