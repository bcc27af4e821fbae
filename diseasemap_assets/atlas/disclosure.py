"""Disclosure control. Whatever leaves `atlas.duckdb` passes through here: report, export, metadata and logs.

Nothing is decided here about any one table. Its schema says whom it rests on, and how each column may leave.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import polars as pl

from diseasemap_assets.cohort.titles import naming_of
from diseasemap_assets.declarations.bases import Read
from diseasemap_assets.declarations.columns import Leaves
from diseasemap_assets.declarations.counts import Disclosure
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.declarations.tables import Schema

from .file import AtlasFile
from .masks import FileNames, RareLabels, RareLevels, without_paths
from .tables import PUBLISHED

COUNT_IN_A_NOTE = re.compile(r"(?<=: )\d[\d,]*(?=\.$)")


class Guard:
    """Gives one atlas's tables as they may leave it."""

    def __init__(self, read: Read, disclosure: Disclosure) -> None:
        self._read, self._disclosure, self._threshold = read, disclosure, disclosure.threshold

    def protect(self, table: pl.DataFrame, schema: Schema) -> pl.DataFrame:
        """Counts become text: rounded, or "10 or fewer"."""
        for basis in schema.rests_on:
            table = basis(table, self._read, self._threshold)
        for name, column in schema.columns.items():
            if column.leaves is Leaves.AS_A_TERM:
                table = table.filter(~pl.col(name).is_in(list(self._levels.terms)))
        return table.with_columns(self._leaving(table, name, column.leaves) for name, column in schema.columns.items())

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

        def controlled(found: re.Match[str]) -> str:
            count = int(found[0].replace(",", ""))
            return self._disclosure.text(count)

        return COUNT_IN_A_NOTE.sub(controlled, masked)

    @cached_property
    def _levels(self) -> RareLevels:
        return RareLevels(self._read("baseline_characteristics"), self._threshold)

    @cached_property
    def _files(self) -> FileNames:
        return FileNames(self._read("input_files")["file"])

    @cached_property
    def _labels(self) -> RareLabels:
        facts = dict(self._read("provenance").iter_rows())
        if json.loads(facts["release_settings"])["coding"] == "icd10":
            return RareLabels([])
        gone = self._read("diff_diseases").filter(pl.col("new_status").is_null())
        rare = gone.group_by("disease").agg(pl.sum("old_n_cases")).filter(pl.col("old_n_cases") <= self._threshold)
        labels = sorted(set(rare["disease"]) - set(self._read("diseases")["disease"]))
        if json.loads(facts.get("are_labels_from_data", "true")):
            labels += self._read("diseases").filter(pl.col("n_people") <= self._threshold)["disease"].to_list()
        return RareLabels(labels)


def results_of(read: Read, threshold: int | None = None) -> Results:
    """`threshold` can only be stricter than the one with which the atlas was made."""
    facts = dict(read("provenance").iter_rows())
    disclosure = Disclosure(max(int(facts["disclosure_threshold"]), threshold or 0))
    guard = Guard(read, disclosure)
    variables = json.loads(facts["settings"]).get("variables", {})
    naming = naming_of(variables, json.loads(facts.get("standard_units", "{}")))
    return Results(lambda name: guard.protect(read(name), PUBLISHED[name]), PUBLISHED, facts, disclosure, naming)


@contextmanager
def opened(path: Path, threshold: int | None = None) -> Iterator[Results]:
    with AtlasFile(path) as atlas:
        yield results_of(atlas.table, threshold)


def _mapped[Value](values: pl.Series, change: Callable[[Value], str]) -> pl.Series:
    changed = {value: change(value) for value in values.drop_nulls().unique()}
    return values.replace_strict(changed, default=None, return_dtype=pl.String) if changed else values.cast(pl.String)
