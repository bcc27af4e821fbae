"""Vocabularies in which a listed code matches no longer one: Read, SNOMED, self-report and vital status."""

import re

from diseasemap_assets.sources.files.spellings import bare_name
from diseasemap_assets.sources.omop.dictionary import AS_CODE, AS_ID

from .vocabulary import WithoutChapters


class Read2(WithoutChapters):
    """The first five characters are the code, and any others only choose its term. Case and dots matter."""

    in_words = "Read 2"
    other_names = r"read(codes?)?(v?2|version2)?|r2"
    one_code = "a Read code, which has five characters with its dots, such as G30.. or C10F.00. List each code"
    default_source = "gp"
    matches_by_prefix = False

    def normalise(self, word: str) -> str | None:
        # A spreadsheet makes one character of three dots, and the number 3294 of 3294.00.
        code = re.sub(r"^(\d{4})$", r"\1.", word.replace("\u2026", "..."))[:5]
        return code if re.fullmatch(r"[A-Za-z0-9.]{5}", code) else None

    def codes_meant(self, word: str) -> list[str]:
        """A range or a wildcard would be cut to its first code."""
        return [] if re.search(r"[-\u2013%*]", word) else super().codes_meant(word)


class Ctv3(Read2):
    in_words = "CTV3"
    other_names = r"ctv3(id|codes?)?|read(codes?)?(v?3|version3|ctv3)|r3"


class Snomed(WithoutChapters):
    """An OMOP release also gives each concept's id and ancestors, by which a list can reach it."""

    in_words = "SNOMED CT"
    other_names = r"snomed(ct)?|sct"
    one_code = "a SNOMED code or the id of an OMOP concept, in full"
    has_plain_codes = False
    matches_by_prefix = False

    def normalise(self, word: str) -> str | None:
        found = re.fullmatch(rf"'?((?:{AS_CODE}|{AS_ID})?\d+)(\.0+)?", word.lower())
        return found[1] if found else None


class SelfReport(WithoutChapters):
    """Numbers such as UK Biobank's, or the names of illnesses."""

    in_words = "Self-report"
    other_names = r"selfreport(ed)?"
    one_code = "a number or the name of an illness. List each number"
    default_source = "self_report"
    matches_by_prefix = False
    separator = "|"

    def normalise(self, word: str) -> str | None:
        return re.sub(r"^(\d+)\.0+$", r"\1", bare_name(word)) or None

    def codes_meant(self, word: str) -> list[str]:
        return [] if re.fullmatch(r"[\d-]*-[\d-]*", word) else super().codes_meant(word)

    def words_in(self, text: str) -> list[str]:
        is_numbers = re.fullmatch(r"[-\d\s.,;|]*", text)
        return super().words_in(text) if is_numbers else [name for name in text.split("|") if name.strip()]


class VitalStatus(WithoutChapters):
    """Its records are the participants' deaths."""

    in_words = "Vital status"
    other_names = r"vitalstatus"
    one_code = "death, the one code of vital_status"
    default_source = "death"
    matches_by_prefix = False
    only_code = "death"

    def normalise(self, word: str) -> str | None:
        return self.only_code if word.lower() == self.only_code else None
