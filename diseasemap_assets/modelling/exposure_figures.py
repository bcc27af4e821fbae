"""Figures of an exposure's effects on every disease, whichever analysis estimated them."""

from collections.abc import Mapping
from typing import Any

import altair as alt
import polars as pl

from diseasemap_assets.declarations.figures import (
    BLUE,
    GREY,
    RED,
    ROWS,
    TALLEST_PLOT,
    in_order,
    ratio_axis,
    rule_at,
    tooltips,
)
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.outcomes.vocabularies.icd10 import CHAPTER_TITLES
from diseasemap_assets.stats.distances import Z_95

RAISED, LOWERED, UNCLEAR = "Raised hazard", "Lowered hazard", "Not significant"
MOST_CHAPTERS = 30


def ratios() -> dict[str, pl.Expr]:
    """The hazard ratio and the ends of its 95% interval, from `log_hr` and `se`."""
    ends = {"hr": 0, "low": -Z_95, "high": Z_95}
    return {name: (pl.col("log_hr") + z * pl.col("se")).clip(-20, 20).exp() for name, z in ends.items()}


def direction(is_clear: pl.Expr | bool = True) -> pl.Expr:
    clear = pl.when(pl.col("log_hr") > 0).then(pl.lit(RAISED)).otherwise(pl.lit(LOWERED))
    return pl.when(is_clear).then(clear).otherwise(pl.lit(UNCLEAR)).alias("direction")


def by_direction(has_tests: bool) -> alt.Color:
    colours = {RAISED: RED, LOWERED: BLUE} | ({UNCLEAR: GREY} if has_tests else {})
    return alt.Color("direction:N", title=None, scale=alt.Scale(domain=list(colours), range=list(colours.values())))


def with_chapters(results: Results, rows: pl.DataFrame) -> pl.DataFrame:
    """With each disease's `label`, and its `chapter` in words with that chapter's `place`."""
    chapters = results["diseases"].select(
        "disease", place=pl.col("chapter").rank("dense"), chapter=pl.col("chapter").replace(CHAPTER_TITLES)
    )
    if chapters["chapter"].n_unique() > MOST_CHAPTERS:  # labels are their own chapters
        chapters = chapters.with_columns(chapter=pl.lit("All diseases"))
    return results.labelled(rows).join(chapters, on="disease", maintain_order="left")


def across_chapters(columns: Mapping[str, str], has_tests: bool) -> Any:
    """A dot for each row's `hr`, with the clear extremes of each chapter named."""
    base = alt.Chart().encode(
        ratio_axis("hr", "Hazard ratio, log scale", padding=150),
        in_order(alt.Y, "chapter", "place", axis=alt.Axis(grid=True, ticks=False, labelLimit=140)),
        tooltip=tooltips(columns),
    )
    layers = [rule_at(x=1), base.mark_circle(size=34).encode(by_direction(has_tests))]
    sides: list[tuple[str, Any, Any, int]] = [(RAISED, "descending", "left", 6), (LOWERED, "ascending", "right", -6)]
    for side, order, align, offset in sides:
        extreme = (
            base.transform_window(rank="row_number()", sort=[alt.SortField("hr", order)], groupby=["chapter"])
            .transform_filter(alt.datum.rank == 1)
            .transform_calculate(name=f"datum.direction == '{side}' ? datum.label : ''")
        )
        layers.append(extreme.mark_text(align=align, dx=offset, fontSize=9, limit=140).encode(text="name:N"))
    return alt.layer(*layers, data=ROWS, width=535, height=alt.Step(19))


def directions_chart(counts: pl.DataFrame, noun: str) -> Any:
    """`counts` has each `term`'s n_raised and n_lowered, which are of this noun, in the order to show."""
    step = min(15, max(9, TALLEST_PLOT / len(counts)))
    axis = alt.Axis(labelExpr="abs(datum.value)", tickMinStep=1)
    bars = (
        alt.Chart()
        .transform_calculate(**{RAISED: "datum.n_raised", LOWERED: "-datum.n_lowered"})
        .transform_fold([RAISED, LOWERED], as_=["direction", "n"])
        .mark_bar()
        .encode(
            alt.X("n:Q", title=noun, axis=axis),
            alt.Y("term:N", title=None, sort=None, axis=alt.Axis(labelFontSize=min(10, step), ticks=False)),
            by_direction(has_tests=False),
            tooltip=tooltips({"term": "Exposure", "n_raised": RAISED, "n_lowered": LOWERED}),
        )
    )
    return alt.layer(bars, data=ROWS, width=400, height=alt.Step(step))
