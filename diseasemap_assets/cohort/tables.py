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
DIAGNOSES = table(
    "diagnoses",
    "Each member's records, once a day for each code, up to the end of follow-up.",
    "",
    member=MEMBER,
    code=text("In upper case without dots, or a label."),
    origin=text("Only a diagnosis can be an outcome. Others are from a registry, a history, or ICD-9 by a crosswalk."),
    is_primary=flag("It was the main diagnosis."),
    age_days=days("The record (entry, if it has no date)"),
)
