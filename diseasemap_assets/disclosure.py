"""Disclosure control. Every count of people that leaves `atlas.duckdb` passes through here."""

from dataclasses import dataclass

import polars as pl

ROUNDING = 10


@dataclass(frozen=True)
class Disclosure:
    """Counts from 1 to `threshold` are hidden. All others are rounded, so that subtraction reveals nothing."""

    threshold: int

    @property
    def hidden(self) -> str:
        return f"{self.threshold} or fewer"

    def number(self, count: int | None) -> int | None:
        """The rounded count, or None if it is hidden."""
        if count is None or 0 < count <= self.threshold:
            return None
        return (count + ROUNDING // 2) // ROUNDING * ROUNDING

    def text(self, count: int) -> str:
        number = self.number(count)
        return self.hidden if number is None else f"{number:,}"

    def share(self, count: int, total: int) -> float | None:
        """A proportion of rounded counts, or None if either is hidden."""
        part, whole = self.number(count), self.number(total)
        return None if part is None or not whole else part / whole

    def column(self, counts: pl.Series) -> pl.Series:
        """Rounded counts, with null where hidden."""
        return pl.Series(counts.name, [self.number(count) for count in counts], pl.Int64)
