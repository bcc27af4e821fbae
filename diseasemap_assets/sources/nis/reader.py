"""Reads the HCUP National Inpatient Sample's Core file: fixed width as delivered, or any conversion of it."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.files.cells import Cells, Dialect
from diseasemap_assets.sources.files.delimited import open_bytes
from diseasemap_assets.sources.files.headers import plain
from diseasemap_assets.sources.files.tabular import (
    BATCH_ROWS,
    TEXT,
    kind_of,
    open_table,
    read_lines,
    reading,
    try_table,
)

CONFOUNDERS = ("AGE", "FEMALE", "ZIPINC_QRTL")
DIAGNOSIS = re.compile(r"I10_DX\d+", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    record_length: int
    columns: dict[str, tuple[int, int]]  # first and last position, from 1


def _known_layout(length: int, female: int, first_diagnosis: int, n_diagnoses: int) -> Layout:
    diagnoses = {f"I10_DX{i + 1}": (first_diagnosis + 7 * i, first_diagnosis + 7 * i + 6) for i in range(n_diagnoses)}
    return Layout(
        length, {"AGE": (1, 3), "FEMALE": (female, female + 1), "ZIPINC_QRTL": (length - 1, length)} | diagnoses
    )


# The years whose positions are known from AHRQ's own files: 2016 and 2022.
KNOWN_LAYOUTS = {497: _known_layout(497, 39, 51, 30), 647: _known_layout(647, 37, 55, 40)}


@dataclass(frozen=True)
class Stays:
    """One batch: `stays` has age, sex and income; `codes` has each `stay` (a row of it) and `code`, as written."""

    stays: pl.DataFrame
    codes: pl.DataFrame


def read_layout(path: Path) -> Layout:
    """AHRQ's FileSpecifications file, whose columns move between years, or a table of name, start and end."""
    lines = read_lines(path)
    text = "\n".join(lines)
    pattern = r"^(?:\S+ +\d{4} +\S+ +\d+ +)?\"?([A-Za-z]\w*)\"?[ ,;\t]+(\d+)[ ,;\t]+(\d+)\b"
    columns = {name.upper(): (int(first), int(last)) for name, first, last in re.findall(pattern, text, re.MULTILINE)}
    for name in (*CONFOUNDERS, "I10_DX1"):
        if name not in columns:
            raise StudyError(
                f"{path} gives no position for {name}; use the Core file's FileSpecifications, 2016 or later."
            )
    length = re.search(r"Total Record Length: *(\d+)", text)
    longest = max(last for _, last in columns.values())
    return Layout(max(int(length[1]), longest) if length else longest, columns)


def read_nis(path: Path, layout_file: Path | None) -> Iterator[Stays]:
    def is_key(name: str) -> bool:
        return name == "i10_dx1"

    is_text = kind_of(path) in (*TEXT, ".asc")  # text with no header is the fixed-width original
    table = try_table(path, is_key) if is_text else open_table(path, is_key, "a column named I10_DX1")
    if table is None:
        batches = _fixed_width(path, read_layout(layout_file) if layout_file else None)
    else:
        names = {table.require(name): name for name in CONFOUNDERS}
        names |= {name: plain(name).upper() for name in table.columns if DIAGNOSIS.fullmatch(plain(name))}
        batches = (table.cells(batch.rename_columns(names)) for batch in table.batches(list(names)))
    for cells in batches:
        yield _stays(cells)


def _stays(cells: Cells) -> Stays:
    # Missing, invalid and inconsistent values are all negative.
    age, female, income = (
        values.set((values < 0).fill_null(False), None) for values in map(cells.numbers, CONFOUNDERS)
    )
    mend = "The layout may be another year's; give this file's own as layout in release.toml"
    for name, values, low, high in zip(CONFOUNDERS, (age, female, income), (0, 0, 1), (124, 1, 4), strict=True):
        cells.refuse(name, ~values.is_between(low, high), f"not between {low} and {high}", mend)
    slots = [
        pl.select(code=cells.raw(name).cast(pl.String)).with_row_index("stay").filter(pl.col("code") != "")
        for name in cells.table.column_names
        if DIAGNOSIS.fullmatch(name)
    ]
    sex = female.replace_strict({1.0: "female", 0.0: "male"}, default=None)
    return Stays(pl.DataFrame({"age": age, "sex": sex, "income": income}), pl.concat(slots))


def _fixed_width(path: Path, layout: Layout | None) -> Iterator[Cells]:
    with reading(path), io.BufferedReader(open_bytes(path)) as stream:
        line = 1
        while batch := list(islice(stream, BATCH_ROWS)):
            records = [record.rstrip(b"\r\n\x1a") for record in batch]
            layout = layout or KNOWN_LAYOUTS.get(len(records[0]))
            if layout is None:
                raise StudyError(
                    f"{path}, line 1: no known year has records of {len(records[0])} characters. "
                    'Name its FileSpecifications file in release.toml, as layout = "FILE".'
                )
            lengths = np.fromiter(map(len, records), int)
            if len(bad := np.flatnonzero((lengths != layout.record_length) & (lengths > 0))):
                raise StudyError(
                    f"{path}, line {line + bad[0]:,}: a record of {lengths[bad[0]]} characters where the layout has "
                    f"{layout.record_length}. The file is cut off, or the layout is another year's."
                )
            block = np.frombuffer(b"".join(records), np.uint8).reshape(-1, layout.record_length)
            yield _cells(path, block, layout, line + np.flatnonzero(lengths))
            line += len(records)


def _cells(path: Path, block: np.ndarray, layout: Layout, lines: np.ndarray) -> Cells:
    columns = {"_line": pa.array(lines)}
    for name, (first, last) in layout.columns.items():
        if name in CONFOUNDERS or DIAGNOSIS.fullmatch(name):
            field = np.ascontiguousarray(block[:, first - 1 : last])
            raw = pa.Array.from_buffers(pa.binary(field.shape[1]), len(field), [None, pa.py_buffer(field)])
            columns[name] = pc.ascii_trim_whitespace(raw.cast(pa.binary()).cast(pa.string()))
    return Cells(path, pa.table(columns), Dialect())
