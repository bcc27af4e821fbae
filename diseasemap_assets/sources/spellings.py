"""The spellings of dates, numbers and lists in text. Each function gives null for what it cannot read."""

import unicodedata

import polars as pl

DATE_ORDERS = ("day_first", "month_first")
MONTHS = "january february march april may june july august september october november december".split()
TIME_OF_DAY = r"(?i)[T ,:]+\d{1,2}:\d{2}(:\d{2}([.,]\d+)?)?\s*([ap]m)?\s*(z|utc|[+-]\d{2}(:?\d{2})?)?$"


def day_numbers(text: pl.Series, order: str, is_birth: bool = False) -> pl.Series:
    """Days since 1970. `order` decides dates such as 03/04/2010. Two-digit years are not read."""
    day_and_month = (
        r"(?<d>\d{1,2})[-/. ]+(?<m>\d{1,2})" if order == "day_first" else r"(?<m>\d{1,2})[-/. ]+(?<d>\d{1,2})"
    )
    patterns = [
        r"(?<y>\d{4})[-/. ](?<m>\d{1,2}|[a-z]+)[-/. ](?<d>\d{1,2})",
        r"(?<y>\d{4})(?<m>\d{2})(?<d>\d{2})",
        day_and_month + r"[-/. ]+(?<y>\d{4})",
        r"(?:[a-z]+,? )?(?<d>\d{1,2})(?:st|nd|rd|th)?[-/. ]*(?<m>[a-z]+)[-/., ]*(?<y>\d{4})",
        r"(?:[a-z]+,? )?(?<m>[a-z]+)[-/. ]+(?<d>\d{1,2})(?:st|nd|rd|th)?[-/., ]+(?<y>\d{4})",
    ]
    cleaned = text.str.replace(TIME_OF_DAY, "").str.to_lowercase()
    if is_birth:
        cleaned = cleaned.str.replace(r"^(\d{4})$", "${1}-07-01").str.replace(r"^(\d{4}[-/]\d{1,2})$", "${1}-15")
    names = {name[:length]: str(number) for number, name in enumerate(MONTHS, 1) for length in (3, 4, 9)}
    readings = []
    for pattern in patterns:
        part = pl.lit(cleaned).str.extract_groups(f"^{pattern}$").struct.field
        readings.append(pl.concat_str(part("y"), part("m").replace(names), part("d"), separator="-"))
    date = pl.coalesce(readings).str.to_date("%Y-%m-%d", strict=False)
    return pl.select(pl.when(date.dt.year() >= 1800).then(date.cast(pl.Int32))).to_series()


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
    return pl.select(
        pl.when(~cell.str.starts_with("["))
        .then(cell.str.split("|"))
        .when(cell.str.contains("[\"']"))
        .then(unquoted)
        .otherwise(cell.str.strip_chars("[] ").str.replace_all(r"\s*,\s*|\s+", "|").str.split("|"))
    ).to_series()


def one_spelling(text: pl.Series, preferred: tuple[str, ...] = ()) -> pl.Series:
    """Names that differ only as typing makes them differ are one name: spelled as preferred, or else as most often."""
    counts = text.alias("name").drop_nulls().value_counts().sort("count", "name", descending=True)
    spelling = {bare_name(name): name for name in reversed(preferred)}
    names = counts["name"].to_list()
    tidy = [spelling.setdefault(bare_name(name), " ".join(name.split())) for name in names]
    return text.replace(names, tidy) if names else text


def bare_name(name: str) -> str:
    """Without its case, its spacing, its Unicode form and any last full stop."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")
