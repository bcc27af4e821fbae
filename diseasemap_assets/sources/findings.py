"""What readers saw in a release, in words that quote no participant."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from .files.tabular import Table

LARGE_SHARE = 0.05


@dataclass
class Findings:
    files: dict[Path, str] = field(default_factory=dict)  # what each file that was read gave
    tables: dict[Path, Table] = field(default_factory=dict)
    places: dict[str, str] = field(default_factory=dict)  # the file and column of each variable
    readings: dict[str, pl.Series] = field(default_factory=dict)  # of each variable that is a mean of several
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)  # by topic and finding
    remarks: list[str] = field(default_factory=list)

    def use(self, table: Table, role: str) -> None:
        self.tables.setdefault(table.path, table)
        self.files.setdefault(table.path, role)

    def count(self, what: str, n: Any, topic: str = "records") -> None:
        if n:
            self.counts[topic, what] += int(n)

    def count_lost(self, what: str, n_lost: int, n_records: int) -> None:
        """A large loss is a remark, which every run prints and the report shows."""
        self.count(what, n_lost, "settings" if n_lost > LARGE_SHARE * n_records else "records")
