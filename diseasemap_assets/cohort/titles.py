"""The built-in variables' names in words."""

import re
from collections.abc import Mapping
from typing import Any

from diseasemap_assets.declarations.naming import Naming, variable_of
from diseasemap_assets.sources.blood_tests import BLOOD_TESTS

TITLES = {name: re.sub(r" \(\w+cyte\)", "", test.title).replace("phill", "phil") for name, test in BLOOD_TESTS.items()}
TITLES |= {
    "entry_age": "Age at entry",
    "follow_up_years": "Follow-up",
    "died": "Died during follow-up",
    "sex": "Sex",
    "height": "Height",
    "bmi": "Body mass index",
    "sbp": "Systolic blood pressure",
    "diabetes": "Diabetes",
    "smoking": "Smoking",
    "alcohol": "Alcohol",
    "walking_pace": "Walking pace",
    "deprivation": "Deprivation",
    "townsend": "Townsend index",
    "education": "Education",
    "hrt": "Hormone replacement therapy",
    "children": "Ever gave birth",
    "centre": "Assessment centre",
    "ethnicity": "Ethnic group",
    "ldl": "LDL cholesterol",
    "lpa": "Lipoprotein(a)",
}
ABBREVIATED = "bmi sbp hrt wbc rbc mcv mch mchc rdw mpv pdw alp alt ast crp ggt hdl ldl".split()
BRIEF_TITLES = {name: name.upper() for name in ABBREVIATED} | {
    "hba1c": "HbA1c",
    "apoa": "ApoA",
    "apob": "ApoB",
    "smoking=current": "Smoking",
    "alcohol=regularly": "Regular drinking",
    "walking_pace=slow": "Slow walking",
}
UNITS_OF_THE_COHORT = {"entry_age": "years", "follow_up_years": "years"}
TYPESET = {"m2": "m²", "umol": "µmol"}  # the figures' font has no raised 9


def naming_of(variables: Mapping[str, Mapping[str, Any]], standard_units: Mapping[str, str]) -> Naming:
    """`variables` is [variables] of study.toml, whose titles and units come first."""
    own_titles = {name: own["title"] for name, own in variables.items() if own.get("title")}
    own_units = {name: own["unit"] for name, own in variables.items() if own.get("unit") is not None}
    brief = {term: title for term, title in BRIEF_TITLES.items() if variable_of(term) not in own_titles}
    units = {name: _typeset(unit) for name, unit in standard_units.items() if unit != "ratio"}
    return Naming(TITLES | own_titles, brief, UNITS_OF_THE_COHORT | units | own_units)


def _typeset(unit: str) -> str:
    for plain, typeset in TYPESET.items():
        unit = unit.replace(plain, typeset)
    return f"\u00d7{unit}" if unit.startswith("10") else unit
