"""Disclosure control. Whatever leaves `atlas.duckdb` passes through here: report, export, metadata and logs.

Nothing is decided here about any one table. Its schema says whom it rests on, and how each column may leave.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from ..declarations.bases import Read
from ..declarations.columns import Leaves, leaves
from ..declarations.tables import Schema, bases_of
from .masks import FileNames, RareLabels, RareLevels, without_paths

ROUNDING = 10
COUNT_IN_A_NOTE = re.compile(r"(?<=: )\d[\d,]*(?=\.$)")


@dataclass(frozen=True)
class Disclosure:
    """Counts from 1 to `threshold` are hidden. All others are rounded, so that subtraction reveals nothing."""

    threshold: int

    @property
    def smallest_shown(self) -> int:
        """No count is rounded down into the hidden range."""
        return (self.threshold // ROUNDING + 1) * ROUNDING

    @property
    def in_words(self) -> str:
        return (
            f"Counts of people from 1 to {self.threshold} are hidden, and the others are rounded to tens, but never to "
            f"under {self.smallest_shown}."
        )

    def number(self, count: int) -> int | None:
        """The rounded count, or None if it is hidden."""
        if count <= self.threshold:
            return None if count else 0
        return max((count + ROUNDING // 2) // ROUNDING * ROUNDING, self.smallest_shown)

    def text(self, count: int) -> str:
        number = self.number(count)
        return f"{self.threshold} or fewer" if number is None else f"{number:,}"


class Guard:
    """Gives one atlas's tables as they may leave it."""

    def __init__(self, read: Read, disclosure: Disclosure) -> None:
        self._read, self._disclosure, self._threshold = read, disclosure, disclosure.threshold

    def protect(self, table: pl.DataFrame, schema: Schema) -> pl.DataFrame:
        """Counts become text: rounded, or "10 or fewer"."""
        for basis in bases_of(schema):
            table = basis(table, self._read, self._threshold)
        for name, column in schema.columns.items():
            if leaves(column) is Leaves.AS_A_TERM:
                table = table.filter(~pl.col(name).is_in(list(self._levels.terms)))
        return table.with_columns(self._leaving(table, name, leaves(column)) for name, column in schema.columns.items())

    def _leaving(self, table: pl.DataFrame, name: str, how: Leaves) -> pl.Series:
        values = table[name]
        match how:
            case Leaves.NEVER:
                return values.clear(len(values))
            case Leaves.AS_IT_IS | Leaves.AS_A_TERM:
                return values
            case Leaves.AS_A_COUNT:
                return _mapped(values, self._disclosure.text)
            case Leaves.AS_A_DISEASE:
                return _mapped(values, self._labels.masked)
            case Leaves.AS_WORDS:
                return _mapped(values, self._words)
            case Leaves.AS_A_LEVEL:
                owners = table["variable" if "variable" in table.columns else "term"]
                levels = [level and self._levels.level(owner, level) for owner, level in zip(owners, values)]
                return pl.Series(name, levels, pl.String)
            case Leaves.AS_A_FILE_NAME:
                return _mapped(values, self._files.masked)
            case Leaves.AS_A_FINDING:
                return _mapped(values, self._files.in_finding).zip_with(table["topic"] == "files", values)
            case Leaves.AS_SETTINGS:
                return _mapped(values, without_paths)

    def _words(self, words: str) -> str:
        """A note may end in a count, which an export with a higher threshold must hide."""
        masked = self._levels.masked(words)
        return COUNT_IN_A_NOTE.sub(lambda count: self._disclosure.text(int(count[0].replace(",", ""))), masked)

    @cached_property
    def _levels(self) -> RareLevels:
        return RareLevels(self._read("baseline_characteristics"), self._threshold)

    @cached_property
    def _files(self) -> FileNames:
        return FileNames(self._read("input_files")["file"])

    @cached_property
    def _labels(self) -> RareLabels:
        facts = dict(self._read("provenance").iter_rows())
        if json.loads(facts["release_settings"])["coding"] != "labels":
            return RareLabels([])
        gone = self._read("diff_diseases").filter(pl.col("new_status").is_null())
        rare = gone.group_by("disease").agg(pl.sum("old_n_cases")).filter(pl.col("old_n_cases") <= self._threshold)
        labels = sorted(set(rare["disease"]) - set(self._read("diseases")["disease"]))
        if json.loads(facts.get("are_labels_from_data", "true")):
            labels += self._read("diseases").filter(pl.col("n_people") <= self._threshold)["disease"].to_list()
        return RareLabels(labels)


def _mapped[Value](values: pl.Series, change: Callable[[Value], str]) -> pl.Series:
    changed = {value: change(value) for value in values.drop_nulls().unique()}
    return values.replace_strict(changed, default=None, return_dtype=pl.String) if changed else values.cast(pl.String)
