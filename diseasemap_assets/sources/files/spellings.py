"""The spellings of dates, numbers and lists in text. Each function gives null for what it cannot read."""

import unicodedata

import polars as pl

DATE_ORDERS = ("day_first", "month_first")
DATE_FORMS = ("%Y %m %d", "%Y %B %d", "%d %B %Y", "%d%B%Y", "%B %d %Y")  # once any marks are spaces
FORM_OF_ORDER = {"day_first": "%d %m %Y", "month_first": "%m %d %Y"}
NO_PART_OF_A_DATE = r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<digit>\d)(st|nd|rd|th)\b|[-/.,]"
TIME_OF_DAY = r"(?i)[T ,:]+\d{1,2}:\d{2}(:\d{2}([.,]\d+)?)?\s*([ap]m)?\s*(z|utc|[+-]\d{2}(:?\d{2})?)?$"


def day_numbers(text: pl.Series, order: str, is_birth: bool = False) -> pl.Series:
    """Days since 1970. `order` decides dates such as 03/04/2010. Two-digit years are not read."""
    words = text.str.replace(TIME_OF_DAY, "").str.to_lowercase()
    words = words.str.replace_all(NO_PART_OF_A_DATE, "${digit} ").str.replace(r"\bsept\b", "sep").str.strip_chars()
    words = words.str.replace_all(" +", " ").str.replace(r"^(\d{4})(\d\d)(\d\d)$", "$1 $2 $3")
    if is_birth:
        words = words.str.replace(r"^(\d{4})$", "$1 07 01").str.replace(r"^(\d{4} \d\d?)$", "$1 15")
    readings = [pl.lit(words).str.to_date(form, strict=False) for form in (*DATE_FORMS, FORM_OF_ORDER[order])]
    has_whole_year = pl.lit(words).str.contains(r"^\d{4} \w+ \d|(^\d\d?[a-z]+|\w \w+ )\d{4}$")
    day = pl.coalesce(pl.when(reading.dt.year() >= 1800).then(reading) for reading in readings)
    return pl.select(pl.when(has_whole_year).then(day.cast(pl.Int32))).to_series()


def numbers_with(text: pl.Series, decimal_mark: str) -> pl.Series:
    """Finite numbers, with the other mark (or a space, or an apostrophe) between groups of three digits."""
    point, group = (r"\.", r"[,\s'\u2019]") if decimal_mark == "." else (",", r"[.\s'\u2019]")
    shape = rf"^[+-]?(([1-9]\d{{0,2}}({group}\d{{3}})+|\d+)({point}\d*)?|{point}\d+)([eE][+-]?\d+)?$"
    cell = pl.lit(text).str.replace("\u2212", "-", literal=True)
    value = cell.str.replace_all(group, "").str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return pl.select(pl.when(cell.str.contains(shape) & value.is_finite()).then(value)).to_series()


def as_list(values: pl.Series) -> pl.Series | None:
    """Cells as lists in their own order: `a|b`, `["a","b"]`, `['a', 'b']` or `[a, b]`. None if none is a list."""
    if isinstance(values.dtype, pl.List):
        return values
    if values.dtype != pl.String:
        return None
    if not values.str.starts_with("[").any():
        return values.str.split("|") if values.str.contains("|", literal=True).any() else None
    cell = pl.lit(values)
    quoted = cell.str.extract_all(r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|\bnull\b|\bNone\b)""")
    unquoted = quoted.list.eval(pl.element().str.replace(r"^(null|None)$", "").str.strip_chars("\"'"))
    bare = cell.str.strip_chars("[] ").str.replace_all(r"\s*,\s*|\s+", "|").str.split("|")
    in_brackets = pl.when(cell.str.contains("[\"']")).then(unquoted).otherwise(bare)
    items = pl.when(cell.str.starts_with("[")).then(in_brackets).otherwise(cell.str.split("|"))
    return pl.select(items).to_series()


def one_spelling(text: pl.Series, preferred: tuple[str, ...] = (), n_uses: pl.Series | int = 1) -> pl.Series:
    """Names that differ only as typing makes them differ are one name: spelled as preferred, or else as most often."""
    uses = text.to_frame("name").with_columns(count=n_uses).drop_nulls()
    counts = uses.group_by("name").sum().sort("count", "name", descending=True)
    spelling = {bare_name(name): name for name in reversed(preferred)}
    names = counts["name"].to_list()
    tidy = [spelling.setdefault(bare_name(name), " ".join(name.split())) for name in names]
    return text.replace(names, tidy) if names else text


def bare_name(name: str) -> str:
    """Without its case, its spacing, its Unicode form and any last full stop."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")
