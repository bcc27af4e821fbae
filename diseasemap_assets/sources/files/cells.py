"""What a table's cells mean: missing markers, ids, numbers, dates, sexes and lists, as people really write them.

A cell that cannot be read is refused with its line and column, never with its value.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NoReturn

import polars as pl
import pyarrow as pa

from diseasemap_assets.plumbing.errors import StudyError

from .spellings import DATE_ORDERS, as_list, day_numbers, numbers_with

MISSING = ["", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null", "Null", "<NA>", "NaT", ".", "\\N"]
MISSING += ["-", "\u2013", "\u2014", *(f".{letter}" for letter in "ABCabc")]
BLANKS = " \t\r\n\x00\xa0\u200b\u202f\u3000\ufeff"
SEX_SPELLINGS = dict.fromkeys(["f", "female", "woman", "women", "w"], "female") | dict.fromkeys(
    ["m", "male", "man", "men"], "male"
)
NO_STATED_SEX = ["u", "x", "o", "unknown", "other", "intersex", "indeterminate", "not stated", "prefer not to answer"]
NO_DATE = r"^(0000-00-00|00/00/0000|0001-01-01|1753-01-01)"  # what databases write for none
YES_NO = dict.fromkeys(["1", "true", "yes", "y", "t"], 1) | dict.fromkeys(["0", "false", "no", "n", "f"], 0)


@dataclass
class Dialect:
    """What is known of one file's spelling: stated in `release.toml`, or shown by the cells read so far."""

    separator: str = ""
    date_order: str | None = None
    decimal: str | None = None
    usual_order: str | None = None  # what the file's format prescribes, for when no date shows the order


