"""What every system of codes can say. A code means something only in its own."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping, Sequence

import polars as pl

from diseasemap_assets.outcomes.disease import Disease
from diseasemap_assets.plumbing.errors import StudyError


class Vocabulary(ABC):
    """A new one need only say how its codes are spelled."""

    in_words = "Local codes"
    other_names = "(?!)"  # a pattern for how files name it, in lower case and without punctuation
    one_code = "a code of its vocabulary"
    noun = "code"
    default_source = "hospital"
    matches_by_prefix = True  # a listed code matches every code that starts with it, and not only itself
    has_plain_codes = True  # what a listed code matches can be told without the data
    separator = " "  # between a disease's codes, where they are stored as one text
    only_code: str | None = None

    @abstractmethod
    def normalise(self, word: str) -> str | None:
        """The code in the one spelling in which codes are compared. None if the word is no code."""

    def recorded(self, cells: pl.Series, n_records: pl.Series) -> list[list[str]]:
        """The codes in each of these cells of the data."""
        return [[code] if (code := self.normalise(cell)) else [] for cell in cells]

    def listed(self, place: str, name: str, text: str) -> tuple[str, ...]:
        """The codes in one cell of a disease list."""
        codes = []
        for word in self.words_in(text):
            if not (meant := self.codes_meant(word)):
                raise StudyError(f"{place}: {word} ({name}) is not {self.one_code}.")
            codes += meant
        return tuple(dict.fromkeys(codes))

    def words_in(self, text: str) -> list[str]:
        return [word for word in re.split(r"[\s,;|]+", text) if word]

    def codes_meant(self, word: str) -> list[str]:
        return [code] if (code := self.normalise(word)) else []

    def unnamed_in(self, text: str) -> tuple[str, ...]:
        """Codes that the cell's ranges hold, but that `listed` leaves out because no known edition has them."""
        return ()

    def as_recorded(self, codes: tuple[str, ...], name: str, recorded: Mapping[str, str]) -> tuple[str, ...]:
        """A disease's listed codes as the data spell them. `recorded` has those spellings by `bare_name`."""
        return codes

    def title(self, codes: Sequence[str]) -> str | None:
        return None

    def category(self, code: str) -> str:
        return code[:3] if self.matches_by_prefix else code

    def chapter(self, code: str) -> str:
        """The group in which the first diagnosis ends follow-up in the risk-factor atlas."""
        return self.category(code)

    def chapter_of(self, disease: Disease) -> str:
        """That of most of its codes, or of the last."""
        return Counter(map(self.chapter, reversed(disease.codes))).most_common(1)[0][0]

    def are_of_one_chapter(self, codes: Sequence[str]) -> bool:
        """Whether they can be one outcome under the risk-factor atlas's chapter rule."""
        return True

    def is_cancer(self, code: str) -> bool:
        return False

    def lacks_all(self, edition: str, codes: Sequence[str]) -> bool:
        """Whether data in this edition could hold none of these listed codes."""
        return False

    def usual_category(self, codes: Sequence[str]) -> str:
        return "unknown"

    def builtin_list(self, is_by_chapter: bool) -> list[Disease] | None:
        """None if there is none, and then each common code in the data is a disease."""
        return None


class WithoutChapters(Vocabulary, ABC):
    """Its diseases are one group wherever chapters are shown."""

    def chapter_of(self, disease: Disease) -> str:
        return self.in_words
