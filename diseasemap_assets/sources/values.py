"""Reads a column as a variable: numbers, yes or no, or levels, by the study's `[variables.NAME]` settings."""

from dataclasses import dataclass

import polars as pl

from diseasemap_assets.stats.strays import looks_like_a_code
from diseasemap_assets.study.settings import VariableSettings
from diseasemap_assets.study.toml_files import toml_key, toml_value

from .files.cells import YES_NO, Cells, without_point_zero
from .findings import Findings

NON_ANSWERS = (
    "prefer not to answer|prefer not to say|do not know|don't know|don\u2019t know|dont know|unknown|not known|"
    "refused|declined|missing|not stated|not recorded|not answered|no answer|not measured|not done|"
    "declined to answer|dk|unk|?"
).split("|")
CENSORED_READING = r"^[<>\u2264\u2265]=?\s*\d*[.,]?\d+$"
MOST_NUMERIC_LEVELS = 12
FEWEST_TO_QUOTE = 21  # a reading that this many rows share is an assay's limit, and no one's own value


def is_yes_no(values: pl.Series) -> bool:
    return values.dtype.is_numeric() and bool(values.drop_nulls().is_in([0.0, 1.0]).all())


def settings_line(name: str, line: str) -> str:
    """Words for a message, with settings that can be pasted."""
    return f"{line} under [variables.{toml_key(name)}] in study.toml"


@dataclass(frozen=True)
class Variable:
    """One variable's reader. It counts every value that a rule changes."""

    name: str
    rules: VariableSettings
    findings: Findings

    def any_kind(self, cells: Cells, column: str) -> pl.Series:
        """Numbers, yes/no as 1/0, or else levels."""
        is_factor = cells.is_factor(column)
        cells = self.prepared(cells, column)
        values, is_bad = cells.try_numbers(column)
        if not is_bad.any():
            values = self.possible(values)
            are_levels = is_factor and not is_yes_no(values)
            return without_point_zero(values.cast(pl.String)) if are_levels else values
        text = cells.text(column)
        words = set(text.drop_nulls().unique().str.to_lowercase())
        if words <= set(YES_NO) and words != {"f"}:
            return cells.decoded(column, YES_NO, "yes or no").cast(pl.Float64)
        # A few whole numbers among words are levels ("0", "1", "2+"). Otherwise it is a measurement with a typo.
        has_many_numbers = values.n_unique() > MOST_NUMERIC_LEVELS or is_bad.sum() < 0.01 * values.count()
        if has_many_numbers or (values != values.round()).any():
            self._refuse_words(cells, column, is_bad)
        self._refuse_codes_among_words(cells, column, values, text.filter(is_bad).n_unique())
        return text

    def _refuse_codes_among_words(self, cells: Cells, column: str, numbers: pl.Series, n_words: int) -> None:
        codes = numbers.drop_nulls().unique().sort().to_numpy()
        if n_words > 1 and self.rules.extremes != "real" and ((codes < 0) | looks_like_a_code(codes)).all():
            stated = [
                *(self.rules.missing or ()),
                *(int(code) if code.is_integer() else code for code in codes.tolist()),
            ]
            mend = f"To leave them out, write {settings_line(self.name, f'missing = {toml_value(stated)}')}"
            or_real = 'If they are levels, write extremes = "real" there instead'
            cells.refuse(column, numbers.is_not_null(), 'what looks like a code for "missing"', f"{mend}. {or_real}")

    def numbers(self, cells: Cells, column: str) -> pl.Series:
        cells = self.prepared(cells, column)
        values, is_bad = cells.try_numbers(column)
        self._refuse_words(cells, column, is_bad)
        return self.possible(values)

    def prepared(self, cells: Cells, column: str) -> Cells:
        """The cells without those that mean missing, and with a number for each reading that the settings name."""
        self.findings.places.setdefault(self.name, cells.place(column))
        values, is_word = cells.try_numbers(column)
        if not is_word.any() and not self.rules.readings:
            return cells
        text = cells.text(column)
        spelling = _spelling(text)
        stated = self.rules.missing
        words = [] if stated == [] else [*NON_ANSWERS, *(code for code in stated or () if isinstance(code, str))]
        is_missing = spelling.is_in(_spelling(pl.Series(words, dtype=pl.String)).to_list()) | self._is_code(values)
        is_missing = is_missing.fill_null(False)
        self.findings.count(f"Values of {self.name} that mean missing", is_missing.sum(), "variables")
        text = text.set(is_missing, None)
        for reading, number in self.rules.readings.items():
            is_reading = (spelling == _spelling(pl.Series([reading])).item()).fill_null(False)
            self.findings.count(f"Readings of {self.name} given the number set for them", is_reading.sum(), "variables")
            text = text.set(is_reading, repr(number).replace(".", cells.dialect.decimal or "."))
        return cells.with_text(column, text)

    def possible(self, values: pl.Series) -> pl.Series:
        return self.in_range(self.without_codes(values))

    def without_codes(self, values: pl.Series) -> pl.Series:
        if not self.rules.missing:
            return values
        is_code = self._is_code(values)
        self.findings.count(f"Values of {self.name} that mean missing", is_code.sum(), "variables")
        return values.set(is_code, None)

    def in_range(self, values: pl.Series) -> pl.Series:
        if self.rules.range is None:
            return values
        is_outside = ~values.is_between(*self.rules.range).fill_null(True)
        self.findings.count(f"Values of {self.name} outside its range, taken as missing", is_outside.sum(), "variables")
        return values.set(is_outside, None)

    def _is_code(self, values: pl.Series) -> pl.Series:
        codes = pl.Series([str(code) for code in self.rules.missing or ()], dtype=pl.String)
        numbers = codes.cast(pl.Float64, strict=False).drop_nulls()
        # In single precision, as a Stata or Parquet file may hold 99.9.
        return values.cast(pl.Float32).is_in(numbers.cast(pl.Float32).implode()).fill_null(False)

    def _refuse_words(self, cells: Cells, column: str, is_word: pl.Series) -> None:
        if not is_word.any():
            return
        text = cells.text(column)
        is_reading = is_word & text.str.contains(CENSORED_READING)
        counts = text.filter(is_reading).value_counts(sort=True).head(5)
        common = [reading for reading, n in counts.iter_rows() if n >= FEWEST_TO_QUOTE]
        readings = "readings = " + toml_value(dict.fromkeys(common, "NUMBER") if common else {"<0.3": 0.15})
        mend = "Give each its number, as in " + settings_line(self.name, readings.replace('"NUMBER"', "NUMBER"))
        cells.refuse(column, is_reading, "a reading beyond a limit of detection", mend)
        mend = "Correct it, or if it means missing, name it as in " + settings_line(self.name, 'missing = ["lost"]')
        is_all_words = is_word.sum() == text.count()
        cells.refuse(column, is_word, "not a number", "Remove the column, or code it" if is_all_words else mend)


def _spelling(text: pl.Series) -> pl.Series:
    return text.str.to_lowercase().str.replace_all(r"[\s_]+", "")
