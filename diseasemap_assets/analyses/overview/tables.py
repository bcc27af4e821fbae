"""What describes the release and the cohort."""

from diseasemap_assets.cohort.flow import flow_table
from diseasemap_assets.declarations.bases import age_bands, group_summaries, people_with_the_code, pooled, whole_files
from diseasemap_assets.declarations.columns import (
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
from diseasemap_assets.declarations.tables import Schema, table


def _files_table(name: str) -> Schema:
    return table(
        name,
        "The files that the run read, with their checksums.",
        "file",
        rests_on=[whole_files],
        part_of="input_files",
        file=text("Its path, from the study's folder if it is inside it.", Leaves.AS_A_FILE_NAME),
        sha256=own_text("Its checksum."),
        n_bytes=whole("Its size, which would count its lines.", how=Leaves.NEVER),
    )


RELEASE_FILES, LIST_FILES = _files_table("release_files"), _files_table("list_files")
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
COHORT_FLOW = flow_table("cohort_flow")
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
SELECTED_CODES = table(
    "selected_codes",
    "Each listed code, and each code with enough cases that the list leaves out.",
    "atlas code disease vocabulary",
    rests_on=[people_with_the_code],
    atlas=ATLAS,
    disease=disease("The disease that lists it; null if none does.", null=True),
    vocabulary=own_text("The code's vocabulary.", null=True),
    code=disease("In its vocabulary's normal spelling: for ICD and OPCS, in upper case without dots."),
    is_selected=flag("The atlas studies it."),
    reason=own_text("Why, or why not."),
    n_people=people("Cohort members with a record of it; for a code that is not listed, with a new one."),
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
