"""Tells ICD-10 from ICD-9 where a file does not say, or refuses where that would be a guess."""

import re
from collections import Counter

import polars as pl

from diseasemap_assets.plumbing.errors import StudyError

from . import icd9, icd10
from .classifications import READ_SHAPE, codes_in

# What a code of no stated vocabulary can turn out to be, besides "icd10" and "icd9".
EITHER, READ, OTHER, NO_CODE = "either", "read", "other", "no_code"
SNOMED_SHAPE = re.compile(r"\d{7,18}")
MOST_UNPLACED, FEW_RECORDS = 0.05, 10
FEWEST_CM_CODES = 0.2  # the share of records that only ICD-10-CM has, from which data are taken to be in it
Code = tuple[str, str]  # what it is, and its normal spelling


def recognised_codes(cell: str) -> list[Code]:
    return codes_in(cell, _recognised) or [(NO_CODE, "")]


def _recognised(word: str) -> Code | None:
    old, new = icd9.normalise(word), icd10.normalise(word)
    if not old and READ_SHAPE.fullmatch(word) and re.search(r"\d|\.\.", word):
        return READ, ""
    if old and new:  # ICD-9's E and V codes have the shape of ICD-10's
        is_dotted_as_icd9 = bool(re.match(r"E\d{3}\.|V\d\d\.?\d\d$", word.upper()))
        could_be_icd10 = not is_dotted_as_icd9 and (icd10.is_in_who(new) or icd10.is_in_cm(new))
        if icd9.is_known(old) and could_be_icd10:
            return EITHER, new
        is_icd9 = icd9.is_known(old) or (is_dotted_as_icd9 and old.startswith("E"))
        return ("icd9", old) if is_icd9 else ("icd10", new)
    if SNOMED_SHAPE.fullmatch(word) or (word.isdigit() and len(word) > icd9.LONGEST_CODE):
        return OTHER, ""
    return ("icd10", new) if new else ("icd9", old) if old else None


def refuse_guesses(place: str, n_records: Counter[str], n_in_all: int) -> None:
    """`n_records` counts what the codes of no stated vocabulary turned out to be."""
    state_each = "Fill in each record's vocabulary, in a column named vocabulary (in OMOP, by adding the concept table)"
    if n_records[READ]:
        raise StudyError(
            f"{place}: {n_records[READ]:,} codes are spelled like Read codes, and other Read codes cannot be "
            f'told from ICD-10. {state_each}. If every code that fits ICD-10 is ICD-10, set vocabulary = "icd10" in '
            "release.toml."
        )
    if n_records[EITHER] and n_records["icd9"]:
        raise StudyError(
            f"{place}: ICD-9 codes are mixed in, and {n_records[EITHER]:,} codes that start with E or V could "
            f'be ICD-9 or ICD-10. {state_each}, or set vocabulary = "icd10" (or "icd9") in release.toml to read all '
            "of those one way."
        )
    if n_records[NO_CODE] > max(FEW_RECORDS, MOST_UNPLACED * n_in_all):
        raise StudyError(
            f"{place}: {n_records[NO_CODE]:,} of {n_in_all:,} codes are not ICD codes. If they are "
            'free names, set coding = "labels" in release.toml (for format = "tables"). To leave them out, set '
            'vocabulary = "icd10" there.'
        )


def edition_of(codes: pl.DataFrame) -> str:
    """From ICD-10 codes, each with its number `n` and the name `stated` for its vocabulary."""
    n_in_all = int(codes["n"].sum())
    if codes.filter(pl.col("stated").str.contains(r"(?i)cm\W*$"))["n"].sum() > n_in_all / 2:
        return "cm"
    return edition_by_spelling(codes.select("code", "n").rows())


def edition_by_spelling(counts: list[tuple[str, int]]) -> str:
    """From each ICD-10 code with its number of uses."""
    fewest = FEWEST_CM_CODES * sum(n for _, n in counts)
    if sum(n for code, n in counts if len(code) > 4) <= fewest:
        return "who"
    n_only_cm = sum(n for code, n in counts if icd10.is_only_in_cm(code))
    return "cm" if n_only_cm > fewest else "who"