@dataclass
class Cells:
    path: Path
    table: pa.Table
    dialect: Dialect
    unit: str = "line"
    keep_markers: bool = False  # "NA" is text, as in a list of names
    slot_names: Mapping[int, str] = field(default_factory=dict)
    stacks: dict[Any, Cells] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.table)

    @cached_property
    def lines(self) -> pl.Series:
        return self.raw("_line")

    def raw(self, column: str) -> pl.Series:
        values = self.table[column]
        if isinstance(values.type, pa.BaseExtensionType):  # which a column is only once pandas has been imported
            values = values.cast(values.type.storage_type)
        return pl.Series("value", values)  # polars would read some columns' own names as patterns

    def is_factor(self, column: str) -> bool:
        """Whether the file itself says that the column is categorical, as Parquet from R or pandas does."""
        return bool(pa.types.is_dictionary(self.table.schema.field(column).type))

    def place(self, column: str) -> str:
        return f"{self.path}, column {next(iter(self.slot_names.values()), column)}"

    def with_text(self, column: str, text: pl.Series) -> Cells:
        return replace(self, table=self.table.drop_columns(column).append_column(column, text.to_arrow()))

    def without_blank_rows(self) -> Cells:
        names = [name for name in self.table.column_names if name != "_line"]
        suspects = self.text(names[0]).is_null().arg_true()
        if suspects.is_empty():
            return self
        few = replace(self, table=self.table.take(suspects.to_arrow()))
        is_blank = pl.select(pl.all_horizontal(few.text(name).is_null() for name in names)).to_series()
        is_kept = pl.repeat(True, len(self), eager=True).scatter(suspects.filter(is_blank), False)
        return replace(self, table=self.table.filter(is_kept.to_arrow()))

    def add_stack(self, key: Any, slot_names: Mapping[int, str], parts: list[pl.DataFrame]) -> None:
        """Keep many sparse columns as one, with `row`, `slot` and `value`. A list's items take the next slots."""
        frames = [pl.DataFrame(schema={"_line": pl.Int64, "slot": pl.Int64, "value": pl.String})]
        for part in parts:
            if (items := as_list(part["value"])) is None:
                frames.append(part.with_columns(value=_as_text(part["value"])))
            else:
                slots = pl.int_ranges("slot", pl.col("slot") + pl.col("value").list.len())
                listed = part.with_columns(value=items).filter(pl.col("value").list.len() > 0)
                listed = listed.with_columns(slot=slots).explode("slot", "value")
                frames.append(listed.with_columns(value=_as_text(listed["value"])))
        frame = pl.concat(frames).filter(~pl.col("value").is_in(MISSING))
        row = self.lines.search_sorted(frame["_line"])
        stack = Cells(self.path, frame.with_columns(row=row).to_arrow(), self.dialect, self.unit, False, slot_names)
        has_row = self.lines.extend_constant(-1, 1).gather(row) == frame["_line"]
        stack.refuse("value", ~has_row, "a value in a row with no person id", "Fill in the id or remove the row")
        self.stacks[key] = stack

    def refuse(self, column: str, is_bad: pl.Series, problem: str, mend: str) -> None:
        if is_bad.any():
            rows = is_bad.fill_null(False).arg_true()
            first = rows[int(self.lines.gather(rows).arg_min() or 0)]
            if self.slot_names:
                column = self.slot_names.get(self.raw("slot")[first], next(iter(self.slot_names.values())))
            self.refuse_from(self.lines[first], len(rows), column, problem, mend)

    def refuse_from(self, first_line: int, n_cells: int, column: str, problem: str, mend: str) -> NoReturn:
        more = f" ({n_cells:,} such {'cells' if n_cells > 1 else 'cell'} in all)"
        raise StudyError(f"{self.path}, {self.unit} {first_line:,}, column {column}: {problem}{more}. {mend}.")

    def text(self, column: str) -> pl.Series:
        values = _as_text(self.raw(column))
        return values.set(values.is_in([""] if self.keep_markers else MISSING).fill_null(False), None)

    def ids(self, column: str) -> pl.Series:
        """Ids stay text, so long ones and leading zeros are kept exactly."""
        ids = replace(self, keep_markers=True).text(column).alias("person_id")
        self.refuse(column, ids.is_null(), "no person id", "Fill it in or remove the row")
        is_rounded = ids.str.contains(r"^-?\d[.,]\d+[eE]\+?\d+$|^-?\d[eE]\+\d+$")
        if self.table.schema.field(column).type in (pa.float32(), pa.float64()):
            is_rounded = self.raw(column).abs() >= (2**53 if self.raw(column).dtype == pl.Float64 else 2**24)
        self.refuse(column, is_rounded, "an id rounded by being saved as a number", "Export the ids as text")
        return without_point_zero(ids)

    def unique_ids(self, column: str) -> pl.Series:
        ids = self.ids(column)
        is_repeat = ~ids.is_first_distinct()
        self.refuse(column, is_repeat, "a duplicate id: the same person twice", "Keep one row a person")
        return ids

    def numbers(self, column: str) -> pl.Series:
        values, is_bad = self.try_numbers(column)
        self.refuse(column, is_bad, "not a number", "Correct it, or leave it empty if it is missing")
        return values

    def try_numbers(self, column: str) -> tuple[pl.Series, pl.Series]:
        """The numbers, and which filled cells are not numbers."""
        raw = self.raw(column)
        if raw.dtype.is_numeric() or raw.dtype == pl.Boolean:
            values = raw.cast(pl.Float64).fill_nan(None)
            return values, values.is_infinite().fill_null(False)
        if raw.dtype == pl.Duration:
            self.refuse(column, raw.is_not_null(), "a duration", "Give it as a number; ages are in years")
        values = _as_string(raw).cast(pl.Float64, strict=False)
        is_plain = values.null_count() == raw.null_count() and values.is_finite().all()
        if is_plain and self.dialect.decimal != ",":
            return values, pl.repeat(False, len(values), eager=True)

        text = self.text(column)
        readings = {mark: numbers_with(text, mark) for mark in ".,"}
        fewest = min(reading.null_count() for reading in readings.values())
        marks = [mark for mark, reading in readings.items() if reading.null_count() == fewest]
        differs = readings["."].ne_missing(readings[","])
        if len(marks) == 2 and differs.any():
            mark = self.dialect.decimal or ("." if not text.str.contains(",").any() else None)
            if mark is None and self.dialect.separator != ";":
                mend = 'Set decimal = "," or "." in release.toml'
                self.refuse(column, differs, "a comma that could mark decimals or thousands", mend)
            marks = [mark or ","]
        elif differs.any():
            self.dialect.decimal = self.dialect.decimal or marks[0]
        values = readings[marks[0]].alias("value")
        return values, values.is_null() & text.is_not_null()

    def decoded(self, column: str, meanings: Mapping[str, Any], expected: str) -> pl.Series:
        """Look each cell up in `meanings`, whose keys are in lower case."""
        text = self.text(column)
        distinct = text.drop_nulls().unique()
        keys = without_point_zero(distinct.str.to_lowercase())
        unknown = distinct.filter(~keys.is_in(list(meanings)))
        self.refuse(column, text.is_in(unknown.implode()), f"not {expected}", "Correct it, or leave it empty")
        known = pl.Series(list(meanings.values()))
        values = pl.Series([meanings[key] for key in keys], dtype=known.dtype)
        return text.replace_strict(distinct, values, default=None, return_dtype=known.dtype)

    def sexes(self, column: str, codes: Mapping[Any, str]) -> pl.Series:
        meanings = SEX_SPELLINGS | dict.fromkeys(NO_STATED_SEX) | {code.lower(): sex for sex, code in codes.items()}
        meanings |= {word: meanings[code] for word, code in (("true", "1"), ("false", "0")) if code in meanings}
        expected = "female or male (F, M); for numbers, set sex_codes = { female = 0, male = 1 } in release.toml"
        return self.decoded(column, meanings, expected)

    def days(self, column: str, is_birth: bool = False) -> pl.Series:
        """Dates as days since 1970. A birth may be given to the month or the year."""
        raw = self.raw(column)
        if raw.dtype in (pl.Date, pl.Datetime):
            return raw.dt.date().cast(pl.Int32)  # in its own time zone
        text = self.text(column)
        if text.str.starts_with("0").any() or text.str.starts_with("1753").any():
            text = text.set(text.str.contains(NO_DATE).fill_null(False), None)
        distinct = text.drop_nulls().unique()
        self.learn_date_order([column])
        order = self.dialect.date_order or self.dialect.usual_order
        readings = [day_numbers(distinct, order, is_birth) for order in DATE_ORDERS]
        days = readings[DATE_ORDERS.index(order or DATE_ORDERS[0])]
        if order is None:
            unsure = distinct.filter((readings[0] != readings[1]).fill_null(False))
            mend = 'Set date_order = "day_first" or "month_first" in release.toml, or write dates as 2010-03-31'
            self.refuse(column, text.is_in(unsure.implode()), "a date that could be day-first or month-first", mend)
        in_order = f" in this file's {order.replace('_', '-')} order" if order else ""
        is_bad = text.is_in(distinct.filter(days.is_null()).implode())
        self.refuse(column, is_bad, f"not a date{in_order}", "Write it as 2010-03-31, with the year in full")
        return text.replace_strict(distinct, days, default=None, return_dtype=pl.Int32)

    def learn_date_order(self, columns: Sequence[str]) -> None:
        """A day over 12 anywhere in these columns shows the order of all of them."""
        if self.dialect.date_order is None:
            distinct = pl.concat([self.text(column).drop_nulls().unique() for column in columns])
            unread = [day_numbers(distinct, order, False).null_count() for order in DATE_ORDERS]
            if unread[0] != unread[1]:
                self.dialect.date_order = DATE_ORDERS[unread.index(min(unread))]


def without_point_zero(text: pl.Series) -> pl.Series:
    """Whole numbers that went through a float, as `12.0`, are the same as `12`."""
    return text.str.replace(r"^(-?\d+)(?:\.0+|,00?)$", "${1}")


def _as_text(values: pl.Series) -> pl.Series:
    if isinstance(values.dtype, pl.List):
        return values.cast(pl.List(pl.String)).list.join("|")
    if values.dtype.is_float():
        return without_point_zero(values.cast(pl.String))
    return _as_string(values).str.strip_chars(BLANKS).str.strip_prefix('"').str.strip_suffix('"')


def _as_string(values: pl.Series) -> pl.Series:
    return values.dt.to_string() if values.dtype == pl.Duration else values.cast(pl.String)
