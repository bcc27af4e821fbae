"""What readers saw in a release, in words that quote no participant."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .tabular import Table


@dataclass
class Findings:
    files: dict[Path, str] = field(default_factory=dict)  # what each file that was read gave
    tables: dict[Path, Table] = field(default_factory=dict)
    places: dict[str, str] = field(default_factory=dict)  # the file and column of each variable
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)  # by topic and finding
    remarks: list[str] = field(default_factory=list)

    def use(self, table: Table, role: str) -> None:
        self.tables.setdefault(table.path, table)
        self.files.setdefault(table.path, role)

    def count(self, what: str, n: Any, topic: str = "records") -> None:
        if n:
            self.counts[topic, what] += int(n)
