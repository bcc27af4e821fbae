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

from ..errors import StudyError
from .cells import Cells, Dialect
from .delimited import MAX_LINE_BYTES, DelimitedText, open_bytes, refuse_repeated

TEXT = ("", ".csv", ".tsv", ".txt", ".tab", ".dat")
COMPRESSED = (".gz", ".bz2", ".zst")
PARQUET = (".parquet", ".pq")
WORKBOOK = (".xlsx", ".xlsm", ".xls", ".ods")
STATISTICS_PACKAGE = (".dta", ".sas7bdat", ".sav")
MAX_TITLE_LINES = 50
MAX_COLUMNS = 100_000
BATCH_ROWS = 250_000


def plain(name: str) -> str:
    """A column name without regard to case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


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
                yield batch.append_column("_line", pa.array(range(next_line, next_line + len(batch)), pa.int64()))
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
        return Cells(self.path, batch, self.dialect, "line" if self.header_line else "row", keep_markers)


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
        raise StudyError(f"{path} has no header with {expected} in its first {MAX_TITLE_LINES} lines; add one.")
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
    best = charset_normalizer.from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    return best.encoding if best else "latin_1"


def _header_row(rows: Sequence[Sequence[str]], is_key: Callable[[str], bool]) -> int | None:
    # A title can be a key word too ("Disease"), but it stands alone in its row.
    found = [i for i, row in enumerate(rows) if any(is_key(plain(cell)) for cell in row)]
    return min(found, key=lambda i: sum(bool(cell.strip()) for cell in rows[i]) < 2, default=None)


def _text(path: Path, is_key: Callable[[str], bool], is_quoted: bool) -> Table | None:
    with open_bytes(path) as stream:
        head = stream.read(MAX_LINE_BYTES)
    if len(head) == MAX_LINE_BYTES:
        if b"\n" not in head and b"\r" not in head:
            raise StudyError(f"{path} has a line of over {MAX_LINE_BYTES >> 20} MB, which is the limit.")
        head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) // 2 * 2]
    encoding = _encoding(head)
    text = head.decode(encoding, errors="replace").removeprefix("\ufeff")
    lines = re.split(r"\r\n|\r|\n", text, maxsplit=MAX_TITLE_LINES)[:MAX_TITLE_LINES]
    csv.field_size_limit(MAX_LINE_BYTES)

    headers = []
    for separator in ",\t;| ":
        # Only a line that could be the header is split: a data line of a wide extract is long.
        rows: list[list[str]] = []
        for line in lines:
            rows.append(next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
            if _header_row(rows[-1:], is_key) is not None and sum(bool(cell.strip()) for cell in rows[-1]) > 1:
                break
        if (index := _header_row(rows, is_key)) is not None:
            headers.append((sum(bool(cell.strip()) for cell in rows[index]), index, separator, rows[index]))
        if headers and max(headers)[0] > (20 if separator in ",\t;" else 0):
            break
    if not headers:
        return None
    _, index, separator, header = max(headers, key=lambda candidate: candidate[0])
    columns = [name.strip() for name in header]
    text_file = DelimitedText(path, columns, index + 1, separator, encoding, is_quoted or separator != "\t")
    return Table(path, columns, index + 1, text_file.stream, Dialect(separator=separator))


def _parquet(path: Path) -> Table:
    def stream(wanted: list[str]) -> Iterator[pa.Table]:
        with pyarrow.parquet.ParquetFile(path) as file:
            for batch in file.iter_batches(max(1000, min(BATCH_ROWS, 20_000_000 // len(wanted))), columns=wanted):
                yield pa.Table.from_batches([batch]).select(wanted)

    return Table(path, pyarrow.parquet.read_schema(path).names, 0, stream)


def _sheets(path: Path) -> Iterator[pl.DataFrame]:
    workbook = fastexcel.read_excel(path)
    for name in workbook.sheet_names:
        text, numbers = (
            workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars()
            for kind in ("string", "float")
        )
        # As text, a number is cut to nine decimals.
        is_cut = [
            (words.cast(pl.Float64, strict=False) != exact).fill_null(False) for words, exact in zip(text, numbers)
        ]
        yield pl.DataFrame(
            [words.zip_with(~cut, exact.cast(pl.String)) for words, exact, cut in zip(text, numbers, is_cut)]
        )


def _workbook(path: Path, is_key: Callable[[str], bool]) -> Table | None:
    found = []
    for sheet in _sheets(path):
        rows = [[cell or "" for cell in row] for row in sheet.head(MAX_TITLE_LINES).iter_rows()]
        if (index := _header_row(rows, is_key)) is not None:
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
