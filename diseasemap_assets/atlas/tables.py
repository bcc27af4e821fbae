"""The tables of an atlas: those of the analyses, and what it says about itself and the release before it."""

from diseasemap_assets.analyses.catalogue import STEPS
from diseasemap_assets.declarations.bases import CasesIn, OwnCases, people_who_differ, pooled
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
    share,
    term,
    text,
    whole,
    words,
)
from diseasemap_assets.declarations.tables import table
from diseasemap_assets.modelling.tables import FIT_SEX

NOTES = table(
    "notes",
    "Stages that were skipped, and anything else that a reader of the results should know.",
    "stage note",
    rests_on=[pooled],
    stage=own_text("The stage."),
    is_skipped=flag("The stage made no results."),
    note=words("Why, or the remark."),
)
PROVENANCE = table(
    "provenance",
    "How this file was made: its format version, the release, the settings as JSON, and the software.",
    "name",
    rests_on=[pooled],
    name=own_text("What is recorded."),
    value=text("Its value.", Leaves.AS_SETTINGS),
)
DATA_DICTIONARY = table(
    "data_dictionary",
    "Every table and column of this file.",
    "table_name position",
    rests_on=[pooled],
    table_name=own_text("The table."),
    position=whole("The column's place in it."),
    column_name=own_text("The column; null in the row that describes the table.", null=True),
    description=own_text("What it holds."),
)
DIFF_SUMMARY = table(
    "diff_summary",
    "The two releases that the diff tables compare.",
    "",
    rests_on=[pooled],
    old_release=own_text("The earlier release."),
    new_release=own_text("The later one."),
    n_old=people("The earlier cohort."),
    n_new=people("The later cohort."),
    changed_settings=own_text("Settings that differ between the two runs.", null=True),
    are_scans_compared=flag("Both releases have a scan.", null=True),
)
DIFF_DISEASES = table(
    "diff_diseases",
    "Diseases whose cases or status changed.",
    "atlas disease sex",
    rests_on=[pooled],
    atlas=ATLAS,
    disease=DISEASE,
    sex=FIT_SEX,
    old_n_cases=people("Cases before; null if it was not listed.", null=True),
    new_n_cases=people("Cases now.", null=True),
    old_status=own_text("The status before.", null=True),
    new_status=own_text("The status now.", null=True),
    reason=words("The reason for the status now.", null=True),
)
DIFF_ESTIMATES = table(
    "diff_estimates",
    "Estimates that left the earlier release's 95% interval.",
    "atlas disease sex term",
    rests_on=[
        CasesIn("disease_selection", {"disease": "disease", "sex": "sex"}),
        CasesIn("biomarker_selection", {"disease": "disease"}, atlas="biomarkers"),
        CasesIn("diff_diseases", {name: name for name in ("atlas", "disease", "sex")}, "old_n_cases"),
    ],
    atlas=ATLAS,
    disease=DISEASE,
    sex=FIT_SEX,
    term=term("The model term or biomarker."),
    old_log_hr=number("Before."),
    new_log_hr=number("Now."),
    shift=number(
        "The change, in the earlier standard errors; for a ridge profile, one over the root of its training cases."
    ),
)
DIFF_CLUSTERS = table(
    "diff_clusters",
    "How the clusters changed, among the fits that both releases have.",
    "atlas change old_clusters new_clusters",
    rests_on=[pooled],
    atlas=ATLAS,
    change=one_of(
        "What happened to a cluster, or to diseases that changed cluster apart from that.",
        ("split", "merged", "dissolved", "formed", "moved"),
    ),
    old_clusters=own_text("The earlier cluster numbers, or none."),
    new_clusters=own_text("The later ones."),
    diseases=disease("The diseases of each part, with | between parts."),
)
DIFF_SCAN = table(
    "diff_scan",
    "Pairs of the scan that have q under 0.05 in only one of the releases, if both have a scan.",
    "disease exposure",
    rests_on=[OwnCases(), people_who_differ],
    disease=DISEASE,
    exposure=own_text("The column's name."),
    change=one_of("What happened to the association.", ("gained", "lost", "newly tested", "no longer tested")),
    n_cases=people("Its cases, in the release that has fewer."),
    n_differing=people("People whose value is not the commonest one, in the release that has fewer.", null=True),
    old_log_hr=number("Before.", null=True),
    new_log_hr=number("Now.", null=True),
    old_q=share("Before.", null=True),
    new_q=share("Now.", null=True),
)
DIFF = (DIFF_SUMMARY, DIFF_DISEASES, DIFF_ESTIMATES, DIFF_CLUSTERS, DIFF_SCAN)

_EVERY_TABLE = [*(schema for step in STEPS for schema in step.makes), NOTES, PROVENANCE, DATA_DICTIONARY, *DIFF]
PUBLISHED = {schema.published_name: schema for schema in _EVERY_TABLE if not schema.is_private}
