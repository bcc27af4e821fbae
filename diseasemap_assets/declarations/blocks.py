"""What the report's pages are made of."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal
from urllib.parse import quote

import polars as pl

from .naming import in_words, variable_of
from .results import SEX_WORDS, Results
from .text import as_text, p_value

MOST_ROWS, ALL_ROWS = 40, 10_000
WORDS_WITH_UNDERSCORES = ("baseline", "status", "old_status", "new_status", "atlas")
Kind = Literal["disease", "cluster", "exposure"]


def address_of(kind: Kind, key: str) -> str:
    return f"#{kind}={quote(key, safe=':')}"


@dataclass(frozen=True)
class Link:
    """It is shown as plain text if the report has no such page."""

    address: str
    text: str


Words = str | Link | Sequence[str | Link]


def plain(words: Words) -> str:
    if isinstance(words, Link):
        return words.text
    return words if isinstance(words, str) else "".join(map(plain, words))


def joined(parts: Sequence[str | Link], between: str = ", ") -> list[str | Link]:
    return [each for part in parts for each in (between, part)][1:]


def disease_link(results: Results, name: str) -> Link:
    return Link(address_of("disease", name), results.labels.get(name, name))


def exposure_link(results: Results, name: str, text: str = "") -> Link:
    return Link(address_of("exposure", name), text or results.naming.title(name))


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: Words
    style: Literal["lead", "body", "note"] = "body"


@dataclass(frozen=True)
class Gap:
    """In place of what a skipped step would have shown."""

    reason: str
    title: str = ""


@dataclass(frozen=True)
class Picture:
    figure: str
    otherwise: str = ""  # what to say if there is nothing to draw
    member: str | None = None  # of a family. With none, the reader chooses
    first_choice: str | None = None
    shows_numbers: bool = False  # its table starts open


@dataclass(frozen=True)
class TextTable:
    title: str
    header: list[str]
    rows: Sequence[Sequence[Words]]
    note: str = ""
    is_folded: bool = False
    is_sortable: bool = True

    def folded(self) -> TextTable:
        return replace(self, is_folded=True)


Block = Heading | Paragraph | Gap | Picture | TextTable


@dataclass(frozen=True)
class Page:
    """A page of one disease, cluster or exposure, or one analysis's share of it."""

    kind: Kind
    key: str
    title: str
    about: str  # under the title, and in the search's list
    blocks: Sequence[Block]
    other_names: Sequence[str] = ()  # by which the search finds it
    codes: Sequence[str] = ()
    n_people: int = 0  # of equal matches, the commoner comes first

    @property
    def address(self) -> str:
        return address_of(self.kind, self.key)


def step_blocks(results: Results, step: str, title: str, *blocks: Block) -> list[Block]:
    """A heading, and under it either the blocks or the reason why the step was skipped."""
    reason = results.skip_reason(step)
    return [Heading(title), Gap(reason)] if reason else [Heading(title), *blocks]


def gap_if_skipped(results: Results, step: str, title: str = "") -> list[Block]:
    reason = results.skip_reason(step)
    return [Gap(reason, title)] if reason else []


def table_of(
    results: Results, title: str, frame: pl.DataFrame, /, note: str = "", limit: int = ALL_ROWS, **headings: str
) -> TextTable:
    """The columns that `headings` names."""

    def cell(column: str, value: Any) -> Words:
        if value is None:
            return ""
        if column in ("disease", "disease_a", "disease_b"):
            return disease_link(results, value)
        if column in ("exposure", "biomarker"):
            return exposure_link(results, value)
        if column == "term":
            return exposure_link(results, variable_of(value), results.naming.title(value))
        if column == "sex":
            return SEX_WORDS.get(value, value)
        if column in ("p", "q", "old_q", "new_q"):
            return p_value(value).removeprefix("p ").removeprefix("= ")
        if column.startswith("share_"):
            return f"{value:.0%}"
        return in_words(value) if column in WORDS_WITH_UNDERSCORES else as_text(value)

    rows = [[cell(column, row[column]) for column in headings] for row in frame.head(limit).iter_rows(named=True)]
    if len(frame) > limit:
        note += f" The first {limit} of {len(frame):,} rows; the export has them all."
    return TextTable(title, list(headings.values()), rows, note)
