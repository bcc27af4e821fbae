"""ICD-10, ICD-9 and OPCS-4. A listed code matches all that start with it, and a list may have ranges."""

import re
from abc import abstractmethod
from collections.abc import Callable, Sequence
from string import ascii_uppercase, digits

import polars as pl

from . import builtin, icd9, icd10
from .vocabulary import Vocabulary, WithoutChapters

HAEMORRHOIDS = {"I84", "K64"}  # they moved chapter, so they are one disease that follows the rule of both
# A semicolon or bar starts a new code. So does a comma before a dotted one; other commas may be in a title.
NEXT_CODE = re.compile(r"[;|\n]|,\s*(?=[A-Za-z]\d\d\.\d)")
BETWEEN_WORDS = re.compile(r"""(?:[\s,/+&:*\u2020\[\]()"']|\band\b|(?<=\d)-(?=[A-Za-z]{2}))+""")
READ_SHAPE = re.compile(r"[A-Za-z0-9]{1,4}\.{2,4}(\d\d)?|[A-Za-z0-9]{4}\.(\d\d)?")  # G20.. and C10F.00
LETTER_AND_TWO_DIGITS = [f"{letter}{number:02}" for letter in ascii_uppercase for number in range(100)]


def codes_in[Code](cell: str, read_word: Callable[[str], Code | None]) -> list[Code]:
    """Every code in a cell, as in "I21.9 E11" or "I21.9 Acute infarction; E11 Diabetes". A title is passed over."""
    codes = []
    for part in NEXT_CODE.split(cell):
        for word in filter(None, BETWEEN_WORDS.split(part)):
            if (code := read_word(word)) is None:
                break
            codes.append(code)
    return list(dict.fromkeys(codes))


class Classification(Vocabulary):
    @abstractmethod
    def categories_between(self, first: str, last: str) -> list[str]: ...

    def recorded(self, cells: pl.Series, n_records: pl.Series) -> list[list[str]]:
        return [codes_in(cell, self.normalise) for cell in cells]

    def words_in(self, text: str) -> list[str]:
        with_tight_ranges = re.sub(r"\s*[-\u2013]\s*(?=\w)", "-", text.upper())
        return super().words_in(with_tight_ranges.replace("+", " "))

    def codes_meant(self, word: str) -> list[str]:
        """By a code, or by a range of categories or within one."""
        match self._ends_of(word):
            case [str(code)]:
                return [code]
            case [str(first), str(last)] if first == self.category(first) and last == self.category(last):
                return self.categories_between(first, last)
            case [str(first), str(last)]:
                siblings = [self.category(first) + digit for digit in digits]
                if first in siblings and last in siblings:
                    return [code for code in siblings if first <= code <= last]
        return []

    def _ends_of(self, word: str) -> list[str | None]:
        return [self.normalise(end) for end in word.rstrip("-*%\u2020").split("-")]


class Icd10(Classification):
    in_words = "ICD-10"
    other_names = r"(icd|cim)?10(who|gm|am|ca|se|fr|uk|cm)?|kcd7"
    one_code = "an ICD-10 code such as J12.0, or a range such as C18-C20. Any other code needs its vocabulary"

    normalise = staticmethod(icd10.normalise)
    categories_between = staticmethod(icd10.between)
    title = staticmethod(icd10.title_of)
    chapter = staticmethod(icd10.chapter)
    is_cancer = staticmethod(icd10.is_cancer)
    lacks_all = staticmethod(icd10.lacks_all)
    builtin_list = staticmethod(builtin.builtin_list)

    def codes_meant(self, word: str) -> list[str]:
        """Also by the tens of a chapter, as I2. Without its dots, the Read code G30.. would be Alzheimer's disease."""
        if READ_SHAPE.fullmatch(word):
            return []
        is_tens = re.fullmatch(r"[A-Z]\d", word)
        return icd10.between(f"{word}0", f"{word}9") if is_tens else super().codes_meant(word)

    def unnamed_in(self, text: str) -> tuple[str, ...]:
        ranges = [ends for word in self.words_in(text) if len(ends := self._ends_of(word)) == 2]
        wide = [(first, last) for first, last in ranges if first and last and len(first) == len(last) == 3]
        return tuple(code for first, last in wide for code in icd10.between(first, last, icd10.unnamed_categories()))

    def usual_category(self, codes: Sequence[str]) -> str:
        return builtin.usual_category().get(codes[0][:3], "unknown")

    def are_of_one_chapter(self, codes: Sequence[str]) -> bool:
        return len(set(map(icd10.chapter, codes))) == 1 or {code[:3] for code in codes} == HAEMORRHOIDS


class Icd9(Classification, WithoutChapters):
    in_words = "ICD-9"
    other_names = r"(icd)?0?9(cm)?"
    one_code = "an ICD-9 code such as 410.1 or 042, or a range such as 410-414"

    normalise = staticmethod(icd9.normalise)
    is_cancer = staticmethod(icd9.is_cancer)

    def category(self, code: str) -> str:
        return code[: 4 if code.startswith("E") else 3]

    def categories_between(self, first: str, last: str) -> list[str]:
        letter = first.rstrip(digits)
        if letter != last.rstrip(digits):
            return []
        numbers = range(int(first.removeprefix(letter)), int(last.removeprefix(letter)) + 1)
        return [letter + str(number).zfill(len(first) - len(letter)) for number in numbers]


class Opcs4(Classification, WithoutChapters):
    in_words = "OPCS-4"
    other_names = r"opcs(4\d*)?|oper4"
    one_code = "an OPCS-4 code such as K40.1, or a range such as K40-K46"

    def normalise(self, word: str) -> str | None:
        code = icd10.normalise(word)
        return code if code and re.fullmatch(r"[A-Z]\d{2,3}", code) else None

    def categories_between(self, first: str, last: str) -> list[str]:
        return [code for code in LETTER_AND_TWO_DIGITS if first <= code <= last]
