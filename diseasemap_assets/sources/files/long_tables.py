"""Tables of millions of records, in which the same ids, dates and codes recur. Each distinct value is read once."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from diseasemap_assets.stats.arrays import Array

from .cells import Cells
from .tabular import Table

BATCH_ROWS = 1_000_000
PAIR_BASE = 1 << 31  # two positions are one number


@dataclass
class Distinct(Cells):
    """The distinct values of some columns. A refusal still names the lines of the file."""

    of_row: Array = field(kw_only=True)  # which of them each row of the file holds
    lines_of: Callable[[Array], Array] = field(kw_only=True)

    def refuse(self, column: str, is_bad: pl.Series, problem: str, mend: str) -> None:
        if is_bad.any() and len(rows := np.flatnonzero(is_bad.fill_null(False).to_numpy()[self.of_row])):
            self.refuse_from(int(self.lines_of(rows)[0]), len(rows), column, problem, mend)

    def by_row(self, values: pl.Series) -> pl.Series:
        slices = np.array_split(self.of_row, len(self.of_row) // BATCH_ROWS + 1)
        with ThreadPoolExecutor(2) as cores:
            return pl.concat(cores.map(lambda rows: values.gather(rows.astype(np.uint32)), slices), rechunk=False)

    @property
    def n_rows(self) -> Array:
        """That hold each."""
        slices = np.array_split(self.of_row, len(self.of_row) // BATCH_ROWS + 1)
        return sum((np.bincount(rows, minlength=len(self)) for rows in slices), np.zeros(len(self), np.int64))


class LongTable:
    """Rows in which all of `columns` are blank are left out."""

    def __init__(self, table: Table, columns: Sequence[str | None]) -> None:
        self.table = table
        self._kept_rows: Array | None = None
        self._columns = _read_encoded(table, list(dict.fromkeys(filter(None, columns))))
        self._drop_blank_rows()

    def __len__(self) -> int:
        _, of_row = next(iter(self._columns.values()))
        return len(of_row)

    def values(self, column: str) -> Distinct:
        values, of_row = self._columns[column]
        return self._distinct({column: values}, of_row)

    def each(self, column: str, parse: Callable[[Cells, str], pl.Series]) -> pl.Series:
        values = self.values(column)
        return values.by_row(parse(values, column))

    def combinations(self, *columns: str | None) -> Distinct:
        """The distinct combinations of these columns' values."""
        first, *others = dict.fromkeys(filter(None, columns))
        values, of_row = self._columns[first]
        combined = {first: values}
        for name in others:
            values, own = self._columns[name]
            slices = (slice(start, start + BATCH_ROWS) for start in range(0, len(own), BATCH_ROWS))
            with ThreadPoolExecutor(2) as cores:
                parts = list(cores.map(partial(_distinct_pairs, of_row, own), slices))
            pairs, of_row = _as_one(parts)
            earlier, later = np.divmod(pairs.drop_null().cast(pa.int64()).to_numpy(), PAIR_BASE)
            combined = {column: each.take(earlier) for column, each in combined.items()} | {name: values.take(later)}
        return self._distinct(combined, of_row)

    def learn_date_order(self, *columns: str | None) -> None:
        for column in filter(None, columns):
            self.values(column).learn_date_order([column])

    def refuse(self, column: str, is_bad: pl.Series, problem: str, mend: str) -> None:
        if len(rows := is_bad.fill_null(False).arg_true().to_numpy()):
            self.values(column).refuse_from(int(self._lines_of(rows)[0]), len(rows), column, problem, mend)

    def _distinct(self, columns: dict[str, pa.Array], of_row: Array) -> Distinct:
        return Distinct(
            self.table.path,
            pa.table(columns),
            self.table.dialect,
            self.table.unit,
            of_row=of_row,
            lines_of=self._lines_of,
        )

    def _lines_of(self, rows: Array) -> Array:
        return self.table.header_line + 1 + (rows if self._kept_rows is None else self._kept_rows[rows])

    def _drop_blank_rows(self) -> None:
        is_blank = np.ones(len(self), bool)
        for name, (_, of_row) in self._columns.items():
            is_blank &= self.values(name).text(name).is_null().to_numpy()[of_row]
            if not is_blank.any():
                return
        self._kept_rows = np.flatnonzero(~is_blank)
        self._columns = {name: Encoded(values, of_row[~is_blank]) for name, (values, of_row) in self._columns.items()}


class Encoded(NamedTuple):
    values: pa.Array  # the distinct ones, of which the last is null
    of_row: Array  # which of them each row holds


def _read_encoded(table: Table, columns: list[str]) -> dict[str, Encoded]:
    def encode(batch: pa.Table) -> dict[str, Encoded]:
        return {name: _encoded(table.cells(batch), name) for name in columns}

    def whole_column(name: str) -> Encoded:
        return _as_one([batch.pop(name) for batch in batches])

    # One core parses the next batch while the other encodes this one.
    with ThreadPoolExecutor(2) as cores:
        batches = list(cores.map(encode, table.batches(columns), buffersize=2))
        return dict(zip(columns, cores.map(whole_column, columns), strict=True))


def _encoded(cells: Cells, column: str) -> Encoded:
    values = cells.table[column]
    is_plain = pa.types.is_string(values.type) or pa.types.is_primitive(values.type)
    if not is_plain or pa.types.is_null(values.type):
        values = pa.chunked_array([replace(cells, keep_markers=True).text(column).to_arrow()])
    return _distinct(values)


def _distinct(values: pa.ChunkedArray) -> Encoded:
    encoded = values.dictionary_encode().combine_chunks()
    n_values = len(encoded.dictionary)
    of_row = encoded.indices.fill_null(n_values).to_numpy().astype(np.min_scalar_type(n_values))
    return Encoded(pa.concat_arrays([encoded.dictionary, pa.nulls(1, values.type)]), of_row)


def _as_one(parts: list[Encoded]) -> Encoded:
    if not parts:
        return Encoded(pa.nulls(1, pa.string()), np.empty(0, np.uint8))
    values, in_whole = _distinct(pa.chunked_array([part.values for part in parts]))
    of_row = np.empty(sum(len(part.of_row) for part in parts), in_whole.dtype)
    n_values = n_rows = 0
    for part in parts:
        of_row[n_rows : n_rows + len(part.of_row)] = in_whole[n_values:].take(part.of_row)
        n_values, n_rows = n_values + len(part.values), n_rows + len(part.of_row)
    return Encoded(values, of_row)


def _distinct_pairs(first: Array, second: Array, rows: slice) -> Encoded:
    return _distinct(pa.chunked_array([first[rows].astype(np.int64) * PAIR_BASE + second[rows]]))
