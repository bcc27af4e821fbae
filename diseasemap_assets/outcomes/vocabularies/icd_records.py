"""Turns codes as files hold them into ICD-10 and ICD-9 codes, or refuses where that would be a guess."""

import re
from collections import Counter

import polars as pl

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.findings import Findings
from diseasemap_assets.sources.records import RECORDS, Diagnoses
from diseasemap_assets.study.release_settings import ReleaseSettings

from . import icd9, icd10
from .vocabulary import Coded

# What a code of no stated vocabulary can turn out to be, besides "icd10" and "icd9".
EITHER, READ, OTHER, NO_CODE = "either", "read", "other", "no_code"
READ_SHAPE = re.compile(r"[A-Za-z0-9]{1,4}\.{2,4}(\d\d)?|[A-Za-z0-9]{4}\.(\d\d)?")  # G20.. and C10F.00
SNOMED_SHAPE = re.compile(r"\d{7,18}")
# A semicolon or bar starts a new code. So does a comma before a dotted one; other commas may be in a title.
NEXT_CODE = re.compile(r"[;|\n]|,\s*(?=[A-Za-z]\d\d\.\d)")
BETWEEN_WORDS = re.compile(r"""(?:[\s,/+&:*\u2020\[\]()"']|\band\b|(?<=\d)-(?=[A-Za-z]{2}))+""")
MOST_UNPLACED, FEW_RECORDS = 0.05, 10
FEWEST_CM_CODES = 0.2  # the share of records that only ICD-10-CM has, from which data are taken to be in it
SPELLERS = {"icd10": icd10.normalise, "icd10cm": icd10.normalise, "icd9": icd9.normalise}
Code = tuple[str, str]  # what it is, and its normal spelling


def code_records(columns: list[Diagnoses], settings: ReleaseSettings, findings: Findings) -> Coded:
    records = pl.concat([RECORDS.to_frame(), *(_coded(column, settings, findings) for column in columns)])
    edition = settings.icd10 or _edition_of(records)
    if edition == "cm" and not settings.icd10:
        findings.remarks.append('The codes are ICD-10-CM. If they are not, set icd10 = "who" in release.toml.')
    return Coded(records, edition)


def codes_in(cell: str, stated: str | None = None) -> list[Code]:
    """Every code in a cell, as in "I21.9 E11" or "I21.9 Acute infarction; E11 Diabetes". A title is passed over."""
    codes = []
    for part in NEXT_CODE.split(cell):
        for word in filter(None, BETWEEN_WORDS.split(part)):
            code = _as_stated(word, stated) if stated else _recognised(word)
            if code is None:
                break
            codes.append(code)
    return list(dict.fromkeys(codes)) or [(OTHER if stated == OTHER else NO_CODE, "")]


def _as_stated(word: str, stated: str) -> Code | None:
    code = SPELLERS[stated](word) if stated in SPELLERS else None
    return (stated, code) if code else None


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


def _coded(column: Diagnoses, settings: ReleaseSettings, findings: Findings) -> pl.DataFrame:
    # Millions of cells hold a few thousand codes, so each is worked out once.
    cells = column.rows.group_by("code", "vocabulary").len().rows()
    meanings = [(cell, stated, n, *code) for cell, stated, n in cells for code in codes_in(cell, stated)]
    n_records: Counter[str] = Counter()
    for _, _, n, kind, _ in meanings:
        n_records[kind] += n
    has_unstated_icd9 = any(stated is None and kind == "icd9" for _, stated, _, kind, _ in meanings)
    if settings.vocabulary is None:
        _refuse_guesses(column, n_records, has_unstated_icd9)
    findings.count("Further codes found in cells that hold several", n_records.total() - len(column.rows))
    findings.count("Records left out because their code could not be placed in ICD-10", n_records[NO_CODE])
    others = "Records in other vocabularies than ICD, such as Read or SNOMED, left out"
    findings.count(others, n_records[OTHER] + n_records[READ], "settings")

    either = settings.vocabulary or "icd10"
    usable = [
        (cell, stated, either if kind == EITHER else kind, code) for cell, stated, _, kind, code in meanings if code
    ]
    text, vocabulary = RECORDS["code"], RECORDS["vocabulary"]
    lookup = pl.DataFrame(
        usable, {"code": text, "vocabulary": vocabulary, "kind": vocabulary, "normal": text}, orient="row"
    )
    records = column.rows.join(lookup, on=["code", "vocabulary"], nulls_equal=True)
    return records.with_columns(code="normal", vocabulary="kind").select(RECORDS.names())


def _refuse_guesses(column: Diagnoses, n_records: Counter[str], has_unstated_icd9: bool) -> None:
    state_each = "Say each record's vocabulary, in a column named vocabulary (in OMOP, by adding the concept table)"
    if n_records[READ]:
        raise StudyError(
            f"{column.place}: {n_records[READ]:,} codes are spelled like Read codes, and other Read codes cannot be "
            f'told from ICD-10. {state_each}. If every code that fits ICD-10 is ICD-10, set vocabulary = "icd10" in '
            "release.toml."
        )
    if n_records[EITHER] and has_unstated_icd9:
        raise StudyError(
            f"{column.place}: ICD-9 codes are mixed in, and {n_records[EITHER]:,} codes that start with E or V could "
            f'be ICD-9 or ICD-10. {state_each}, or set vocabulary = "icd10" (or "icd9") in release.toml to read all '
            "of those one way."
        )
    if n_records[NO_CODE] > max(FEW_RECORDS, MOST_UNPLACED * n_records.total()):
        raise StudyError(
            f"{column.place}: {n_records[NO_CODE]:,} of {n_records.total():,} codes are not ICD codes. If they are "
            'free names, set coding = "labels" in release.toml (for format = "tables"). To leave them out, set '
            'vocabulary = "icd10" there.'
        )


def _edition_of(records: pl.DataFrame) -> str:
    diagnoses = records.filter(pl.col("origin") == "diagnosis", pl.col("vocabulary") != "icd9")
    if (diagnoses["vocabulary"] == "icd10cm").sum() > len(diagnoses) / 2:
        return "cm"
    counts = diagnoses["code"].value_counts().rows()
    n_long = sum(n for code, n in counts if len(code) > 4)
    if n_long <= FEWEST_CM_CODES * len(diagnoses):
        return "who"
    n_only_cm = sum(n for code, n in counts if icd10.is_in_cm(code) and not icd10.is_in_who(code))
    return "cm" if n_only_cm > FEWEST_CM_CODES * len(diagnoses) else "who"
