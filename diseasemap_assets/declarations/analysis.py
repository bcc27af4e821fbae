"""An analysis: a question asked of every disease, with all that the product needs to run it and to show it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from .blocks import Block, Link, Page, TextTable
from .figures import Figure
from .naming import in_words
from .needs import Needs
from .results import Results
from .rows import Row
from .settings import Section
from .steps import Step

Lines = list[tuple[str, int | None]]  # what `check` prints: each a text, and its count if it has one
type View[Item] = Callable[[Results], Iterable[Item]]
FigureMaker = Callable[[Results], Figure | None]  # None if there is nothing to draw


def nothing(*_: object) -> list[Any]:
    return []


@dataclass(frozen=True)
class Part:
    """A view of the report, with its own link."""

    anchor: str
    link: str
    title: str
    blocks: View[Block]
    headline: View[str] = nothing  # a sentence or two for the first screen, which also lead this view
    picture: View[str] = nothing  # figures for the first screen, which takes the last that has something to draw


@dataclass(frozen=True)
class Standing:
    """What became of a disease in an analysis: a row of the disease's page."""

    disease: str
    analysis: str
    status: str
    cases: str
    reason: str
    cluster: Sequence[str | Link] = ()

    @classmethod
    def of(cls, fit: Row, analysis: str, more: str = "", cluster: Sequence[str | Link] = ()) -> Standing:
        cases = "" if fit["n_cases"] is None else f"{fit['n_cases']} of {fit['n_participants']}"
        return cls(fit["disease"], analysis, in_words(fit["status"]), cases, fit["reason"] + more, cluster)


@dataclass(frozen=True)
class Neighbours:
    """A ranking for each disease's page. `pairs` has disease_a, disease_b and value, in both orders."""

    heading: str
    measure: str
    pairs: pl.DataFrame
    is_largest_first: bool


@dataclass(frozen=True)
class Views:
    """An analysis's share of the report, the export and `Atlas.figure`."""

    findings: View[str] = nothing  # what a run prints
    parts: Sequence[Part] = ()
    pages: View[Page] = nothing  # of its clusters and exposures. Those with one address are joined
    figures: Mapping[str, FigureMaker] = field(default_factory=dict)
    # Families with a member for each disease or exposure, which are exported only on request.
    disease_figures: Mapping[str, FigureMaker] = field(default_factory=dict)
    exposure_figures: Mapping[str, FigureMaker] = field(default_factory=dict)
    paper_tables: Mapping[str, Callable[[Results], TextTable]] = field(default_factory=dict)  # exported as shown
    standings: View[Standing] = nothing
    neighbours: View[Neighbours] = nothing
    methods: Callable[[Results], str] = lambda results: ""


@dataclass(frozen=True)
class Analysis:
    name: str  # its value of `atlas` in the participant flow
    title: str
    steps: Sequence[Step]
    settings: Sequence[type[Section]] = ()
    needs: Callable[[Any], Needs] = lambda settings: Needs()
    check: Callable[[Any], Iterable[tuple[str, Lines]]] = nothing  # headings and lines, from its steps in `check`
    views: Views = Views()
