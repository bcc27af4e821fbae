"""The baseline table."""

from collections.abc import Sequence

import polars as pl

from diseasemap_assets.cohort.levels import levels_of
from diseasemap_assets.cohort.variables import variables_in
from diseasemap_assets.declarations.columns import SEXES
from diseasemap_assets.declarations.rows import Row, Rows
from diseasemap_assets.sources.ages import DAYS_PER_YEAR
from diseasemap_assets.sources.values import is_yes_no


def baseline_characteristics(members: pl.DataFrame, variables: pl.DataFrame) -> Rows:
    times = members.select(
        entry_age=pl.col("entry_age_days") / DAYS_PER_YEAR,
        follow_up_years=(pl.col("exit_age_days") - pl.col("entry_age_days")) / DAYS_PER_YEAR,
        died=pl.col("has_died").cast(pl.Float64),
    )
    is_of_sex = {sex: members["sex"] == sex for sex in SEXES}
    rows, position = [], 0
    for name, values in [*times.to_dict().items(), *variables_in(variables).items()]:
        if values.count() and is_yes_no(values):
            values = values.replace_strict({1.0: "yes", 0.0: "no"}, default=None)
        by_sex = {sex: values.filter(is_of_sex[sex]) for sex in SEXES}
        for level in _levels_shown(name, values):
            position += 1
            about = {"position": position, "variable": name, "level": level}
            rows += [about | {"sex": sex} | _summary(own, level) for sex, own in by_sex.items()]
    return rows


def _levels_shown(name: str, values: pl.Series) -> Sequence[str | None]:
    """A number has one row, with no level."""
    if values.dtype != pl.String or not values.count():
        return [None]
    levels = levels_of(name, values)
    return ["yes"] if set(levels) <= {"yes", "no"} else levels


def _summary(values: pl.Series, level: str | None) -> Row:
    if level is None:
        return {"n_missing": values.null_count(), "n": values.count(), "mean": values.mean(), "sd": values.std()}
    return {"n_missing": values.null_count(), "n": (values == level).sum()}
