"""Coded records as a reader hands them on: a few thousand distinct cells, and millions of rows that point to them."""

from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from .files.long_tables import Distinct
from .findings import Findings

# `code` and `vocabulary` are as the file spells them. The last three are null where the file does not say.
CELL = pl.Schema({"code": pl.String(), "vocabulary": pl.String(), "source": pl.String(), "is_primary": pl.Boolean()})
# `person` is a row of the participants, and is null for an id that is no one's.
ROWS = pl.Schema({"person": pl.UInt32(), "cell": pl.UInt32(), "day": pl.Int32()})


@dataclass(frozen=True)
class CodeColumn:
    """The records of one column of codes."""

    place: str
    cells: pl.DataFrame  # CELL, with `cell` and its number of rows `n`. A cell that holds two codes has two rows
    rows: pl.DataFrame  # ROWS

    @classmethod
    def of(cls, place: str, person: pl.Series, code: pl.Series, day: pl.Series | None, **cell: Any) -> CodeColumn:
        """From a value for each record. `cell` has any other columns of CELL, or one value for all."""
        records = person.to_frame("person").with_columns(_typed(code=code, **cell), day=pl.lit(day))
        records = records.drop_nulls("code")
        cells = records.group_by(CELL.names()).agg(n=pl.len()).with_row_index("cell")
        rows = records.join(cells, on=CELL.names(), nulls_equal=True).select(ROWS.names()).cast(ROWS)
        return cls(place, cells, rows)

    @classmethod
    def of_distinct(
        cls, place: str, person: pl.Series, distinct: Distinct, day: pl.Series, *codes: dict[str, Any]
    ) -> CodeColumn:
        """Each of `codes` has columns of CELL, with a value for each of `distinct`."""
        counts = pl.Series("n", distinct.n_rows, pl.UInt32)
        numbered = counts.to_frame().with_row_index("cell")
        cells = pl.concat(numbered.with_columns(_typed(**each)) for each in codes)
        cells = cells.drop_nulls("code").filter(pl.col("n") > 0).unique(maintain_order=True)
        rows = pl.DataFrame({"person": person, "cell": distinct.of_row, "day": day}).cast(ROWS)
        return cls(place, cells.select("cell", *CELL.names(), "n"), rows)

    def as_causes_of_death(self, findings: Findings) -> CodeColumn:
        """With no date, they would count as from before entry."""
        is_undated = self.rows["day"].is_null() & self.rows["person"].is_not_null()
        findings.count("Causes of death with no date of death, left out", is_undated.sum(), "settings")
        return replace(self, rows=self.rows.filter(~is_undated))

    @property
    def n_without_code(self) -> int:
        return len(self.rows) - int(self.cells.unique("cell")["n"].sum())


def _typed(**cell: Any) -> list[pl.Expr]:
    return [pl.lit(cell.get(name)).cast(kind).alias(name) for name, kind in CELL.items()]
