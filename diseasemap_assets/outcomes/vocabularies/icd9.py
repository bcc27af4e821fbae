"""ICD-9 codes among ICD-10 records, and the crosswalk that leads them to ICD-10."""

import re
from collections import defaultdict
from functools import cache

import polars as pl

from .cms import cms_table

SHAPE = re.compile(r"(\d{3}|V\d\d)\.?\d{0,3}|E\d{3}\.?\d{0,2}|\d{3}\.?\d[A-Z]")  # UK Biobank has 7111A
LONGEST_CODE = 5


def normalise(word: str) -> str | None:
    code = word.upper().rstrip("X-")
    return code.replace(".", "") if SHAPE.fullmatch(code) else None


def is_cancer(code: str) -> bool:
    """140-208, but for non-melanoma skin cancer."""
    return "140" <= code[:3] <= "208" and code[:3] != "173"


@cache
def _crosswalk() -> dict[str, set[str]]:
    """The general equivalence mappings hold only full codes, so a shorter one gets all that its longer ones do."""
    mappings = pl.read_csv(cms_table("icd9toicd10cmgem.csv"), infer_schema=False, glob=False)
    targets: dict[str, set[str]] = defaultdict(set)
    for old, new, no_map in mappings.select("icd9cm", "icd10cm", "no_map").iter_rows():
        for length in range(3, len(old) + 1):
            targets[old[:length]].update([] if no_map == "1" else [new])
    return dict(targets)


def is_known(code: str) -> bool:
    return code in _crosswalk()


def leads_to(code: str) -> set[str]:
    """The ICD-10-CM codes of a code or, if ICD-9-CM lacks it, of its nearest ancestor."""
    ancestors = (code[:length] for length in range(min(len(code), LONGEST_CODE), 2, -1))
    return next((_crosswalk()[known] for known in ancestors if is_known(known)), set())
