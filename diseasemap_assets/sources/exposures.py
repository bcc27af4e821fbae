"""Reads a wide table of exposures keyed by person, such as UK Biobank's Olink and NMR exports."""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from diseasemap_assets.declarations.needs import ExposureFile
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.stats.arrays import Array
from diseasemap_assets.study.folder import Release
from diseasemap_assets.study.settings import Settings, VariableSettings

from .files.headers import plain
from .files.tabular import open_table
from .findings import Findings
from .ids import id_column, is_id, rows_in
from .records import with_dialect
from .ukb.fields import parse_column
from .values import Variable

MAX_EXPOSURES = 20_000


@dataclass(frozen=True)
class ExposureTable:
    names: list[str]
    has_row: Array  # for each person asked about
    values: Array  # exposures x people who have a row, NaN if missing
    n_left_out: int
    findings: Findings


def rules_of_exposure(name: str, file: ExposureFile, settings: Settings) -> VariableSettings:
    """Its own settings, and the file's where it has none."""
    own = settings.rules_of(name).model_dump(exclude_unset=True)
    return VariableSettings.model_validate({"missing": file.missing, "extremes": file.extremes} | own)


def read_exposures(release: Release, file: ExposureFile, settings: Settings, people: pl.Series) -> ExposureTable:
    path, findings = release.file(file.name), Findings()
    table = with_dialect(open_table(path, is_id, "a column named eid or person_id"), release)
    key, visit = id_column(table), table.find("ins_index")
    columns = [name for name in table.columns if name != visit and _is_baseline_exposure(name)]
    if not 0 < len(columns) <= MAX_EXPOSURES:
        raise StudyError(f"{path} has {len(columns):,} exposures; a scan takes from 1 to {MAX_EXPOSURES:,}.")
    findings.use(table, "exposures to scan")
    cells = table.read(
        [key, *columns, *([visit] if visit else [])], where=(lambda rows: rows.numbers(visit) == 0) if visit else None
    )
    row = rows_in(cells.unique_ids(key), people)
    if not row.count():
        raise StudyError(f"{path}: none of its ids is in the cohort; check the column {key}.")
    # `dx extract_dataset` puts the table's name before each column's.
    names = [re.sub(r"^(participant|olink_instance_0)\.", "", column) for column in columns]
    rows = row.drop_nulls()
    values = np.empty((len(columns), len(rows)))
    for position, (name, column) in enumerate(zip(names, columns, strict=True)):
        reader = Variable(name, rules_of_exposure(name, file, settings), findings)
        values[position] = reader.numbers(cells, column).gather(rows).to_numpy()
    return ExposureTable(names, row.is_not_null().to_numpy(), values, len(cells) - row.count(), findings)


def _is_baseline_exposure(name: str) -> bool:
    is_later_visit = ((column := parse_column(name)) and column.instance) or re.search(r"_instance_[1-9]", plain(name))
    return bool(plain(name)) and not is_id(plain(name)) and not plain(name).startswith("dnx_") and not is_later_visit
