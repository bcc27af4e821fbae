"""The STROBE flow chart: from the release to the cohort, and from there to each analysis."""

import textwrap
from collections.abc import Sequence

import polars as pl

from diseasemap_assets.declarations.drawing import CHARACTER_WIDTH, LINE_HEIGHT, Drawing
from diseasemap_assets.declarations.figures import GREY, INK, TWO_COLUMNS, Figure
from diseasemap_assets.declarations.results import Results

WIDTH, MOST_ACROSS = TWO_COLUMNS - 12, 3
MARGIN, GAP, INDENT = 6, 14, 14


def flow_chart(results: Results) -> Figure:
    steps = results.shown("participant_flow").filter(~pl.col("is_exclusion") | (pl.col("n") != "0"))
    variables = results["baseline_characteristics"]["variable"].unique()
    steps = steps.with_columns(
        pl.col("step").replace(
            {f"Missing {name}": f"Missing {results.naming.in_a_sentence(name)}" for name in variables}
        )
    )
    flows = {atlas: own for (atlas,), own in steps.partition_by("atlas", as_dict=True).items()}
    cohort, drawing = flows.pop("cohort"), Drawing()
    bottom = _box(drawing, 0, 0, 220, [_count(cohort, 0)], is_main=True)
    trunk_end = bottom = _branch(drawing, cohort, 0, bottom, 220, 340)

    largest_first = sorted(flows, key=lambda atlas: -len(flows[atlas]))
    width = (WIDTH - GAP * (MOST_ACROSS - 1)) / MOST_ACROSS
    for start in range(0, len(flows), MOST_ACROSS):
        in_row, top = largest_first[start : start + MOST_ACROSS], bottom + GAP
        stem = INDENT / 2 if start == 0 else -INDENT / 2  # later rows are reached down the margin
        drawing.line(stem, trunk_end if start == 0 else trunk_end + GAP, stem, top)
        drawing.line(INDENT / 2, trunk_end + GAP, stem, trunk_end + GAP)
        drawing.line(stem, top, (len(in_row) - 1) * (width + GAP) + INDENT / 2, top)
        bottom = max(
            _branch(drawing, flows[atlas], place * (width + GAP), top, width, width)
            for place, atlas in enumerate(in_row)
        )
    caption = (
        "Who was left out, and why. Each person is counted at their first exclusion. "
        f"{results.disclosure.in_words} So they may not add up."
    )
    columns = {"atlas": "Population", "step": "Step", "is_exclusion": "Left out", "n": "People"}
    return Figure("Participant flow", caption, drawing.chart(), drawing.data | {"rows": steps}, columns)


def _count(flow: pl.DataFrame, position: int) -> str:
    return f"{flow['step'][position]}: {flow['n'][position]}"


def _branch(drawing: Drawing, flow: pl.DataFrame, x: float, top: float, width: float, side_width: float) -> float:
    """An arrow from `top`, past the exclusions, to those who remain. Returns the bottom."""
    stem, y = x + INDENT / 2, top + GAP
    if len(excluded := flow.filter("is_exclusion")):
        lines = ["Left out", *(_count(excluded, row) for row in range(len(excluded)))]
        end = _box(drawing, x + INDENT + 4, y, side_width - INDENT - 4, lines, is_main=False)
        drawing.line(stem, y + MARGIN + LINE_HEIGHT / 2, x + INDENT + 4, y + MARGIN + LINE_HEIGHT / 2)
        y = end + GAP
    drawing.line(stem, top, stem, y - 3)
    drawing.dot(stem, y - 4, size=45, shape="triangle-down")
    return _box(drawing, x, y, width, [_count(flow, -1)], is_main=True)


def _box(drawing: Drawing, x: float, top: float, width: float, items: Sequence[str], is_main: bool) -> float:
    """Its first item is in bold. Returns the bottom."""
    y = top + MARGIN
    for number, item in enumerate(items):
        n_characters = int((width - 2 * MARGIN) / CHARACTER_WIDTH / (1 if number else 1.05))
        for line_number, line in enumerate(textwrap.wrap(item, n_characters)):
            indent = MARGIN * (2 if line_number and number else 1)
            drawing.text(x + indent, y + LINE_HEIGHT / 2, line, weight="normal" if number else "bold")
            y += LINE_HEIGHT
    drawing.box(x, top, x + width, y + MARGIN, "#e8f1f8" if is_main else "white", INK if is_main else GREY)
    return y + MARGIN
