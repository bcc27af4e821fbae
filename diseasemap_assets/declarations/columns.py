"""The kinds of column. Each says how its values may leave the atlas."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import Any

import pandera.polars as pa
import polars as pl

_FINITE = pa.Check(lambda data: data.lazyframe.select(pl.col(data.key).is_finite()), name="finite")


class Leaves(Enum):
    NEVER = auto()
    AS_IT_IS = auto()  # statistics, diseasemap's own words, and names from the settings
    AS_A_COUNT = auto()  # hidden if small, and else rounded
    AS_A_DISEASE = auto()  # masked if it is a label from the data that few people have
    AS_A_LEVEL = auto()  # masked if few people have it
    AS_A_TERM = auto()  # its row stays behind if few people have its level
    AS_WORDS = auto()  # with the levels of any such terms masked
    AS_A_FILE_NAME = auto()  # only if it is a standard one
    AS_A_FINDING = auto()  # the same, where it starts with a file's name
    AS_SETTINGS = auto()  # without the paths in them


def leaves(column: pa.Column) -> Leaves:
    return Leaves((column.metadata or {}).get("leaves", Leaves.NEVER))


def _column(dtype: Any, description: str, null: bool, how: Leaves, *checks: pa.Check) -> pa.Column:
    return pa.Column(dtype, list(checks), null, description=description, metadata={"leaves": how})


def text(description: str, how: Leaves = Leaves.NEVER, null: bool = False) -> pa.Column:
    """Text may come from the data, so it stays in the atlas unless `how` lets it out."""
    return _column(pl.String, description, null, how)


def own_text(description: str, null: bool = False) -> pa.Column:
    """Text that diseasemap or the study's settings wrote, or a variable's name."""
    return text(description, Leaves.AS_IT_IS, null)


def words(description: str, null: bool = False) -> pa.Column:
    """A sentence that may name model terms."""
    return text(description, Leaves.AS_WORDS, null)


def disease(description: str, null: bool = False) -> pa.Column:
    return text(description, Leaves.AS_A_DISEASE, null)


def term(description: str) -> pa.Column:
    return text(description, Leaves.AS_A_TERM)


def one_of(description: str, options: Sequence[str], null: bool = False) -> pa.Column:
    listing = f"{description} One of: {', '.join(options)}."
    return _column(pl.String, listing, null, Leaves.AS_IT_IS, pa.Check.isin(options))


def number(description: str, low: float | None = None, high: float | None = None, null: bool = False) -> pa.Column:
    """A statistic. It leaves if the table's `rests_on` finds enough people behind it."""
    limits = [pa.Check.ge(low)] if low is not None else []
    limits += [pa.Check.le(high)] if high is not None else []
    return _column(pl.Float64, description, null, Leaves.AS_IT_IS, _FINITE, *limits)


def share(description: str, null: bool = False) -> pa.Column:
    return number(description, 0, 1 + 1e-9, null)


def whole(description: str, null: bool = False, dtype: Any = pl.Int64, how: Leaves = Leaves.AS_IT_IS) -> pa.Column:
    """A whole number that does not count people."""
    return _column(dtype, description, null, how)


def people(description: str, null: bool = False) -> pa.Column:
    """A count of people or their records."""
    return _column(pl.Int64, description, null, Leaves.AS_A_COUNT, pa.Check.ge(0))


def flag(description: str, null: bool = False) -> pa.Column:
    return _column(pl.Boolean, description, null, Leaves.AS_IT_IS)


def sex(description: str = "The sex of the fit.", null: bool = False) -> pa.Column:
    return one_of(description, ("female", "male"), null)


DISEASE = disease("The disease's name in its list.")
ATLAS = one_of("Which atlas.", ("risk_factors", "biomarkers"))
