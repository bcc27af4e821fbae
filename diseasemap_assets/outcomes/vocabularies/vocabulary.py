"""What every system of codes can say. A code means something only in its own."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from diseasemap_assets.outcomes.disease import Disease
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.findings import Findings
from diseasemap_assets.sources.records import VOCABULARY, Diagnoses
from diseasemap_assets.study.release_settings import ReleaseSettings


@dataclass(frozen=True)
class Coded:
    records: pl.DataFrame  # RECORDS, with each code in its normal spelling and `vocabulary` always filled
    edition: str  # of ICD-10: "who" or "cm"


class Vocabulary(ABC):
    """A new one need only say how its codes are spelled."""

    noun = "code"
    matches_by_prefix = True  # a listed code matches every code that starts with it, and not only itself
    separator = " "  # between a disease's codes, where they are stored as one text

    @abstractmethod
    def normalise(self, word: str) -> str | None:
        """The code in the one spelling in which codes are compared. None if the word is no code."""

    def title(self, codes: Sequence[str]) -> str | None:
        return None

    def category(self, code: str) -> str:
        return code[:3] if self.matches_by_prefix else code

    def chapter(self, code: str) -> str:
        """The group in which the first diagnosis ends follow-up in the risk-factor atlas."""
        return self.category(code)

    def is_cancer(self, code: str) -> bool:
        return False

    def lacks_all(self, edition: str, codes: Sequence[str]) -> bool:
        """Whether data in this edition could hold none of these listed codes."""
        return False

    def spelled(self, cells: pl.Series) -> pl.Series:
        """Each cell's code, or null."""
        codes = {cell: self.normalise(cell) for cell in cells.drop_nulls().unique()}
        return cells.replace_strict(codes, default=None, return_dtype=pl.String)

    def coded(self, columns: list[Diagnoses], settings: ReleaseSettings, findings: Findings) -> Coded:
        records = pl.concat(column.rows for column in columns)
        records = records.with_columns(code=self.spelled(records["code"]), vocabulary=pl.lit(None, VOCABULARY))
        findings.count_lost("Records left out because they have no code", records["code"].null_count(), len(records))
        return Coded(records.drop_nulls("code"), "who")

    def listed(self, place: str, name: str, text: str) -> tuple[str, ...]:
        """The codes in one cell of a disease list."""
        codes = []
        for word in filter(None, re.split(r"[\s,;|]+", text)):
            if (code := self.normalise(word)) is None:
                raise StudyError(f"{place}: {word} ({name}) is not a code of this release's coding.")
            codes.append(code)
        return tuple(dict.fromkeys(codes))

    def as_recorded(self, disease: Disease, recorded: Mapping[str, str]) -> Disease:
        """The disease with its codes as the data spell them. `recorded` has those spellings by `bare_name`."""
        return disease

    def usual_category(self, codes: Sequence[str]) -> str:
        return "unknown"

    def chapter_of(self, disease: Disease) -> str:
        return self.chapter(disease.codes[-1])

    def clashing_chapters(self, codes: Sequence[str]) -> list[str]:
        """The chapters of codes that cannot be one outcome under the chapter rule, if they cannot."""
        return []

    def builtin_list(self, is_by_chapter: bool) -> list[Disease] | None:
        """None if there is none, and then each common code in the data is a disease."""
        return None
