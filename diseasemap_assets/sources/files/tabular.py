"""Opens any table that a user may have, finds its header, and streams the wanted columns.

Only this module and `delimited` know file formats. What the cells mean is in `cells`.
"""

import csv
import re
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import charset_normalizer
import fastexcel
import polars as pl
import pyarrow as pa
import pyarrow.parquet

from diseasemap_assets.plumbing.errors import StudyError

from .cells import Cells, Dialect
from .delimited import MAX_LINE_BYTES, DelimitedText, open_bytes, refuse_repeated
from .headers import find_header, header_row, plain

TEXT = ("", ".csv", ".tsv", ".txt", ".tab", ".dat")
COMPRESSED = (".gz", ".bz2", ".zst")
PARQUET = (".parquet", ".pq")
WORKBOOK = (".xlsx", ".xlsm", ".xls", ".ods")
STATISTICS_PACKAGE = (".dta", ".sas7bdat", ".sav")
ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
MAX_TITLE_LINES = 50
MAX_COLUMNS = 100_000
BATCH_ROWS = 250_000


def kind_of(path: Path) -> str:
    return Path(path.stem if path.suffix.lower() in COMPRESSED else path.name).suffix.lower()


def is_table(path: Path) -> bool:
    return kind_of(path) in TEXT + PARQUET + WORKBOOK + STATISTICS_PACKAGE


@contextmanager
def reading(path: Path, place: Callable[[], str] = str) -> Iterator[None]:
    """Turn a library's failure into a message. Theirs quote the offending row, so they are not passed on."""
    try:
        yield
        return
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        cause = "it is missing" if isinstance(error, FileNotFoundError) else "permission is denied"
    except (OSError, ValueError, csv.Error, pa.ArrowException, zipfile.BadZipFile, fastexcel.FastExcelError) as error:
        if isinstance(error, UnicodeError) or "UTF8" in str(error):
            cause = "it mixes text encodings. Save it as UTF-8"
        elif "straddl" in str(error):
            cause = f"a line is over {MAX_LINE_BYTES >> 20} MB, or a quotation mark is never closed"
        else:
            cause = "it is cut off, damaged, or not the kind of file that its name says. Copy or export it again"
    raise StudyError(f"{path}{place()} cannot be read: {cause}.")


