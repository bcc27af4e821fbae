"""The sources that a record can come from, and the kinds of record that a study's definitions read."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

from .files.cells import Cells
from .files.headers import plain

# Each source, and how files spell it once case, spaces and punctuation are gone.
SPELLINGS = {
    "hospital": r"hospitals?(records?|episodes?|admissions?)?|hes(in|apc)?|apc|smr(01)?|pedw|(in|out)patients?"
    r"|admissions?|emergency|secondarycare|ehr|claims?",
    "gp": r"gp(clinical|records?)?|primarycare|generalpractice|cprd",
    "registry": r"(cancer)?regist(ry|er|ries)|cancer",
    "death": r"deaths?(certificates?|causes?|regist(ry|er))?|causes?ofdeath|mortality|ons",
    "self_report": r"selfreport(ed)?|questionnaire|interview",
}
SOURCES = tuple(SPELLINGS)
SOURCE_WORDS = dict(zip(SOURCES, ("hospital", "GP", "registry", "death", "self-report"), strict=True))
SOURCES_IN_WORDS = "hospital, gp, registry, death or self_report"
BASELINE = "baseline"  # no definition names this source, whose records only mark disease that was there at entry


def source_named(text: str) -> str | None:
    letters = plain(text).replace("_", "")
    return next((source for source, spelling in SPELLINGS.items() if re.fullmatch(spelling, letters)), None)


def sources_in(cells: Cells, column: str) -> pl.Series:
    text = cells.text(column)
    known = {spelling: source_named(spelling) for spelling in text.drop_nulls().unique()}
    sources = text.replace_strict(known, default=None, return_dtype=pl.String)
    cells.refuse(column, text.is_not_null() & sources.is_null(), "not a source", f"Write {SOURCES_IN_WORDS}")
    return sources


class Kind(NamedTuple):
    source: str
    vocabulary: str


DEATHS = Kind("death", "vital_status")


@dataclass(frozen=True)
class Wanted:
    """What the disease lists read. Each has the first disease that does, for messages."""

    kinds: Mapping[Kind, str] = field(default_factory=dict)
    dated: Mapping[str, str] = field(default_factory=dict)  # the sources whose last day must be known
    repeated: Mapping[Kind, str] = field(default_factory=dict)  # those whose records min_records counts

    def reads(self, source: str | None = None, vocabulary: str | None = None) -> str | None:
        """A disease that reads such records, if any does."""
        for kind, disease in self.kinds.items():
            if source in (None, kind.source) and vocabulary in (None, kind.vocabulary):
                return disease
        return None

    @property
    def version(self) -> list[list[object]]:
        """Without the diseases, so that most changes to a list do not have the release read again."""
        return [[*sorted(self.kinds)], [*sorted(self.dated)], [*sorted(self.repeated)]]
