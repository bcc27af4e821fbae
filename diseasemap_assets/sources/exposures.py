"""Reads a wide table of exposures keyed by person, such as UK Biobank's Olink and NMR exports."""

import re
from pathlib import Path

import numpy as np
import polars as pl

from ..errors import StudyError
from ..stats.arrays import Array
from ..study import Release
from .records import rows_of, with_dialect
from .tabular import open_table, plain
from .ukb_fields import is_id, parse_column

MAX_EXPOSURES = 20_000


def read_exposures(path: Path, release: Release, people: pl.Series) -> tuple[list[str], Array, Array]:
    """The exposures' names, which of `people` have a row, and their values: exposures x people, NaN if missing."""
    table = with_dialect(open_table(path, is_id, "a column named eid or person_id"), release)
    key = next(name for name in table.columns if is_id(plain(name)))
    visit = table.find("ins_index")
    columns = [name for name in table.columns if name != visit and _is_baseline_exposure(name)]
    if not 0 < len(columns) <= MAX_EXPOSURES:
        raise StudyError(f"{path} has {len(columns):,} exposures; a scan takes from 1 to {MAX_EXPOSURES:,}.")
    cells = table.read(
        [key, *columns, *([visit] if visit else [])], where=(lambda rows: rows.numbers(visit) == 0) if visit else None
    )
    row = rows_of(people, cells.unique_ids(key))
    if row.null_count() == len(row):
        raise StudyError(f"{path}: none of its ids is in the cohort; check the column {key}.")
    rows = row.drop_nulls()
    values = np.empty((len(columns), len(rows)))
    for position, column in enumerate(columns):
        values[position] = cells.numbers(column).gather(rows).to_numpy()
    # `dx extract_dataset` puts the table's name before each column's.
    names = [re.sub(r"^(participant|olink_instance_0)\.", "", column) for column in columns]
    return names, row.is_not_null().to_numpy(), values


def _is_baseline_exposure(name: str) -> bool:
    is_later_visit = ((column := parse_column(name)) and column.instance) or re.search(r"_instance_[1-9]", plain(name))
    return bool(plain(name)) and not is_id(plain(name)) and not plain(name).startswith("dnx_") and not is_later_visit
