"""An atlas's tables as they may be shown. The report, the figures and the export see the atlas only through this."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from ..atlas.disclosure import Disclosure, Guard
from ..atlas.file import PUBLISHED, AtlasFile
from ..schemas import count_columns

SEX_WORDS = {"female": "women", "male": "men"}


class Results:
    def __init__(self, read: Callable[[str], pl.DataFrame], threshold: int | None = None) -> None:
        """`threshold` can only be stricter than the one with which the atlas was made."""
        self._read = read
        self._tables: dict[str, pl.DataFrame] = {}
        self.facts: dict[str, str] = dict(read("provenance").iter_rows())
        self.settings: dict[str, Any] = json.loads(self.facts["settings"])
        self.is_simulated: bool = json.loads(self.facts["is_simulated"])
        self.disclosure = Disclosure(max(int(self.facts["disclosure_threshold"]), threshold or 0))
        self._guard = Guard(read, self.disclosure)

    def shown(self, name: str) -> pl.DataFrame:
        """The table with its counts as text: rounded, or "10 or fewer"."""
        if name not in self._tables:
            self._tables[name] = self._guard.protect(self._read(name), PUBLISHED[name])
        return self._tables[name]

    def __getitem__(self, name: str) -> pl.DataFrame:
        """The table with its counts as rounded numbers, null where hidden."""
        counts = pl.col(count_columns(PUBLISHED[name]))
        return self.shown(name).with_columns(counts.str.replace_all(",", "").cast(pl.Int64, strict=False))

    def row(self, name: str) -> dict[str, Any]:
        """The one row of a summary table, or nothing if its stage was skipped."""
        return next(self.shown(name).iter_rows(named=True), {})

    def skip_reason(self, stage: str) -> str | None:
        return next(iter(self["notes"].filter("is_skipped", stage=stage)["note"]), None)

    @cached_property
    def labels(self) -> dict[str, str]:
        """Each disease's name with its title."""
        return {
            name: name if title == name else f"{name} {title}"
            for name, title in self["diseases"].select("disease", "title").iter_rows()
        }

    def labelled(self, frame: pl.DataFrame, column: str = "disease", name: str = "label") -> pl.DataFrame:
        return frame.with_columns(pl.col(column).replace(self.labels).alias(name))

    @cached_property
    def profile_terms(self) -> list[str]:
        return self["risk_factor_terms"].filter("is_profile")["term"].to_list()

    @cached_property
    def map_group(self) -> str:
        """What the map's groups are called."""
        return "cluster" if self.row("map_summary").get("is_better_than_null", True) else "region"

    @cached_property
    def mapped_profiles(self) -> pl.DataFrame:
        """The log hazard ratios behind the map."""
        from_scan = self.settings["map"]["profiles"] == "scan"
        table = self["exposure_scan"].rename({"exposure": "biomarker"}) if from_scan else self["biomarker_profiles"]
        # A scan can have thousands of exposures, so figures show those that vary most between diseases.
        varied = table.group_by("biomarker").agg(pl.std("log_hr")).sort("log_hr", "biomarker", descending=True).head(80)
        shown = set(varied["biomarker"]) & set(self["biomarker_directions"]["biomarker"])
        return table.filter(pl.col("biomarker").is_in(shown)).select("disease", "biomarker", "log_hr")


@contextmanager
def opened(path: Path, threshold: int | None = None) -> Iterator[Results]:
    with AtlasFile(path) as atlas:
        yield Results(atlas.table, threshold)
