"""What the report's text is made of: blocks, and the wording of numbers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jinja2
import polars as pl

from .results import Results

MOST_ROWS, ALL_ROWS = 40, 10_000
WORDS_WITH_UNDERSCORES = ("baseline", "status", "old_status", "new_status", "atlas")


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str
    is_note: bool = False


@dataclass(frozen=True)
class Gap:
    """In place of what a skipped step would have shown."""

    reason: str
    title: str = ""


@dataclass(frozen=True)
class Picture:
    figure: str
    otherwise: str = ""  # what to say if there is nothing to draw


@dataclass(frozen=True)
class Link:
    """A cell, or part of one, that opens a disease's view."""

    disease: str
    text: str


@dataclass(frozen=True)
class TextTable:
    title: str
    header: list[str]
    rows: list[list[Any]]
    note: str = ""
    is_folded: bool = False

    def folded(self) -> TextTable:
        return replace(self, is_folded=True)


Block = Heading | Paragraph | Gap | Picture | TextTable


def step_blocks(results: Results, step: str, title: str, *blocks: Block) -> list[Block]:
    """A heading, and under it either the blocks or the reason why the step was skipped."""
    reason = results.skip_reason(step)
    return [Heading(title), Gap(reason)] if reason else [Heading(title), *blocks]


def gap_if_skipped(results: Results, step: str, title: str) -> list[Block]:
    reason = results.skip_reason(step)
    return [Gap(reason, title)] if reason else []


def table_of(
    results: Results, title: str, frame: pl.DataFrame, /, note: str = "", limit: int = ALL_ROWS, **headings: str
) -> TextTable:
    """The columns that `headings` names."""

    def cell(column: str, value: Any) -> Any:
        if value is None:
            return ""
        if column in ("disease", "disease_a", "disease_b") and value in results.labels:
            return Link(value, results.labels[value])
        if column in ("p", "q"):
            return p_value(value).removeprefix("p ").removeprefix("= ")
        if column.startswith("share_"):
            return f"{value:.0%}"
        return value.replace("_", " ") if column in WORDS_WITH_UNDERSCORES else as_text(value)

    rows = [[cell(column, row[column]) for column in headings] for row in frame.head(limit).iter_rows(named=True)]
    if len(frame) > limit:
        note += f" The first {limit} of {len(frame):,} rows; the export has them all."
    return TextTable(title, list(headings.values()), rows, note)


def as_text(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:z.2f}"
        case int():
            return f"{value:,}"
    return str(value)


def p_value(p: float | None, name: str = "p") -> str:
    return "no test" if p is None else f"{name} < 0.001" if p < 0.001 else f"{name} = {p:.2g}"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def first_few(names: Sequence[str], limit: int = 10) -> str:
    return ", ".join([*names[:limit], "..."] if len(names) > limit else names)


def prose(template: Path, results: Results, **values: Any) -> str:
    """Plain text from a Jinja template, in which `# ` starts a heading and an empty line a paragraph."""
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, finalize=_on_one_line)
    environment.filters["listed"] = _listed
    return environment.from_string(template.read_text(encoding="utf-8")).render(
        results=results, s=results.settings, release=results.release_settings, ran=results.has, **values
    )


def _on_one_line(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value).replace("\n", " ")


def _listed(items: Iterable[Any]) -> str:
    *most, last = list(map(_on_one_line, items)) or ["nothing"]
    return f"{', '.join(most)} and {last}" if most else last


def contrast(term: str, sd: float | None, baseline: str | None, unit: str | None) -> str:
    """What a term's hazard ratio compares."""
    if sd is not None:
        size = f"{sd:.3g}" if sd < 1000 else f"{sd:,.0f}"
        return f"per SD of {size} {unit or ''}".strip()
    if baseline is not None:
        return f"against {baseline}"
    return "per year" if term == "entry_age" else "yes against no"
