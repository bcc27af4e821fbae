"""UK Biobank's fields as data: their titles, their answer codes, and every way in which exports name a column."""

import re
from functools import cache
from typing import NamedTuple

import simple_icd_10

from diseasemap_assets.sources.blood_tests import BLOOD_TESTS
from diseasemap_assets.sources.files.headers import plain


class Column(NamedTuple):
    field: int
    instance: int = 0
    array: int = 0


TITLES = {
    31: "Sex",
    34: "Year of birth",
    52: "Month of birth",
    53: "Date of attending assessment centre",
    54: "UK Biobank assessment centre",
    191: "Date lost to follow-up",
    40000: "Date of death",
    50: "Standing height",
    21001: "Body mass index (BMI)",
    4080: "Systolic blood pressure, automated reading",
    93: "Systolic blood pressure, manual reading",
    2443: "Diabetes diagnosed by doctor",
    20116: "Smoking status",
    1558: "Alcohol intake frequency.",
    924: "Usual walking pace",
    22189: "Townsend deprivation index at recruitment",
    6138: "Qualifications",
    2814: "Ever used hormone-replacement therapy (HRT)",
    2734: "Number of live births",
    21000: "Ethnic background",
    41202: "Diagnoses - main ICD10",
    41262: "Date of first in-patient diagnosis - main ICD10",
    41270: "Diagnoses - ICD10",
    41280: "Date of first in-patient diagnosis - ICD10",
    41203: "Diagnoses - main ICD9",
    41263: "Date of first in-patient diagnosis - main ICD9",
    41271: "Diagnoses - ICD9",
    41281: "Date of first in-patient diagnosis - ICD9",
    41200: "Operative procedures - main OPCS4",
    41260: "Date of first operative procedure - main OPCS4",
    41272: "Operative procedures - OPCS4",
    41282: "Date of first operative procedure - OPCS4",
    20002: "Non-cancer illness code, self-reported",
    20008: "Interpolated Year when non-cancer illness first diagnosed",
    40005: "Date of cancer diagnosis",
    40006: "Type of cancer: ICD10",
    40013: "Type of cancer: ICD9",
    40001: "Underlying (primary) cause of death: ICD10",
    40002: "Contributory (secondary) causes of death: ICD10",
} | {test.field: test.title for test in BLOOD_TESTS.values()}
RENUMBERED = {189: 22189}
BY_INSTANCE = (40000, 40001, 40005, 40006, 40013)  # their instances are records, not visits
OF_EVERY_INSTANCE = (40002, 20002, 20008)  # each instance has an array, and all are read

_REFUSALS = {-1: "Do not know", -3: "Prefer not to answer", -7: "None of the above"}
_YES_NO = {0: "No", 1: "Yes"}
CENTRES = dict(
    zip(
        [10003, *range(11001, 11015), 11016, 11017, 11018, *range(11020, 11029)],
        """Stockport (pilot),Manchester,Oxford,Cardiff,Glasgow,Edinburgh,Stoke,Reading,Bury,Newcastle,Leeds,Bristol,\
Barts,Nottingham,Sheffield,Liverpool,Middlesborough,Hounslow,Croydon,Birmingham,Swansea,Wrexham,Cheadle (revisit),\
Cheadle (imaging),Reading (imaging),Newcastle (imaging),Bristol (imaging)""".split(","),
        strict=True,
    )
)
NATIONS = dict.fromkeys([11004, 11005], "scotland") | dict.fromkeys([11003, 11022, 11023], "wales")


def _from_one(labels: str, first: int = 1) -> dict[int, str]:
    return dict(enumerate(labels.split("|"), first))


