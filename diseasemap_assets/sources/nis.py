"""Reads the HCUP National Inpatient Sample's Core file: fixed width as delivered, or any conversion of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from .. import icd10
from ..errors import StudyError
from .cells import Cells, Dialect
from .records import map_distinct
from .tabular import BATCH_ROWS, TEXT, kind_of, open_bytes, open_table, plain, read_lines, reading, try_table

CONFOUNDERS = ("AGE", "FEMALE", "ZIPINC_QRTL")
DIAGNOSIS = re.compile(r"I10_DX\d+", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    record_length: int
    columns: dict[str, tuple[int, int]]  # first and last position, from 1
    n_records: int | None = None


def _known_layout(length: int, female: int, first_diagnosis: int, n_diagnoses: int) -> Layout:
    diagnoses = {f"I10_DX{i + 1}": (first_diagnosis + 7 * i, first_diagnosis + 7 * i + 6) for i in range(n_diagnoses)}
    return Layout(
        length, {"AGE": (1, 3), "FEMALE": (female, female + 1), "ZIPINC_QRTL": (length - 1, length)} | diagnoses
    )


# The years whose positions are known from AHRQ's own files: 2016 and 2022.
KNOWN_LAYOUTS = {497: _known_layout(497, 39, 51, 30), 647: _known_layout(647, 37, 55, 40)}


@dataclass(frozen=True)
class Stays:
    """One batch: `stays` has age, sex and income; `codes` has a row for each `stay` (a row of it) and `code`."""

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
    length, n_records = (re.search(rf"{label}: *(\d+)", text) for label in ("Total Record Length", "Observations"))
    longest = max(last for _, last in columns.values())
    return Layout(
        max(int(length[1]), longest) if length else longest, columns, int(n_records[1]) if n_records else None
    )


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
    for values, low, high in ((age, 0, 124), (female, 0, 1), (income, 1, 4)):
        cells.refuse(values.name, ~values.is_between(low, high), f"not between {low} and {high}", mend)
    slots = [
        pl.select(code=cells.raw(name).cast(pl.String)).with_row_index("stay").filter(pl.col("code") != "")
        for name in cells.table.column_names
        if DIAGNOSIS.fullmatch(name)
    ]
    codes = pl.concat(slots)
    codes = codes.with_columns(map_distinct(codes["code"], icd10.normalise)).drop_nulls()
    sex = female.replace_strict({1.0: "female", 0.0: "male"}, default=None)
    return Stays(pl.DataFrame({"age": age, "sex": sex, "income": income}), codes)


def _fixed_width(path: Path, layout: Layout | None) -> Iterator[Cells]:
    with reading(path), open_bytes(path) as stream:
        pending = stream.read(4096)
        first = re.match(rb"([^\r\n]*)(\r?\n|$)", pending)
        length, ending = (len(first[1]), first[2] or b"\n") if first else (0, b"\n")
        layout = layout or KNOWN_LAYOUTS.get(length)
        if layout is None:
            raise StudyError(
                f"{path}, line 1: no known year has records of {length} characters. "
                'Name its FileSpecifications file in release.toml, as layout = "FILE".'
            )
        width, line = layout.record_length + len(ending), 1
        while pending:
            more = stream.read(BATCH_ROWS * width)
            pending = pending + more if more else pending.rstrip(b"\r\n\x1a") + ending
            if pending == ending:
                break
            n_rows = len(pending) // width
            block = np.frombuffer(pending, np.uint8, n_rows * width).reshape(n_rows, width)
            is_whole = (block[:, -1] == ord("\n")).all() and pending.count(b"\n", 0, n_rows * width) == n_rows
            if not is_whole or (not more and len(pending) % width):
                lengths = [len(record.rstrip(b"\r")) for record in pending.split(b"\n")]
                bad = next((i for i, size in enumerate(lengths) if size != layout.record_length), 0)
                if any(lengths[bad:]) or (more and stream.read(1)):
                    raise StudyError(
                        f"{path}, line {line + bad:,}: a record of {lengths[bad]} characters where the layout has "
                        f"{layout.record_length}. The file is cut off, or the layout is another year's."
                    )
                block, pending = block[:bad], b""
            yield _cells(path, block, layout, line)
            pending, line = pending[n_rows * width :], line + len(block)
            if not pending and more:
                pending = stream.read(width)
    if layout.n_records and line - 1 < layout.n_records:
        raise StudyError(
            f"{path} ends at line {line - 1:,}, but its layout says that it has {layout.n_records:,} records, so it is "
            'cut off. If it is a sample on purpose, remove the "Number of Observations" line from the layout file.'
        )


def _cells(path: Path, block: np.ndarray, layout: Layout, first_line: int) -> Cells:
    columns = {"_line": pa.array(np.arange(first_line, first_line + len(block)))}
    for name, (first, last) in layout.columns.items():
        if name in CONFOUNDERS or DIAGNOSIS.fullmatch(name):
            field = np.ascontiguousarray(block[:, first - 1 : last])
            raw = pa.Array.from_buffers(pa.binary(field.shape[1]), len(field), [None, pa.py_buffer(field)])
            columns[name] = pa.compute.ascii_trim_whitespace(raw.cast(pa.binary()).cast(pa.string()))
    return Cells(path, pa.table(columns), Dialect())
