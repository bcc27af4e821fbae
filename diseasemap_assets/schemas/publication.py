"""What an atlas says about itself, and about the release before it."""

from ..declarations.tables import ATLAS, DISEASE, flag, number, people, table, text, whole
from .extensions import FIT_SEX

NOTES = table(
    "notes",
    "Stages that were skipped, and anything else that a reader of the results should know.",
    "stage note",
    stage=text("The stage."),
    is_skipped=flag("The stage made no results."),
    note=text("Why, or the remark."),
)
PROVENANCE = table(
    "provenance",
    "How this file was made: its format version, the release, the settings as JSON, and the software.",
    "name",
    name=text("What is recorded."),
    value=text("Its value."),
)
DATA_DICTIONARY = table(
    "data_dictionary",
    "Every table and column of this file.",
    "table_name position",
    table_name=text("The table."),
    position=whole("The column's place in it."),
    column_name=text("The column; null in the row that describes the table.", null=True),
    description=text("What it holds."),
)
DIFF_SUMMARY = table(
    "diff_summary",
    "The two releases that the diff tables compare.",
    "",
    old_release=text("The earlier release."),
    new_release=text("The later one."),
    n_old=people("The earlier cohort."),
    n_new=people("The later cohort."),
    changed_settings=text("Settings that differ between the two runs.", null=True),
)
DIFF_DISEASES = table(
    "diff_diseases",
    "Diseases whose cases or status changed.",
    "atlas disease sex",
    atlas=ATLAS,
    disease=DISEASE,
    sex=FIT_SEX,
    old_n_cases=people("Cases before; null if it was not listed.", null=True),
    new_n_cases=people("Cases now.", null=True),
    old_status=text("The status before.", null=True),
    new_status=text("The status now.", null=True),
    reason=text("The reason for the status now.", null=True),
)
DIFF_ESTIMATES = table(
    "diff_estimates",
    "Estimates that left the earlier release's 95% interval.",
    "atlas disease sex term",
    atlas=ATLAS,
    disease=DISEASE,
    sex=FIT_SEX,
    term=text("The model term or biomarker."),
    old_log_hr=number("Before."),
    new_log_hr=number("Now."),
    shift=number(
        "The change, in the earlier standard errors; for a ridge profile, one over the root of its training cases."
    ),
)
DIFF_CLUSTERS = table(
    "diff_clusters",
    "Clusters that split or merged, among the fits that both releases clustered.",
    "atlas change old_clusters new_clusters",
    atlas=ATLAS,
    change=text("What happened.", ("split", "merged")),
    old_clusters=text("The earlier cluster numbers."),
    new_clusters=text("The later ones."),
    diseases=text("The diseases of each part, with | between parts."),
)
DIFF = (DIFF_SUMMARY, DIFF_DISEASES, DIFF_ESTIMATES, DIFF_CLUSTERS)
