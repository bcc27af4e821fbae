"""The diseases, their codes, and who had each when."""

from diseasemap_assets.cohort.tables import days
from diseasemap_assets.declarations.bases import pooled
from diseasemap_assets.declarations.columns import DISEASE, MEMBER, disease, flag, one_of, own_text, people, text
from diseasemap_assets.declarations.tables import table

DISEASES = table(
    "diseases",
    "Every disease that either atlas could fit.",
    "disease",
    rests_on=[pooled],
    disease=DISEASE,
    title=disease("Its name in words."),
    codes=disease("Its listed codes."),
    chapter=disease("Its ICD-10 chapter, or its label."),
    category=own_text("Its kind of onset or cause. In the built-in list this is model-labelled."),
    sex=one_of(
        "Whom it applies to: as listed, or one sex if 99% of 100 or more people with it are.",
        ("both", "female", "male"),
    ),
    n_people=people("Cohort members with any record of it."),
    n_other_sex=people("Those of them whose sex it does not apply to."),
    is_comparable=flag("The release's edition of ICD-10 has at least one of its codes.", null=True),
)
DISEASE_CODES = table(
    "disease_codes",
    "The recorded codes that each disease's listed codes match.",
    "",
    disease=DISEASE,
    code=text("A recorded code."),
)
FIRST_RECORDS = table(
    "first_records",
    "Each member's first record of each disease.",
    "",
    disease=DISEASE,
    member=MEMBER,
    age_days=days("The first record in any position", null=True),
    primary_age_days=days("The first primary record", null=True),
    is_prevalent=flag("A record, or other evidence, shows the disease by entry."),
)