CODINGS: dict[int, dict[int, str]] = {
    31: {0: "Female", 1: "Male"},
    52: _from_one("January|February|March|April|May|June|July|August|September|October|November|December"),
    54: CENTRES,
    20116: _REFUSALS | _from_one("Never|Previous|Current", 0),
    1558: _REFUSALS
    | _from_one("Daily or almost daily|Three or four times a week|Once or twice a week|One to three times a month")
    | _from_one("Special occasions only|Never", 5),
    924: _REFUSALS | _from_one("Slow pace|Steady average pace|Brisk pace"),
    2443: _REFUSALS | _YES_NO,
    2814: _REFUSALS | _YES_NO,
    2734: _REFUSALS | {births: str(births) for births in range(100)},
    6138: _REFUSALS
    | _from_one("College or University degree|A levels/AS levels or equivalent|O levels/GCSEs or equivalent")
    | _from_one("CSEs or equivalent|NVQ or HND or HNC or equivalent", 4)
    | {6: "Other professional qualifications eg: nursing, teaching"},
    21000: _REFUSALS
    | _from_one("White|Mixed|Asian or Asian British|Black or Black British|Chinese|Other ethnic group")
    | _from_one("British|Irish|Any other white background", 1001)
    | _from_one("White and Black Caribbean|White and Black African|White and Asian|Any other mixed background", 2001)
    | _from_one("Indian|Pakistani|Bangladeshi|Any other Asian background", 3001)
    | _from_one("Caribbean|African|Any other Black background", 4001),
}

_ETHNIC_GROUPS = _from_one("white|mixed|asian|black|chinese|other")
# Variables that are one field's answers regrouped. An answer with no group is missing.
GROUPED: dict[str, tuple[int, dict[int, str] | dict[int, float]]] = {
    "smoking": (20116, _from_one("never|previous|current", 0)),
    "alcohol": (1558, _from_one("regularly|regularly|sometimes|rarely|rarely|rarely")),
    "walking_pace": (924, _from_one("slow|average|brisk")),
    "diabetes": (2443, {0: 0.0, 1: 1.0}),
    "hrt": (2814, {0: 0.0, 1: 1.0}),
    "children": (2734, {births: float(births > 0) for births in range(100)}),
    "centre": (54, {code: name.lower() for code, name in CENTRES.items()}),
    "ethnicity": (21000, {code: _ETHNIC_GROUPS[int(str(code)[0])] for code in CODINGS[21000] if code > 0}),
}
MEASURED = {"height": 50, "bmi": 21001, "townsend": 22189} | {name: test.field for name, test in BLOOD_TESTS.items()}
WOMEN_ONLY = ("hrt", "children")

_FIELD = r"(?:^|participant_)p(\d+)(?:_i(\d+))?(?:_a(\d+))?$"  # the Research Analysis Platform
_NUMBERED = r"(?:^|^[fnsx]_?|^ts_|_f)(\d+)_(\d+)_(\d+)$"  # ukbconv, and what R, Stata and ukbtools make of it
_TITLED = r"(?:participant_)?(.+?)(?:_instance_(\d+))?(?:_array_(\d+))?$"


def is_by_number(name: str) -> bool:
    """Whether a column's name gives its field's id, and not only a title that fields may share."""
    return bool(re.search(_FIELD, plain(name)) or re.search(_NUMBERED, plain(name)))


def parse_column(name: str) -> Column | None:
    """The field, instance and array index that a column holds, in any export's naming."""
    name = plain(name)
    if match := re.search(_FIELD, name) or re.search(_NUMBERED, name):
        field = int(match[1])
    elif (match := re.match(_TITLED, name)) and match[1] in _fields_by_title():
        field = _fields_by_title()[match[1]]
    elif match and (first := re.match(r"date_([a-q]\d\d)_first_reported", name)):
        field = next((field for field, code in first_occurrence_fields().items() if code == first[1].upper()), 0)
    else:
        return None
    return Column(RENUMBERED.get(field, field), int(match[2] or 0), int(match[3] or 0))


@cache
def _fields_by_title() -> dict[str, int]:
    return {plain(title): field for field, title in TITLES.items()}


@cache
def first_occurrence_fields() -> dict[int, str]:
    """The fields "Date E11 first reported": one for each category, in steps of two, with cancers left out."""
    current = {code for code in simple_icd_10.get_all_codes(False) if simple_icd_10.is_category(code)}
    codes = sorted(current | {"A90", "A91", "B59", "I84"})  # the fields were numbered before the WHO dropped these
    runs = ((130000, "A00", "B99"), (130622, "D50", "Q99"))
    return {
        first + 2 * position: code
        for first, low, high in runs
        for position, code in enumerate(code for code in codes if low <= code <= high)
    }


def describe(field: int) -> str:
    return f"field {field} ({TITLES[field]})" if field in TITLES else f"field {field}"