@dataclass
class Table:
    path: Path
    columns: list[str]
    header_line: int  # 0 where rows are not lines of text
    _stream: Callable[[list[str]], Iterator[pa.Table]] = field(repr=False)
    dialect: Dialect = field(default_factory=Dialect)
    used: set[str] = field(default_factory=set)  # the columns read so far

    @property
    def unit(self) -> str:
        return "line" if self.header_line else "row"

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for column in self.columns:
            names.setdefault(plain(column).replace("_", ""), []).append(column)
        return names

    def find(self, *names: str) -> str | None:
        """The column that has the first of these names, however it is spelled."""
        for name in names:
            matches = self._by_name.get(plain(name).replace("_", ""), [])
            matches = [name] if matches.count(name) == 1 else matches
            if len(matches) > 1:
                raise StudyError(f"{self.path} has {len(matches)} columns named {name}; keep one.")
            if matches:
                return matches[0]
        return None

    def set_aside(self, column: str) -> None:
        """Keep `find` from giving a column whose name misleads."""
        self._by_name.pop(plain(column).replace("_", ""), None)

    def require(self, *names: str) -> str:
        if (column := self.find(*names)) is None:
            raise StudyError(f"{self.path} has no column named {' or '.join(names)}; add it to the header.")
        return column

    def batches(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        """The columns, and each row's line in the file as `_line`."""
        next_line = self.header_line + 1
        self.used.update(columns)
        with reading(self.path, lambda: f" (after line {next_line - 1:,})"):
            for batch in self._stream(list(dict.fromkeys(columns))):
                yield batch.append_column("_line", pa.arange(next_line, next_line + len(batch)))
                next_line += len(batch)

    def read(
        self,
        columns: Sequence[str],
        stacks: Mapping[Any, Mapping[int, str]] | None = None,
        where: Callable[[Cells], pl.Series] | None = None,
        keep_markers: bool = False,
    ) -> Cells:
        """Read `columns` whole and each of `stacks` (slot -> column) as its filled cells alone.

        Rows in which all of `columns` are blank are left out, and so are those that `where` rejects.
        """
        stacks = stacks or {}
        columns = list(dict.fromkeys(columns))
        wide: list[pa.Table] = []
        stacked: dict[Any, list[pl.DataFrame]] = {key: [] for key in stacks}
        for batch in self.batches([*columns, *(name for stack in stacks.values() for name in stack.values())]):
            for key, stack in stacks.items():
                stacked[key] += _filled_cells(batch, stack)
            batch = batch.select([*columns, "_line"])
            wide.append(batch.filter(where(self.cells(batch)).fill_null(False).to_arrow()) if where else batch)
        if not wide:
            wide = [pa.schema([*((name, pa.string()) for name in columns), ("_line", pa.int64())]).empty_table()]
        cells = self.cells(pa.concat_tables(wide), keep_markers).without_blank_rows()
        for key, parts in stacked.items():
            cells.add_stack(key, stacks[key], parts)
        return cells

    def cells(self, batch: pa.Table, keep_markers: bool = False) -> Cells:
        return Cells(self.path, batch, self.dialect, self.unit, keep_markers)


def _filled_cells(batch: pa.Table, stack: Mapping[int, str]) -> list[pl.DataFrame]:
    by_type: dict[Any, list[pa.Table]] = {}
    for slot, name in stack.items():
        if (values := batch[name]).null_count < len(values):
            lines = batch["_line"].filter(values.is_valid())
            part = pa.table({"_line": lines, "slot": pa.repeat(slot, len(lines)), "value": values.drop_null()})
            by_type.setdefault(values.type, []).append(part)
    return [pl.DataFrame(pa.concat_tables(parts).combine_chunks()) for parts in by_type.values()]


def open_table(path: Path, is_key: Callable[[str], bool], expected: str, is_quoted: bool = True) -> Table:
    """The table whose header is the first row with a key column. `is_key` gets `plain` names."""
    if (table := try_table(path, is_key, is_quoted)) is None:
        has_lines = kind_of(path) not in PARQUET + STATISTICS_PACKAGE
        where = f" in its first {MAX_TITLE_LINES} lines" if has_lines else ""
        raise StudyError(f"{path} has no header with {expected}{where}; add one.")
    return table


def try_table(path: Path, is_key: Callable[[str], bool], is_quoted: bool = True) -> Table | None:
    kind = kind_of(path)
    with reading(path):
        if kind in WORKBOOK:
            table = _workbook(path, is_key)
        elif kind in PARQUET:
            table = _parquet(path)
        elif kind in STATISTICS_PACKAGE:
            table = _statistics_file(path)
        else:
            table = _text(path, is_key, is_quoted)
    if table is None or not any(is_key(plain(name)) for name in table.columns):
        return None
    if len(table.columns) > MAX_COLUMNS:
        raise StudyError(f"{path} has over {MAX_COLUMNS:,} columns, which is the limit; export fewer fields.")
    return table


def read_lines(path: Path) -> list[str]:
    """A small file's lines, or the rows of a workbook's sheets joined by tabs."""
    with reading(path):
        if kind_of(path) in WORKBOOK:
            return ["\t".join(cell or "" for cell in row) for sheet in _sheets(path) for row in sheet.iter_rows()]
        with open_bytes(path) as stream:
            content = stream.read()
        return str(content.decode(_encoding(content)).removeprefix("\ufeff")).splitlines()


def _encoding(content: bytes) -> str:
    best = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=1.0).best()
    if best is None:
        raise UnicodeError
    return best.encoding


