"""Which row of a table is its header: the first with a key column, such as the person's id."""

import csv
import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from .delimited import MAX_LINE_BYTES

SEPARATORS = "\t;,| "  # by precedence, as a column's title can hold the later ones
LONGEST_SNIFFED = 2000


class Header(NamedTuple):
    line: int  # from 1
    separator: str
    columns: list[str]


def plain(name: str) -> str:
    """A column name without regard to case, spaces or punctuation."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def header_row(rows: Sequence[Sequence[str]], is_key: Callable[[str], bool]) -> int | None:
    """A title can be a key word too ("Disease"), but it stands alone in its row."""
    with_key = [index for index, row in enumerate(rows) if _has_key(row, is_key)]
    return min(with_key, key=lambda index: _n_filled(rows[index]) < 2, default=None)


def find_header(lines: Iterable[str], is_key: Callable[[str], bool]) -> Header | None:
    """The same rule for lines of text. A title is words with spaces between them, so any other separator wins."""
    csv.field_size_limit(MAX_LINE_BYTES)
    doubtful = []
    for number, line in enumerate(lines, 1):
        separator = _separator_of(line)
        if separator == " " and is_key(plain(line)):  # one column, as "Person ID"
            separator = ","
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        if _has_key(cells, is_key):
            header = Header(number, separator, [cell.strip() for cell in cells])
            if separator != " " and _n_filled(cells) > 1:
                return header
            doubtful.append(header)
    return max(doubtful, key=lambda header: _n_filled(header.columns), default=None)


def _separator_of(line: str) -> str:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    # Quoted text may hold any separator, and a line with none is a table of one column.
    outside_quotes = re.sub(r"""\"[^"]*("|$)|'""", "x", line[:LONGEST_SNIFFED])
    return sniffer.sniff(outside_quotes, SEPARATORS).delimiter if set(outside_quotes) & set(SEPARATORS) else ","


def _has_key(cells: Sequence[str], is_key: Callable[[str], bool]) -> bool:
    return any(is_key(plain(cell)) for cell in cells)


def _n_filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
