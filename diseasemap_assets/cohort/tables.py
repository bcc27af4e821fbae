"""The one model of people and their records. None of it is published."""

import polars as pl

from diseasemap_assets.declarations.columns import MEMBER, Column, flag, one_of, sex, share, text, whole
from diseasemap_assets.declarations.tables import table


def days(description: str, null: bool = False) -> Column:
    return whole(f"{description}, as an age in days.", null, pl.Int32)


COHORT = table(
    "cohort",
    "Everyone with follow-up who has not withdrawn, in order of id.",
    "member",
    member=MEMBER,
    person_id=text("The id as delivered."),
    sex=sex("Recorded sex."),
    birth_year=whole("The year of birth, if the release has dates.", null=True, dtype=pl.Int32),
    entry_age_days=days("Entry"),
    exit_age_days=days("The end of follow-up"),
    has_died=flag("Follow-up ends in death."),
    split_draw=share("A hash of the id, which decides the test set and the halves."),
    fold_draw=whole("Another hash of the id, which decides the cross-validation fold."),
)
VARIABLES = table("variables", "The covariates and biomarkers that the study names, a column each.", "", member=MEMBER)
EXPOSURES = table(
    "exposures", "The scan's exposures, a column each, for the members who have a row.", "", member=MEMBER
)
CODING = table("coding", "How the diagnoses are coded.", "", icd10=one_of("The edition of ICD-10.", ("who", "cm")))
CODE_ID = whole("The row of recorded_codes.", dtype=pl.UInt32)
RECORDED_CODES = table(
    "recorded_codes",
    "Each code that the release holds, once for each source.",
    "",
    code_id=CODE_ID,
    vocabulary=text("Its vocabulary."),
    code=text("In its vocabulary's normal spelling."),
    source=text("Where its records come from. Those of baseline only mark disease that was there at entry."),
    n_records=whole("Its rows in diagnoses."),
)
DIAGNOSES = table(
    "diagnoses",
    "Each member's records, once a day for each code, up to the end of follow-up. In order of code, member and day.",
    "",
    code_id=CODE_ID,
    member=MEMBER,
    age_days=days("The record (entry, if it has no date)"),
    is_primary=flag("It was the main diagnosis, or its source has no positions."),
)
COVERAGE = table(
    "coverage",
    "For each source whose cover is stated, a row for each member.",
    "",
    source=text("The source."),
    member=MEMBER,
    days=whole("The days of unbroken cover after entry. Null if the day of entry is not covered.", True, pl.Int32),
)
STAYS = table(
    "stays",
    "The days of each hospital stay after its first, if a definition counts records. In order of member and day.",
    "",
    member=MEMBER,
    age_days=days("The day"),
    first_age_days=days("The stay's first day"),
)
CONCEPT_NAMES = table(
    "concept_names",
    "The names by which a list can reach each recorded SNOMED code of an OMOP release.",
    "",
    name=text("The code or the id of its concept, or of an ancestor."),
    code=text("The recorded code."),
    is_ambiguous=flag("The name is one concept's SNOMED code and another's id."),
)
