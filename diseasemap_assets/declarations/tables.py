"""A table's schema, and validation whose errors quote no value."""

from collections.abc import Sequence
from typing import Any

import pandera.polars as pa
import polars as pl
from pandera.errors import SchemaErrors

from ..errors import StudyError
from .bases import Basis
from .columns import Leaves, leaves

Schema = pa.DataFrameSchema
TABLES: dict[str, Schema] = {}


def table(name: str, description: str, key: str, /, rests_on: Sequence[Basis] = (), **columns: Any) -> Schema:
    """`key` names the columns that identify a row and order the table.

    `rests_on` says whose data the statistics come from. A table without it is participant-level: it stays in the
    working folder, and may have more columns. Tables with the same `part_of=NAME` are published together under it.
    """
    about = {"rests_on": rests_on, "published_name": columns.pop("part_of", name)}
    TABLES[name] = Schema(columns, name=name, description=description, unique=key.split() or None, metadata=about)
    return TABLES[name]


def bases_of(schema: Schema) -> list[Basis]:
    return list((schema.metadata or {})["rests_on"])


def is_private(schema: Schema) -> bool:
    return not bases_of(schema)


def published_name(schema: Schema) -> str:
    return str((schema.metadata or {})["published_name"])


def count_columns(schema: Schema) -> list[str]:
    return [name for name, column in schema.columns.items() if leaves(column) is Leaves.AS_A_COUNT]


def empty(schema: Schema) -> pl.DataFrame:
    return pl.DataFrame(schema={name: column.dtype.type for name, column in schema.columns.items()})


def conform(schema: Schema, rows: pl.DataFrame | Sequence[dict[str, Any]]) -> pl.DataFrame:
    """The table with the schema's columns, types and order, once it has passed the schema's checks."""
    types = empty(schema).schema
    frame = rows if isinstance(rows, pl.DataFrame) else pl.DataFrame(rows, schema=types, strict=False)
    if frame.is_empty() and not is_private(schema):
        return empty(schema)
    extra = [name for name in frame.columns if name not in types] if is_private(schema) else []
    frame = frame.select(*(pl.col(name).cast(kind) for name, kind in types.items()), *map(frame.get_column, extra))
    frame = frame.with_columns(pl.col(name).fill_nan(None) for name, kind in types.items() if kind == pl.Float64)
    try:
        schema.validate(frame.select(types.names()), lazy=True)
        return frame.sort(schema.unique, maintain_order=True) if schema.unique and not is_private(schema) else frame
    except SchemaErrors as errors:
        failures = errors.failure_cases.group_by("column", "check").len().sort("column").rows()
    broken = "; ".join(f"{column} fails {check} in {n:,} rows" for column, check, n in failures)
    raise StudyError(f"The table {schema.name} breaks its schema: {broken}.")
