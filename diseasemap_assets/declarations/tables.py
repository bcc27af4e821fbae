"""The kinds of column, and validation whose errors quote no value."""

from collections.abc import Sequence
from typing import Any

import pandera.polars as pa
import polars as pl
from pandera.errors import SchemaErrors

from ..errors import StudyError

Schema = pa.DataFrameSchema
TABLES: dict[str, Schema] = {}
_FINITE = pa.Check(lambda data: data.lazyframe.select(pl.col(data.key).is_finite()), name="finite")


def table(name: str, description: str, key: str, /, **columns: Any) -> Schema:
    """`key` names the columns that identify a row and order the table.

    A table with `private=True` is participant-level: it stays in the working folder, and may have more columns.
    Tables with the same `part_of=NAME` are published together under it.
    """
    about = {"private": columns.pop("private", False), "published_name": columns.pop("part_of", name)}
    TABLES[name] = Schema(columns, name=name, description=description, unique=key.split() or None, metadata=about)
    return TABLES[name]


def text(description: str, one_of: Sequence[str] = (), null: bool = False) -> pa.Column:
    listing = f" One of: {', '.join(one_of)}." if one_of else ""
    return pa.Column(pl.String, [pa.Check.isin(one_of)] if one_of else [], null, description=description + listing)


def number(description: str, low: float | None = None, high: float | None = None, null: bool = False) -> pa.Column:
    limits = [pa.Check.ge(low)] if low is not None else []
    limits += [pa.Check.le(high)] if high is not None else []
    return pa.Column(pl.Float64, [_FINITE, *limits], null, description=description)


def share(description: str, null: bool = False) -> pa.Column:
    return number(description, 0, 1 + 1e-9, null)


def whole(description: str, null: bool = False, dtype: Any = pl.Int64) -> pa.Column:
    return pa.Column(dtype, nullable=null, description=description)


def people(description: str, null: bool = False) -> pa.Column:
    """A count of people or their records, which disclosure control protects wherever it is shown."""
    return pa.Column(pl.Int64, [pa.Check.ge(0)], null, description=description, metadata={"is_count": True})


def flag(description: str, null: bool = False) -> pa.Column:
    return pa.Column(pl.Boolean, nullable=null, description=description)


def sex(description: str = "The sex of the fit.", null: bool = False) -> pa.Column:
    return text(description, ("female", "male"), null)


DISEASE = text("The disease's name in its list.")
ATLAS = text("Which atlas.", ("risk_factors", "biomarkers"))


def is_private(schema: Schema) -> bool:
    return bool((schema.metadata or {})["private"])


def published_name(schema: Schema) -> str:
    return str((schema.metadata or {})["published_name"])


def count_columns(schema: Schema) -> list[str]:
    return [name for name, column in schema.columns.items() if column.metadata]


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