def _text(path: Path, is_key: Callable[[str], bool], is_quoted: bool) -> Table | None:
    head = _first_bytes(path)
    encoding = _encoding(head)
    text = head.decode(encoding, errors="replace").removeprefix("\ufeff")
    lines = re.split(r"\r\n|\r|\n", text, maxsplit=MAX_TITLE_LINES)[:MAX_TITLE_LINES]
    if (header := find_header(lines, is_key)) is None:
        return None
    is_quoted = is_quoted or header.separator != "\t"
    file = DelimitedText(path, header.columns, header.line, header.separator, encoding, is_quoted)
    return Table(path, header.columns, header.line, file.stream, Dialect(separator=header.separator))


def _first_bytes(path: Path) -> bytes:
    """Whole lines, up to the limit on the length of one."""
    with open_bytes(path) as stream:
        head: bytes = stream.read(MAX_LINE_BYTES)
    if len(head) < MAX_LINE_BYTES:
        return head
    last_break = max(head.rfind(b"\n"), head.rfind(b"\r"))
    if last_break < 0:
        raise StudyError(f"{path} has a line of over {MAX_LINE_BYTES >> 20} MB, which is the limit.")
    return head[: last_break // 2 * 2]  # UTF-16 takes its bytes in pairs


def _parquet(path: Path) -> Table:
    def stream(wanted: list[str]) -> Iterator[pa.Table]:
        with pyarrow.parquet.ParquetFile(path) as file:
            for batch in file.iter_batches(max(1000, min(BATCH_ROWS, 20_000_000 // len(wanted))), columns=wanted):
                yield pa.Table.from_batches([batch]).select(wanted)

    return Table(path, pyarrow.parquet.read_schema(path).names, 0, stream)


def _sheets(path: Path) -> Iterator[pl.DataFrame]:
    workbook = fastexcel.read_excel(path)
    for name in workbook.sheet_names:
        as_text = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
        as_numbers = workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="float").to_polars()
        yield pl.DataFrame(list(map(_with_every_digit, as_text, as_numbers)))


def _with_every_digit(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """As text, a workbook's number is cut to nine decimals."""
    is_cut = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return text.zip_with(~is_cut, numbers.cast(pl.String))


def _workbook(path: Path, is_key: Callable[[str], bool]) -> Table | None:
    found = []
    for sheet in _sheets(path):
        rows = [[cell or "" for cell in row] for row in sheet.head(MAX_TITLE_LINES).iter_rows()]
        if (index := header_row(rows, is_key)) is not None:
            found.append((sheet, index, [name.strip() for name in rows[index]]))
    if len(found) > 1:
        raise StudyError(f"{path} has {len(found)} sheets that could be the table; save each as a file of its own.")
    if not found:
        return None
    sheet, index, columns = found[0]

    def stream(wanted: list[str]) -> Iterator[pa.Table]:
        refuse_repeated(path, columns, wanted)
        rows = sheet.slice(index + 1).to_arrow()
        yield rows.select([columns.index(name) for name in wanted]).rename_columns(wanted)

    return Table(path, columns, index + 1, stream)


def _statistics_file(path: Path) -> Table:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{kind_of(path)[1:]}")

    def attempt(**options: Any) -> Any:
        try:
            return read(str(path), output_format="polars", **options)
        except pyreadstat.ReadstatError, pyreadstat.PyreadstatError:
            raise ValueError from None

    about = attempt(metadataonly=True)[1]

    def stream(wanted: list[str]) -> Iterator[pa.Table]:
        for offset in range(0, about.number_rows, 2 * BATCH_ROWS):
            yield attempt(usecols=wanted, row_offset=offset, row_limit=2 * BATCH_ROWS)[0].to_arrow().select(wanted)

    return Table(path, list(about.column_names), 0, stream)
