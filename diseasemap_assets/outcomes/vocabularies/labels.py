"""Free names of diseases, for cohorts with no codes."""

import re
from collections.abc import Mapping

import polars as pl

from diseasemap_assets.outcomes.disease import Disease
from diseasemap_assets.sources.files.spellings import bare_name, one_spelling

from .vocabulary import Vocabulary

# A label can hold spaces, so a list's cell is first tried whole, and only then cut at each of these.
SEPARATORS = (r"\s*\|\s*", r"\s*[;,]\s*", " ")


class Labels(Vocabulary):
    in_words = "Labels"
    other_names = r"labels?"
    noun = "label"
    matches_by_prefix = False
    has_plain_codes = False
    separator = "|"

    def normalise(self, word: str) -> str | None:
        return " ".join(word.split()) or None

    def recorded(self, cells: pl.Series, n_records: pl.Series) -> list[list[str]]:
        return [[label] for label in one_spelling(cells, n_uses=n_records)]

    def listed(self, place: str, name: str, text: str) -> tuple[str, ...]:
        """Only the data can tell where one label ends, so the cell stays whole until `as_recorded`."""
        return (text,)

    def as_recorded(self, codes: tuple[str, ...], name: str, recorded: Mapping[str, str]) -> tuple[str, ...]:
        labels = [label for cell in codes for label in _labels_in(" ".join(cell.split()), name, recorded)]
        return tuple(dict.fromkeys(recorded.get(bare_name(label), label) for label in labels))

    def chapter_of(self, disease: Disease) -> str:
        return disease.name


def _labels_in(cell: str, disease: str, recorded: Mapping[str, str]) -> list[str]:
    readings = [[cell], *(re.split(separator, cell) for separator in SEPARATORS)]
    if known := [labels for labels in readings if all(bare_name(label) in recorded for label in labels)]:
        return known[0]
    return re.split(SEPARATORS[0], cell) if "|" in cell or cell == disease else cell.split()
