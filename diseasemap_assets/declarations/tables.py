"""A table's schema. Validation, the descriptions in Dagster and DuckDB, and disclosure control all come from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from diseasemap_assets.plumbing.errors import StudyError

from .bases import Basis
from .columns import Column, Leaves
from .rows import Rows


@dataclass(frozen=True, eq=False)
class Schema:
    name: str
    description: str
    key: list[str]  # the columns that identify a row and order the table
    columns: dict[str, Column]
    rests_on: Sequence[Basis]
    published_name: str

    @property
    def is_private(self) -> bool:
        return not self.rests_on

    @property
    def count_columns(self) -> list[str]:
        return [name for name, column in self.columns.items() if column.leaves is Leaves.AS_A_COUNT]

    def empty(self) -> pl.DataFrame:
        return pl.DataFrame(schema={name: column.dtype for name, column in self.columns.items()})

    def typed(self, rows: pl.DataFrame | Rows) -> pl.DataFrame:
        """The rows with this table's columns, types and order. A row may leave out a column that can be null."""
        types = self.empty().schema
        if isinstance(rows, pl.DataFrame):
            frame, given = rows, rows.columns
        else:
            frame = pl.DataFrame(rows, schema=types, strict=False)
            given = list(set().union(*rows))
        others = [name for name in given if name not in types]
        if others and not (self.is_private and frame is rows):
            raise TypeError(f"The table {self.name} has no column {min(others)}.")
        if frame.is_empty() and not self.is_private:
            return self.empty()
        frame = frame.select(*(pl.col(name).cast(kind) for name, kind in types.items()), *others)
        frame = frame.with_columns(pl.col(name).fill_nan(None) for name, kind in types.items() if kind == pl.Float64)
        return frame.sort(self.key, maintain_order=True) if self.key and not self.is_private else frame

    def validate(self, frame: pl.DataFrame) -> None:
        """pandera's own errors quote the offending values, so only their number is passed on."""
        import pandera.polars as pandera
        from pandera.errors import SchemaErrors

        columns = {
            name: pandera.Column(column.dtype, list(_checks(column)), column.is_nullable)
            for name, column in self.columns.items()
        }
        try:
            pandera.DataFrameSchema(columns, unique=self.key or None).validate(frame.select(*columns), lazy=True)
            return
        except SchemaErrors as errors:
            failures = errors.failure_cases.group_by("column", "check").len().sort("column").rows()
        broken = "; ".join(f"{column} fails {check} in {n:,} rows" for column, check, n in failures)
        raise StudyError(f"The table {self.name} breaks its schema: {broken}.")


def table(name: str, description: str, key: str, /, rests_on: Sequence[Basis] = (), **columns: Any) -> Schema:
    """`key` names the columns that identify a row, with spaces between them.

    `rests_on` says whose data the statistics come from. A table without it is participant-level: it stays in the
    working folder, and may have more columns. Tables with the same `part_of=NAME` are published together under it.
    """
    published_name = columns.pop("part_of", name)
    return Schema(name, description, key.split(), columns, rests_on, published_name)


def _checks(column: Column) -> Iterator[Any]:
    from pandera.polars import Check

    if column.dtype == pl.Float64:
        yield Check(lambda data: data.lazyframe.select(pl.col(data.key).is_finite()), name="finite")
    if column.low is not None:
        yield Check.ge(column.low)
    if column.high is not None:
        yield Check.le(column.high)
    if column.options:
        yield Check.isin(column.options)
