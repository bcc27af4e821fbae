"""ICD-10 as the vocabulary of a release."""

import re
from collections.abc import Sequence

from diseasemap_assets.plumbing.errors import StudyError

from . import builtin, icd10
from .icd_records import code_records
from .vocabulary import Vocabulary

HAEMORRHOIDS = {"I84", "K64"}  # they moved chapter, so they are one disease that follows the rule of both


class Icd10(Vocabulary):
    normalise = staticmethod(icd10.normalise)
    title = staticmethod(icd10.title_of)
    chapter = staticmethod(icd10.chapter)
    is_cancer = staticmethod(icd10.is_cancer)
    lacks_all = staticmethod(icd10.lacks_all)
    coded = staticmethod(code_records)
    builtin_list = staticmethod(builtin.builtin_list)

    def listed(self, place: str, name: str, text: str) -> tuple[str, ...]:
        with_tight_ranges = re.sub(r"\s*[-\u2013]\s*(?=\w)", "-", text.upper())
        codes = []
        for word in filter(None, re.split(r"[\s,;|+]+", with_tight_ranges)):
            if not (found := _codes_meant(word)):
                raise StudyError(
                    f"{place}: {word} ({name}) is not an ICD-10 code such as J12.0, or a range such as C18-C20."
                )
            codes += found
        return tuple(dict.fromkeys(codes))

    def usual_category(self, codes: Sequence[str]) -> str:
        return builtin.usual_category().get(codes[0][:3], "unknown")

    def clashing_chapters(self, codes: Sequence[str]) -> list[str]:
        chapters = sorted(set(map(icd10.chapter, codes)))
        return chapters if len(chapters) > 1 and {code[:3] for code in codes} != HAEMORRHOIDS else []


def _codes_meant(word: str) -> list[str]:
    """By a code, by the tens of a chapter (I2), or by a range of categories or within one. None if it is not one."""
    if re.fullmatch(r"[A-Z]\d", word):
        return [code for code in icd10.categories() if code.startswith(word)]
    match [icd10.normalise(end) for end in word.rstrip("-*\u2020").split("-")]:
        case [str(code)]:
            return [code]
        case [str(first), str(last)] if len(first) == len(last) == 3:
            return icd10.between(first, last)
        case [str(first), str(last)]:
            siblings = [first[:3] + digit for digit in "0123456789"]
            if first in siblings and last in siblings:
                return [code for code in siblings if first <= code <= last]
    return []
