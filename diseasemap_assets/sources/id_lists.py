"""Reads files of person ids: withdrawals, and the people to include or exclude."""

import re
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from ..errors import StudyError
from .cells import without_point_zero
from .tabular import PARQUET, STATISTICS_PACKAGE, kind_of, plain, read_lines, try_table
from .ukb_fields import is_id


def read_ids(paths: Iterable[Path]) -> frozenset[str]:
    return frozenset(person for path in paths for person in _ids_in(path))


def _ids_in(path: Path) -> list[str]:
    """One id a line, or the id column of a table."""
    table = try_table(path, is_id)
    if table and (len(table.columns) > 1 or kind_of(path) in PARQUET + STATISTICS_PACKAGE):
        column = next(name for name in table.columns if is_id(plain(name)))
        return table.read([column]).ids(column).to_list()
    ids = []
    for number, line in enumerate(read_lines(path), 1):
        cells = {cell.strip(" \"'") for cell in re.split(r"[,;\t]", line)} - {""}
        if len(cells) > 1 or any(re.fullmatch(r"\d[.,]\d+[eE]\+?\d+", cell) for cell in cells):
            raise StudyError(
                f"{path}, line {number}: not one whole id. Give one id a line, or a header with person_id."
            )
        ids += [cell for cell in cells if not is_id(plain(cell))]
    return without_point_zero(pl.Series(ids, dtype=pl.String)).to_list()
