"""Turns variables into the columns of a model.

A design is learned from some people. It remembers their means, cuts, knots and levels, so it applies to any others.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.interpolate import BSpline

from diseasemap_assets.cohort.levels import levels_of
from diseasemap_assets.cohort.variables import key
from diseasemap_assets.sources.ages import DAYS_PER_YEAR
from diseasemap_assets.sources.values import is_yes_no
from diseasemap_assets.stats.arrays import Array

SPLINE_DEGREE = 4


@dataclass(frozen=True)
class Term:
    name: str
    variable: str
    is_indicator: bool = False
    sd: float | None = None
    baseline: str | None = None


@dataclass(frozen=True)
class Encoding(ABC):
    """How one variable becomes terms. A missing value, or a level that was never seen, gives NaN."""

    variable: str
    source: str  # the column of the people's frame

    @property
    @abstractmethod
    def terms(self) -> list[Term]: ...

    @abstractmethod
    def columns(self, values: pl.Series) -> list[Array]: ...


@dataclass(frozen=True)
class AgeInYears(Encoding):
    @property
    def terms(self) -> list[Term]:
        return [Term(self.variable, self.variable)]

    def columns(self, values: pl.Series) -> list[Array]:
        return [values.to_numpy() / DAYS_PER_YEAR]


@dataclass(frozen=True)
class Spline(Encoding):
    """A B-spline with knots at the lowest and highest value only, less its first column."""

    lowest: float
    highest: float

    @property
    def terms(self) -> list[Term]:
        return [Term(f"{self.variable}_spline_{j}", self.variable) for j in range(1, SPLINE_DEGREE + 1)]

    def columns(self, values: pl.Series) -> list[Array]:
        knots = np.repeat([self.lowest, self.highest], SPLINE_DEGREE + 1)
        basis = BSpline(knots, np.eye(SPLINE_DEGREE + 1), SPLINE_DEGREE)(values.to_numpy())
        return list(basis.T[1:])


@dataclass(frozen=True)
class YesNo(Encoding):
    @property
    def terms(self) -> list[Term]:
        return [Term(self.variable, self.variable, is_indicator=True)]

    def columns(self, values: pl.Series) -> list[Array]:
        return [values.to_numpy()]


@dataclass(frozen=True)
class Standardised(Encoding):
    mean: float
    sd: float

    @classmethod
    def learn(cls, variable: str, people: pl.DataFrame, rows: Array | slice = slice(None)) -> Standardised:
        sample = people[key(variable)].to_numpy()[rows]
        sample = sample[~np.isnan(sample)]
        varies = len(sample) > 1 and np.ptp(sample) > 0
        return cls(variable, key(variable), float(sample.mean()), float(sample.std(ddof=1)) if varies else 1.0)

    @property
    def terms(self) -> list[Term]:
        return [Term(self.variable, self.variable, sd=self.sd)]

    def columns(self, values: pl.Series) -> list[Array]:
        return [(values.to_numpy() - self.mean) / self.sd]


@dataclass(frozen=True)
class Levels(Encoding):
    levels: Sequence[str]  # the baseline first

    @property
    def terms(self) -> list[Term]:
        baseline, *others = self.levels
        return [Term(f"{self.variable}={level}", self.variable, True, baseline=baseline) for level in others]

    def columns(self, values: pl.Series) -> list[Array]:
        numbers = range(len(self.levels))
        position = values.replace_strict(self.levels, numbers, default=None, return_dtype=pl.Int8)
        return [(position == number).cast(pl.Float64).to_numpy() for number in numbers[1:]]


@dataclass(frozen=True)
class Tertiles(Levels):
    cuts: Sequence[float]

    @classmethod
    def learn(cls, variable: str, source: str, people: pl.DataFrame, reference: str | None) -> Tertiles:
        cuts = tertile_cuts(people[source].drop_nulls().to_numpy())
        return cls(variable, source, levels_of(variable, _named_tertiles(people[source], cuts), reference), cuts)

    def columns(self, values: pl.Series) -> list[Array]:
        return super().columns(_named_tertiles(values, self.cuts))


def tertile_cuts(values: Array) -> list[float]:
    return list(np.quantile(values, [1 / 3, 2 / 3]).tolist()) if len(values) else []


def tertiles(values: Array, cuts: Sequence[float] | None = None) -> Array:
    """1, 2 or 3, by default at the values' own cuts. A value equal to a cut goes below it."""
    return np.searchsorted(tertile_cuts(values) if cuts is None else cuts, values) + 1


def _named_tertiles(values: pl.Series, cuts: Sequence[float]) -> pl.Series:
    return pl.Series(tertiles(values.to_numpy(), cuts)).cast(pl.String).set(values.is_null(), None)


ENTRY_AGE = AgeInYears("entry_age", "entry_age_days")


@dataclass(frozen=True)
class Design:
    encodings: Sequence[Encoding]

    @property
    def terms(self) -> list[Term]:
        return [term for encoding in self.encodings for term in encoding.terms]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(term.name for term in self.terms)

    @property
    def indicators(self) -> dict[str, list[int]]:
        """The columns of each yes/no or categorical variable."""
        columns: dict[str, list[int]] = {}
        for position, term in enumerate(self.terms):
            if term.is_indicator:
                columns.setdefault(term.variable, []).append(position)
        return columns

    def matrix(self, people: pl.DataFrame) -> Array:
        columns = [column for encoding in self.encodings for column in encoding.columns(people[encoding.source])]
        return np.stack(columns, axis=1) if columns else np.empty((len(people), 0))

    def had_by(self, people: pl.DataFrame) -> Design:
        """Without the variables that none of these people has, as men lack those asked of women."""
        return Design([each for each in self.encodings if people.is_empty() or people[each.source].count()])


def encoding_of(
    variable: str, people: pl.DataFrame, reference: Mapping[str, str], scale_on: Array | slice = slice(None)
) -> Encoding:
    """Indicators for levels, 0/1 as it is, and other numbers standardised over the rows `scale_on`."""
    values = people[key(variable)]
    if values.dtype == pl.String:
        return Levels(variable, key(variable), levels_of(variable, values, reference.get(variable)))
    if is_yes_no(values):
        return YesNo(variable, key(variable))
    return Standardised.learn(variable, people, scale_on)


def adjustments(
    people: pl.DataFrame,
    confounders: Sequence[str],
    reference: Mapping[str, str],
    scale_on: Array | slice = slice(None),
    age: str = ENTRY_AGE.source,
) -> Design:
    """The age spline, which stands for `entry_age`, and then the other confounders."""
    ages = people[age].to_numpy()
    spline = [Spline("entry_age", age, float(ages.min()), float(ages.max()))] if np.ptp(ages) else []
    others = [encoding_of(name, people, reference, scale_on) for name in confounders if name != "entry_age"]
    return Design([*spline, *others])
