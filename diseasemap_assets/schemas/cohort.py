"""The release, the cohort and the disease lists."""

import polars as pl
from pandera.polars import Column

from ..declarations.bases import (
    age_bands,
    group_summaries,
    people_with_the_code,
    pooled,
    whole_files,
)
from ..declarations.columns import (
    ATLAS,
    DISEASE,
    Leaves,
    disease,
    flag,
    number,
    one_of,
    own_text,
    people,
    sex,
    share,
    text,
    whole,
)
from ..declarations.tables import Schema, table

MEMBER = whole("The person's row in the cohort.", dtype=pl.UInt32)


def days(description: str, null: bool = False) -> Column:
    return whole(f"{description}, as an age in days.", null, pl.Int32)


def flow(name: str) -> Schema:
    return table(
        name,
        "Who was left out and why. Each count that is not an exclusion is the one before it, less the exclusions.",
        "atlas position",
        rests_on=[pooled],
        part_of="participant_flow",
        atlas=one_of("Whose flow this is.", ("cohort", "risk_factors", "biomarkers", "comorbidity")),
        position=whole("The order of the steps."),
        step=own_text("What is counted."),
        n=people("People."),
        is_exclusion=flag("These people leave at this step."),
    )


INPUT_FILES = table(
    "input_files",
    "Every file that the run read.",
    "file",
    rests_on=[whole_files],
    file=text("Its path, from the study's folder if it is inside it.", Leaves.AS_A_FILE_NAME),
    sha256=own_text("Its checksum."),
    n_bytes=whole("Its size, which would count its lines.", how=Leaves.NEVER),
)
INPUT_FINDINGS = table(
    "input_findings",
    "What was recognised in the files, and what was odd.",
    "position",
    rests_on=[pooled],
    position=whole("The order of the findings."),
    topic=one_of("What it is about.", ("files", "records", "variables", "settings")),
    finding=text("What was seen.", Leaves.AS_A_FINDING),
    n=people("How many people or records, where that applies.", null=True),
    detail=text("The names of a file's columns that were not needed.", null=True),
)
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
    "Each member's first record of each code, up to the end of follow-up.",
    "",
    member=MEMBER,
    code=text("In upper case without dots, or a label."),
    origin=text("Only a diagnosis can be an outcome. Others are from a registry, a history, or ICD-9 by a crosswalk."),
    is_primary=flag("It was the main diagnosis."),
    age_days=days("The record (entry, if it has no date)"),
)
COHORT_FLOW = flow("cohort_flow")
BASELINE_CHARACTERISTICS = table(
    "baseline_characteristics",
    "The cohort at entry, by sex.",
    "position sex",
    rests_on=[group_summaries],
    position=whole("The order of the rows."),
    variable=own_text("The variable."),
    level=text("The level, for a categorical or yes/no variable.", Leaves.AS_A_LEVEL, null=True),
    sex=sex("Whose summary this is."),
    n=people("People at this level, or with a value."),
    n_missing=people("People with no value for the variable."),
    mean=number("The mean of a numeric variable.", null=True),
    sd=number("Its sample SD.", 0, null=True),
)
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
SELECTED_CODES = table(
    "selected_codes",
    "Each listed code, and each code with enough cases that the list leaves out.",
    "atlas code disease",
    rests_on=[people_with_the_code],
    atlas=ATLAS,
    disease=disease("The disease that lists it; null if none does.", null=True),
    code=disease("In upper case without dots, or a label."),
    is_selected=flag("The atlas studies it."),
    reason=own_text("Why, or why not."),
    n_people=people("Cohort members with a record of it; for a code that is not listed, with a new one."),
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
CUMULATIVE_INCIDENCE = table(
    "cumulative_incidence",
    "The Aalen-Johansen chance of a first record in any position, with delayed entry and death as a competing risk.",
    "disease sex age",
    rests_on=[age_bands],
    disease=DISEASE,
    sex=sex("Whose curve this is."),
    age=whole("Years. A curve starts at the first age at which 100 people are at risk."),
    incidence=share("The chance of the disease by this age, for someone free of it at the start of the curve."),
    n_at_risk=people("People at risk just after this age."),
    n_cases=people("Cases since the start of the curve."),
)
