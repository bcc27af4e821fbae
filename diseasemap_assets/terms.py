"""Turns variables into the columns of a model. Both atlases and the comorbidity models use it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.interpolate import BSpline

from .errors import StudyError
from .stats.arrays import Array
from .variables import key

DAYS_PER_YEAR = 365.25
MAX_LEVELS = 60
SPLINE_DEGREE = 4
# The usual levels, baseline first.
USUAL_LEVELS = {
    "sex": ("female", "male"),
    "smoking": ("never", "previous", "current"),
    "alcohol": ("rarely", "sometimes", "regularly"),
    "walking_pace": ("brisk", "average", "slow"),
    "education": ("degree", "post_16", "to_16"),
    "deprivation": ("1", "2", "3"),
}


@dataclass(frozen=True)
class Term:
    name: str
    variable: str
    values: Array
    is_indicator: bool = False
    sd: float | None = None
    baseline: str | None = None


def ages_in_days(years: pl.Series) -> pl.Series:
    """At + 0.5 every fourth whole age would be an exact tie, and rounding error would decide its day."""
    return (years * DAYS_PER_YEAR + 0.51).floor().cast(pl.Int32)


def in_days(years: float) -> int:
    return int(ages_in_days(pl.Series([float(years)])).item())


def is_yes_no(values: pl.Series) -> bool:
    return values.dtype.is_numeric() and bool(values.drop_nulls().is_in([0.0, 1.0]).all())


def tertiles(values: Array) -> Array:
    """1, 2 or 3. A value equal to a cut goes below it."""
    return np.searchsorted(np.quantile(values, [1 / 3, 2 / 3]), values) + 1 if len(values) else np.empty(0, int)


def levels_of(name: str, values: pl.Series, reference: str | None = None) -> list[str]:
    """A categorical variable's levels. The first is the baseline: as set, else the usual one, else the commonest."""
    counts = dict(values.drop_nulls().value_counts(name="_n").iter_rows())
    if len(counts) > MAX_LEVELS:
        raise StudyError(f"{name} has {len(counts):,} different text values, and the limit is {MAX_LEVELS} levels.")
    usual = USUAL_LEVELS.get(name, ())
    levels = [level for level in usual if level in counts] + sorted(set(counts) - set(usual))
    if reference is None:
        baseline = levels[0] if usual and levels[0] == usual[0] else max(levels, key=counts.__getitem__)
    elif not (baseline := next((level for level in levels if level.casefold() == reference.casefold()), "")):
        common = ", ".join(level for level in levels if counts[level] > 20)
        raise StudyError(
            f'study.toml: the reference of {name} is "{reference}", which no one has. Its levels include {common}.'
        )
    return [baseline, *(level for level in levels if level != baseline)]


def encode(
    frame: pl.DataFrame,
    variables: Sequence[str],
    reference: Mapping[str, str],
    scale_on: Array | None = None,
    standardise_all: bool = False,
) -> list[Term]:
    """Indicators for levels, 0/1 as it is, and other numbers standardised over the rows `scale_on` (default: all)."""
    terms = []
    for variable in variables:
        values = frame[key(variable)]
        if values.dtype == pl.String:
            baseline, *others = levels_of(variable, values, reference.get(variable))
            terms += [
                Term(
                    f"{variable}={level}",
                    variable,
                    (values == level).cast(pl.Float64).to_numpy(),
                    True,
                    baseline=baseline,
                )
                for level in others
            ]
        elif is_yes_no(values) and not standardise_all:
            terms.append(Term(variable, variable, values.to_numpy(), True))
        else:
            numbers = values.to_numpy()
            sample = numbers if scale_on is None else numbers[scale_on]
            sample = sample[~np.isnan(sample)]
            sd = float(sample.std(ddof=1)) if len(sample) > 1 and np.ptp(sample) else 1.0
            terms.append(Term(variable, variable, (numbers - sample.mean()) / sd, sd=sd))
    return terms


def age_spline(age: Array) -> list[Term]:
    """A B-spline with knots at the youngest and oldest only, less its first column."""
    if np.ptp(age) == 0:
        return []
    knots = np.repeat([age.min(), age.max()], SPLINE_DEGREE + 1).astype(float)
    basis = BSpline(knots, np.eye(SPLINE_DEGREE + 1), SPLINE_DEGREE)(age)
    return [Term(f"entry_age_spline_{j}", "entry_age", basis[:, j]) for j in range(1, SPLINE_DEGREE + 1)]


def adjustments(
    people: pl.DataFrame,
    confounders: Sequence[str],
    reference: Mapping[str, str],
    scale_on: Array | None = None,
    age: str = "entry_age_days",
) -> list[Term]:
    """The age spline, which stands for `entry_age`, and then the other confounders."""
    others = [name for name in confounders if name != "entry_age"]
    return age_spline(people[age].to_numpy()) + encode(people, others, reference, scale_on)


def matrix(terms: Sequence[Term], rows: Array | slice = slice(None)) -> Array:
    return np.stack([term.values[rows] for term in terms], axis=1)
