"""Streams a text file of separated values, and makes sure that no row is lost on the way."""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from diseasemap_assets.plumbing.errors import StudyError

MAX_LINE_BYTES = 8 << 20


def open_bytes(path: Path) -> Any:
    codec = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}.get(path.suffix.lower())
    return pa.input_stream(path.open("rb") if codec else str(path), compression=codec)


def refuse_repeated(path: Path, columns: list[str], wanted: list[str]) -> None:
    if len(set(columns)) < len(columns) and (repeated := [name for name in wanted if columns.count(name) > 1]):
        raise StudyError(f"{path} has more than one column named {repeated[0]}; keep one.")


class _LineCounter(io.RawIOBase):
    """Passes a stream on, and counts its lines."""

    def __init__(self, stream: Any) -> None:
        self._stream, self._n_breaks, self._is_line_open = stream, 0, False

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> Any:
        block = self._stream.read_buffer(size if size >= 0 else None)
        if len(characters := np.frombuffer(block, np.uint8)):
            self._n_breaks += int(
                np.count_nonzero(characters == ord("\n")) or np.count_nonzero(characters == ord("\r"))
            )
            self._is_line_open = int(characters[-1]) not in b"\n\r"
        return block

    @property
    def n_lines(self) -> int:
        return self._n_breaks + self._is_line_open


@dataclass
class DelimitedText:
    path: Path
    columns: list[str]
    header_line: int
    separator: str
    encoding: str
    is_quoted: bool

    def stream(self, wanted: list[str]) -> Iterator[pa.Table]:
        refuse_repeated(self.path, self.columns, wanted)
        problems, n_rows = [], self.header_line

        def judge(row: Any) -> str:
            nonlocal n_rows
            if not row.text.strip(' \t,;|"\x1a'):
                n_rows += 1
                return "skip"
            problems.append(
                f"{self.path}, line {row.number:,}: {row.actual_columns} cells where the header has "
                f"{row.expected_columns}. The file may be cut off, or a cell may need quotes; mend or export it again."
            )
            return "error"

        with open_bytes(self.path) as stream:
            counter = _LineCounter(stream)
            try:
                for batch in self._batches(counter, wanted, judge):
                    n_rows += len(batch)
                    yield pa.Table.from_batches([batch]).rename_columns(wanted)
            except pa.ArrowInvalid as error:
                if not problems and "Empty CSV" not in str(error) and "Could not skip" not in str(error):
                    raise
        if problems:
            raise StudyError(problems[0])
        if counter.n_lines > n_rows:  # some cell spans lines
            self._refuse_swallowed_rows()

    def _batches(self, stream: Any, wanted: list[str], judge: Any) -> Any:
        position = {name: str(i) for i, name in enumerate(self.columns)}
        return pyarrow.csv.open_csv(
            stream,
            pyarrow.csv.ReadOptions(
                use_threads=False,  # or bad rows have no number
                block_size=2 * MAX_LINE_BYTES,
                skip_rows=self.header_line,
                column_names=[str(i) for i in range(len(self.columns))],
                encoding="utf8" if self.encoding in ("ascii", "utf_8") else self.encoding,
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.separator,
                quote_char='"' if self.is_quoted else False,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=judge,
            ),
            pyarrow.csv.ConvertOptions(
                include_columns=[position[name] for name in wanted],
                column_types={position[name]: pa.string() for name in wanted},
                null_values=[""],
                strings_can_be_null=True,
            ),
        )

    def _refuse_swallowed_rows(self) -> None:
        """A stray quotation mark makes one cell of all the rows down to the next, and no count of cells shows it."""
        encoding = "utf_8" if self.encoding == "ascii" else self.encoding
        with io.TextIOWrapper(open_bytes(self.path), encoding, errors="replace") as text:
            for _ in range(self.header_line):
                text.readline()
            rows = csv.reader(
                text, delimiter=self.separator, quoting=csv.QUOTE_MINIMAL if self.is_quoted else csv.QUOTE_NONE
            )
            n_lines_read = 0
            for row in rows:
                if rows.line_num > n_lines_read + 1:
                    for column, cell in zip(self.columns, row):
                        if self._holds_rows(cell):
                            raise StudyError(
                                f"{self.path}, line {self.header_line + n_lines_read + 1:,}: a quotation mark in "
                                f"column {column} is never closed, so {rows.line_num - n_lines_read:,} rows would be "
                                "read as one. Remove it, or export the file again with its text quoted."
                            )
                n_lines_read = rows.line_num

    def _holds_rows(self, cell: str) -> bool:
        """Whether a cell's lines have the separators of rows, as a note with line breaks does not."""
        lines = [line for line in cell.splitlines() if line.strip()]
        separators = [line.count(self.separator) for line in lines]
        per_row = len(self.columns) - 1
        is_cut_rows = sum(separators) == per_row * (len(lines) - 1) and any(map(str.isdigit, "".join(lines[1:])))
        return is_cut_rows or separators[1:].count(per_row) > 1
