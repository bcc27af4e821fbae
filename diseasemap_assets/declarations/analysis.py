"""An analysis: a question asked of every disease, with all that the product needs to run it and to show it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from .figures import Figure
from .needs import Needs
from .results import Results
from .rows import Row
from .settings import Section
from .steps import Step
from .text import Block

Lines = list[tuple[str, int | None]]  # what `check` prints: each a text, and its count if it has one
type View[Item] = Callable[[Results], Iterable[Item]]
FigureMaker = Callable[[Results], Figure | None]  # None if there is nothing to draw


def nothing(*_: object) -> list[Any]:
    return []


@dataclass(frozen=True)
class Part:
    """A section of the report."""

    anchor: str
    link: str
    title: str
    blocks: View[Block]


@dataclass(frozen=True)
class Standing:
    """What became of a disease in an analysis: a row of the disease's view."""

    disease: str
    analysis: str
    status: str
    cases: str
    reason: str

    @classmethod
    def of(cls, fit: Row, analysis: str, more: str = "") -> Standing:
        cases = "" if fit["n_cases"] is None else f"{fit['n_cases']} of {fit['n_participants']}"
        return cls(fit["disease"], analysis, fit["status"].replace("_", " "), cases, fit["reason"] + more)


@dataclass(frozen=True)
class Neighbours:
    """A ranking for each disease's view. `pairs` has disease_a, disease_b and value, in both orders."""

    heading: str
    measure: str
    pairs: pl.DataFrame
    is_largest_first: bool


@dataclass(frozen=True)
class Views:
    """An analysis's share of the report, the export and `Atlas.figure`."""

    findings: View[str] = nothing
    overview: View[Block] = nothing
    parts: Sequence[Part] = ()
    figures: Mapping[str, FigureMaker] = field(default_factory=dict)
    disease_figures: Mapping[str, FigureMaker] = field(default_factory=dict)  # families, by disease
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
