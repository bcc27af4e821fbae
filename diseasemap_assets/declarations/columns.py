"""The kinds of column. Each says how its values may leave the atlas."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

import polars as pl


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


@dataclass(frozen=True)
class Column:
    dtype: Any
    description: str
    is_nullable: bool
    leaves: Leaves
    low: float | None = None
    high: float | None = None
    options: Sequence[str] = ()


def text(description: str, how: Leaves = Leaves.NEVER, null: bool = False) -> Column:
    """Text may come from the data, so it stays in the atlas unless `how` lets it out."""
    return Column(pl.String, description, null, how)


def own_text(description: str, null: bool = False) -> Column:
    """Text that diseasemap or the study's settings wrote, or a variable's name."""
    return text(description, Leaves.AS_IT_IS, null)


def words(description: str, null: bool = False) -> Column:
    """A sentence that may name model terms."""
    return text(description, Leaves.AS_WORDS, null)


def disease(description: str, null: bool = False) -> Column:
    return text(description, Leaves.AS_A_DISEASE, null)


def term(description: str) -> Column:
    return text(description, Leaves.AS_A_TERM)


def one_of(description: str, options: Sequence[str], null: bool = False) -> Column:
    return Column(pl.String, f"{description} One of: {', '.join(options)}.", null, Leaves.AS_IT_IS, options=options)


def number(description: str, low: float | None = None, high: float | None = None, null: bool = False) -> Column:
    """A statistic. It leaves if the table's `rests_on` finds enough people behind it."""
    return Column(pl.Float64, description, null, Leaves.AS_IT_IS, low, high)


def share(description: str, null: bool = False) -> Column:
    return number(description, 0, 1 + 1e-9, null)


def whole(description: str, null: bool = False, dtype: Any = pl.Int64, how: Leaves = Leaves.AS_IT_IS) -> Column:
    """A whole number that does not count people."""
    return Column(dtype, description, null, how)


def people(description: str, null: bool = False) -> Column:
    """A count of people or their records."""
    return Column(pl.Int64, description, null, Leaves.AS_A_COUNT, low=0)


def flag(description: str, null: bool = False) -> Column:
    return Column(pl.Boolean, description, null, Leaves.AS_IT_IS)


def sex(description: str = "The sex of the fit.", null: bool = False) -> Column:
    return one_of(description, ("female", "male"), null)


DISEASE = disease("The disease's name in its list.")
ATLAS = own_text("The analysis, as risk_factors or biomarkers.")
MEMBER = whole("The person's row in the cohort.", dtype=pl.UInt32)
SEXES = ("female", "male")
