"""Tables of millions of records, in which the same ids, dates and codes recur. Each distinct value is read once."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl
import pyarrow as pa

from diseasemap_assets.stats.arrays import Array

from .cells import Cells
from .tabular import Table


@dataclass
class Distinct(Cells):
    """The distinct values of some columns. A refusal still names the lines of the file."""

    of_row: Array = field(kw_only=True)  # which of them each row of the file holds
    lines_of: Callable[[Array], Array] = field(kw_only=True)

    def refuse(self, column: str, is_bad: pl.Series, problem: str, mend: str) -> None:
        if is_bad.any() and len(rows := np.flatnonzero(is_bad.fill_null(False).to_numpy()[self.of_row])):
            self.refuse_from(int(self.lines_of(rows)[0]), len(rows), column, problem, mend)

    def by_row(self, values: pl.Series) -> pl.Series:
        return values.gather(self.of_row)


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
            pairs = of_row.astype(np.int64)
            pairs *= len(values)
            pairs += own
            distinct = pa.array(pairs).dictionary_encode()
            earlier, later = np.divmod(distinct.dictionary.to_numpy(), len(values))
            combined = {column: each.take(earlier) for column, each in combined.items()} | {name: values.take(later)}
            of_row = distinct.indices.to_numpy().view(np.uint32)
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
        self._columns = {name: (values, of_row[~is_blank]) for name, (values, of_row) in self._columns.items()}


def _read_encoded(table: Table, columns: list[str]) -> dict[str, tuple[pa.Array, Array]]:
    """Each column's distinct values, of which the last is null, and which of them each row holds."""

    def encode(batch: pa.Table) -> dict[str, pa.DictionaryArray]:
        return {name: _encoded(table.cells(batch), name) for name in columns}

    # One core parses the next batch while the other encodes this one.
    with ThreadPoolExecutor(1) as second_core:
        batches = list(second_core.map(encode, table.batches(columns), buffersize=2))
    return {name: _as_one([batch.pop(name) for batch in batches]) for name in columns}


def _encoded(cells: Cells, column: str) -> pa.DictionaryArray:
    values = cells.table[column].combine_chunks()
    is_plain = pa.types.is_string(values.type) or pa.types.is_primitive(values.type)
    if not is_plain or pa.types.is_null(values.type):
        values = replace(cells, keep_markers=True).text(column).to_arrow()
    return values.dictionary_encode()


def _as_one(parts: list[pa.DictionaryArray]) -> tuple[pa.Array, Array]:
    if not parts:
        return pa.nulls(1, pa.string()), np.empty(0, np.uint32)
    whole = pa.chunked_array(parts).unify_dictionaries()
    parts.clear()
    values = whole.chunk(0).dictionary
    of_row = np.concatenate([part.indices.fill_null(len(values)).to_numpy() for part in whole.chunks])
    return pa.concat_arrays([values, pa.nulls(1, values.type)]), of_row.view(np.uint32)
