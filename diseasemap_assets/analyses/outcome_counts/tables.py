"""What each definition did in the cohort. Records count in any position."""

from diseasemap_assets.declarations.bases import OwnCases, person_time
from diseasemap_assets.declarations.columns import DISEASE, disease, number, own_text, people, whole
from diseasemap_assets.declarations.tables import table

COUNTS = table(
    "outcome_counts",
    "Each disease's cases and person-time, and who was left out. The first five counts add up to the cohort.",
    "disease",
    rests_on=[person_time],
    disease=DISEASE,
    n_of_other_sex=people("Cohort members whose sex it does not apply to."),
    n_not_covered=people("Those of its sex whom a source of its cases does not cover on their day of entry."),
    n_prevalent=people("Covered people who are left out by a match on or before entry, in any role."),
    n_not_followed=people("Those of the rest whose cover ends on the day of entry."),
    n_participants=people("People followed for a day or more."),
    n_cases=people("Those of them with the event."),
    person_years=number("Their days at risk, over 365.25.", low=0),
    n_prevalent_by_case=people("Prevalent by a case row."),
    n_prevalent_by_history=people("Otherwise, by a history row."),
    n_prevalent_by_related=people("Otherwise, by a related row."),
    n_prevalent_by_other=people("Otherwise, by an ICD-9 record, a registry record or an answer at baseline."),
    n_ended_by_related=people("Participants whose follow-up a related row cut short."),
    n_too_few_records=people("Participants with a case record, but on fewer days than min_records. They stay at risk."),
)
FIRST_SOURCES = table(
    "outcome_first_sources",
    "Each disease's cases, by the source of the record that made them one.",
    "disease sources",
    rests_on=[OwnCases()],
    disease=DISEASE,
    sources=own_text("The source; or several, if each has a case record on the day of the event."),
    n_cases=people("Cases."),
)
OVERLAP = table(
    "outcome_overlap",
    "Each disease's cases, by the sources that record them at any time while they are covered.",
    "disease sources",
    rests_on=[OwnCases()],
    disease=DISEASE,
    sources=own_text("These sources have a case record, and the others do not."),
    n_cases=people("Cases."),
)
CODES = table(
    "outcome_codes",
    "Each disease's cases, by the code recorded on the day of the event. A case with two counts under each.",
    "disease vocabulary code source",
    rests_on=[OwnCases()],
    disease=DISEASE,
    vocabulary=own_text("The code's vocabulary."),
    code=disease("As recorded, in its vocabulary's normal spelling."),
    source=own_text("The record's source."),
    n_cases=people("Cases."),
)
ONSETS = table(
    "outcome_onsets",
    "Each disease's cases, by their age at the event.",
    "disease age",
    rests_on=[OwnCases()],
    disease=DISEASE,
    age=whole("The first year of a band of five."),
    n_cases=people("Cases."),
)
