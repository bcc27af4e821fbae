"""The baseline table."""

import polars as pl

from ..rows import Rows
from ..terms import DAYS_PER_YEAR, is_yes_no, levels_of
from ..variables import variables_in


def baseline_characteristics(members: pl.DataFrame, variables: pl.DataFrame) -> Rows:
    ages = members.select(
        entry_age=pl.col("entry_age_days") / DAYS_PER_YEAR,
        follow_up_years=(pl.col("exit_age_days") - pl.col("entry_age_days")) / DAYS_PER_YEAR,
        died=pl.col("has_died").cast(pl.Float64),
    )
    rows, position = [], 0
    for name, values in [*ages.to_dict().items(), *variables_in(variables).items()]:
        if values.count() and is_yes_no(values):
            values = values.replace_strict({1.0: "yes", 0.0: "no"}, default=None)
        levels: list[str | None] = (
            [*levels_of(name, values)] if values.dtype == pl.String and values.count() else [None]
        )
        for level in ["yes"] if set(levels) <= {"yes", "no"} else levels:
            position += 1
            for sex in ("female", "male"):
                own = values.filter(members["sex"] == sex)
                summary = (
                    {"n": (own == level).sum()} if level else {"n": own.count(), "mean": own.mean(), "sd": own.std()}
                )
                row = {
                    "position": position,
                    "variable": name,
                    "level": level,
                    "sex": sex,
                    "n_missing": own.null_count(),
                }
                rows.append(row | summary)
    return rows
