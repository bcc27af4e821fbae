"""Refuses variables whose values cannot all be meant, before any model is fitted to them."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from diseasemap_assets.declarations.text import counted
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.findings import Findings
from diseasemap_assets.sources.values import settings_line
from diseasemap_assets.stats.arrays import Array
from diseasemap_assets.stats.strays import find_strays
from diseasemap_assets.study.settings import VariableSettings

from .plan import Plan

# What no living person has, by variable: where the median lies in these units, the limits, and the units.
POSSIBLE = {
    "height": ((100, 220), (40, 275), "cm"),
    "bmi": ((12, 60), (7, 150), "kg/m2"),
    "sbp": ((70, 200), (40, 320), "mmHg"),
}
# The share of one sex who have a variable, over the other's share.
STRAY_ANSWERS, UNEVEN_ANSWERS = 0.02, 0.25
FEWEST_OF_A_SEX = 20
MOST_PROBLEMS = 8


def value_problems(
    name: str, numbers: Array, rules: VariableSettings, place: str, is_categorical: bool = False
) -> Iterator[str]:
    if rules.extremes == "real":
        return
    strays, or_real = find_strays(numbers), 'If they are true values, write extremes = "real" there instead.'
    if strays.codes:
        codes = ", ".join(f"{code:g}" for code in strays.codes)
        stated = "".join(f"{code:g}, " for code in rules.missing or () if not isinstance(code, str))
        yield (
            f'{place}: what looks like a code for "missing" is in {counted(strays.n_coded, "row")} of {name}. '
            f"To leave them out, write {settings_line(name, f'missing = [{stated}{codes}]')}. {or_real}"
        )
    if rules.range or is_categorical:
        return
    if strays.n_beyond:
        low, high = _rounded_outwards(*strays.limits)
        yield (
            f"{place}: in {counted(strays.n_beyond, 'row')}, {name} is far from everyone else's, as a slip or "
            "another unit would be. Correct them, or leave them out with "
            f"{settings_line(name, f'range = [{low:g}, {high:g}]')}. {or_real}"
        )
    elif name in POSSIBLE and len(rest := numbers[~np.isnan(numbers) & ~np.isin(numbers, strays.codes)]):
        usual, (low, high), unit = POSSIBLE[name]
        if usual[0] <= np.median(rest) <= usual[1] and (n := np.count_nonzero((rest < low) | (rest > high))):
            yield (
                f"{place}: in {counted(int(n), 'row')}, {name} is impossible in {unit}. Correct them, or leave "
                f"them out with {settings_line(name, f'range = [{low}, {high}]')}. {or_real}"
            )


def refuse(problems: Iterable[str], mend_all: str = "") -> None:
    """Say all that is wrong at once, so that one edit can settle it."""
    if not (found := list(problems)):
        return
    lines = found[:MOST_PROBLEMS]
    if len(found) > MOST_PROBLEMS:
        lines.append(f"There are {len(found) - MOST_PROBLEMS:,} more such problems.")
    raise StudyError("\n".join([*lines, mend_all]).strip())


def of_its_sex(
    name: str, values: pl.Series, sexes: pl.Series, rules: VariableSettings, plan: Plan, findings: Findings
) -> pl.Series:
    """A variable that one sex was asked, without the other's stray answers. Those would put it in both models."""
    sex: str | None = rules.sex
    if sex is None and name in plan.gathered(lambda needs: needs.adjustments):
        is_female_only = name in plan.gathered(lambda needs: needs.female_only)
        sex = "female" if is_female_only else _sex_asked(name, values, sexes, findings)
    if sex in (None, "both"):
        return values
    is_stray = (sexes != sex) & values.is_not_null()
    findings.count(f"Values of {name} left out, as it is of {sex}s only", is_stray.sum(), "variables")
    return values.set(is_stray, None)


def _sex_asked(name: str, values: pl.Series, sexes: pl.Series, findings: Findings) -> str:
    by_sex = {sex: values.filter(sexes == sex) for sex in ("female", "male")}
    if min(map(len, by_sex.values())) < FEWEST_OF_A_SEX or not values.count():
        return "both"
    shares = {sex: own.count() / len(own) for sex, own in by_sex.items()}
    fewer, more = sorted(shares, key=shares.__getitem__)
    ratio = shares[fewer] / shares[more]
    if STRAY_ANSWERS < ratio < UNEVEN_ANSWERS:
        raise StudyError(
            f"{findings.places.get(name, name)}: {shares[more]:.0%} of {more}s have {name}, but only "
            f"{shares[fewer]:.0%} of {fewer}s, and the others would be left out. If it is of {more}s only, write "
            f"""{settings_line(name, f'sex = "{more}"')}. If not, write sex = "both" there."""
        )
    return more if ratio <= STRAY_ANSWERS else "both"


def _rounded_outwards(low: float, high: float) -> tuple[float, float]:
    """Round limits a little beyond the values, so that they quote no one's."""

    def beyond(value: float, is_upwards: bool) -> float:
        widened = value + abs(value) * (0.1 if is_upwards else -0.1)
        step = 10 ** math.floor(math.log10(abs(widened))) / 2 if widened else 1
        return float((math.ceil if is_upwards else math.floor)(widened / step) * step)

    return beyond(low, False), beyond(high, True)
