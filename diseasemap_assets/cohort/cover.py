"""For how long each source covers each member, and which of their hospital days are of one stay."""

import polars as pl

from diseasemap_assets.sources.coverage import stretches

from .tables import COVERAGE, STAYS

FAR = 1_000_000  # days; an open spell starts or ends this far away


def coverage_of(members: pl.DataFrame, spells: pl.DataFrame) -> pl.DataFrame:
    """Only the stretch of cover that holds the day of entry counts."""
    people = members.select("member", "person", entry_day=pl.col("birth_day") + pl.col("entry_age_days"))
    parts = [COVERAGE.empty()]
    for (source,), own in sorted(spells.partition_by("source", as_dict=True).items()):
        closed = own.drop_nulls("person").with_columns(pl.col("start").fill_null(-FAR), pl.col("end").fill_null(FAR))
        holding = people.join(stretches(closed), on="person").filter(pl.col("entry_day").is_between("start", "end"))
        covered = holding.select("member", days=pl.col("end") - pl.col("entry_day"))
        everyone = people.select("member").join(covered, on="member", how="left", maintain_order="left")
        parts.append(COVERAGE.typed(everyone.with_columns(source=pl.lit(source))))
    return pl.concat(parts)


def stays_of(members: pl.DataFrame, stay_days: pl.DataFrame) -> pl.DataFrame:
    """A day of two stays goes with the later."""
    days = stay_days.with_columns(first_day=pl.min("day").over("person", "stay"))
    later_days = days.group_by("person", "day").agg(pl.max("first_day")).filter(pl.col("first_day") < pl.col("day"))
    ages = later_days.join(members, on="person").select(
        "member", age_days=pl.col("day") - pl.col("birth_day"), first_age_days=pl.col("first_day") - pl.col("birth_day")
    )
    return STAYS.typed(ages.filter(pl.col("first_age_days") >= 0).sort("member", "age_days"))
