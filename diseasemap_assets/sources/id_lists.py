"""Reads files of person ids: withdrawals, and the people to include or exclude."""

import re
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from diseasemap_assets.plumbing.errors import StudyError

from .files.cells import BLANKS, without_point_zero
from .files.headers import plain
from .files.tabular import PARQUET, STATISTICS_PACKAGE, kind_of, read_lines, try_table
from .ids import id_column, is_id

# The other columns that a list of withdrawals may have. Any more, and it may be data that only has such a name.
ABOUT_A_WITHDRAWAL = re.compile(r"date|when|reason|why|note|comment|application|^$|^unnamed")


def read_ids(paths: Iterable[Path]) -> frozenset[str]:
    return frozenset(person for path in paths for person in _ids_in(path))


def read_withdrawals(paths: list[Path]) -> frozenset[str]:
    for path in paths:
        table = try_table(path, is_id)
        names = [plain(name) for name in table.columns] if table else []
        if n_others := sum(not is_id(name) and not ABOUT_A_WITHDRAWAL.search(name) for name in names):
            raise StudyError(
                f"{path} is named like a list of withdrawals, but {n_others:,} of its columns are not an id, a date "
                "or a reason. If everyone in it has withdrawn, remove those columns. If not, rename the file."
            )
    return read_ids(paths)


def _ids_in(path: Path) -> list[str]:
    """One id a line, or the id column of a table."""
    table = try_table(path, is_id)
    if table and (len(table.columns) > 1 or kind_of(path) in PARQUET + STATISTICS_PACKAGE):
        column = id_column(table)
        return table.read([column]).ids(column).to_list()
    if kind_of(path) in PARQUET + STATISTICS_PACKAGE:
        raise StudyError(f"{path} has no column named person_id or eid; give the ids' column that name.")
    ids = []
    for number, line in enumerate(read_lines(path), 1):
        whole = re.sub(r'^("?\d+),00?("?)$', r"\1\2", line.strip(BLANKS))  # a decimal comma
        separators = r"\s+" if re.fullmatch(r"[\d\s]+", whole) else r"[,;|\t]"
        cells = {cell.strip(BLANKS + "\"'") for cell in re.split(separators, whole)} - {""}
        if len(cells) > 1 or any(re.fullmatch(r"\d([.,]\d+)?[eE]\+\d+|\d[.,]\d+[eE]\d+", cell) for cell in cells):
            raise StudyError(
                f"{path}, line {number}: not one whole id. Give one id a line, or a header with person_id."
            )
        ids += [cell for cell in cells if not is_id(plain(cell))]
    return without_point_zero(pl.Series(ids, dtype=pl.String)).to_list()
