"""Free names of diseases, for cohorts with no codes."""

import re
from collections.abc import Mapping
from dataclasses import replace

import polars as pl

from diseasemap_assets.outcomes.disease import Disease
from diseasemap_assets.sources.files.spellings import bare_name, one_spelling

from .vocabulary import Vocabulary

# A label can hold spaces, so a list's cell is first tried whole, and only then cut at each of these.
SEPARATORS = (r"\s*\|\s*", r"\s*[;,]\s*", " ")


class Labels(Vocabulary):
    noun = "label"
    matches_by_prefix = False
    separator = "|"

    def normalise(self, word: str) -> str | None:
        return " ".join(word.split()) or None

    def spelled(self, cells: pl.Series) -> pl.Series:
        return one_spelling(cells)

    def listed(self, place: str, name: str, text: str) -> tuple[str, ...]:
        """Only the data can tell where one label ends, so the cell stays whole until `as_recorded`."""
        return (text,)

    def as_recorded(self, disease: Disease, recorded: Mapping[str, str]) -> Disease:
        cell = " ".join(disease.codes[0].split())
        readings = [[cell], *(re.split(separator, cell) for separator in SEPARATORS)]
        known = [labels for labels in readings if all(bare_name(label) in recorded for label in labels)]
        if known:
            labels = known[0]
        elif "|" in cell or cell == disease.name:
            labels = re.split(SEPARATORS[0], cell)
        else:
            labels = cell.split()
        as_recorded = [recorded.get(bare_name(label), label) for label in labels]
        return replace(disease, codes=tuple(dict.fromkeys(as_recorded)))

    def chapter_of(self, disease: Disease) -> str:
        return disease.name
