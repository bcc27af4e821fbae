"""A step is a function from tables to new ones. Declaring one does nothing: an analysis lists its own."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import getdoc
from typing import Any

import polars as pl

from .rows import Rows
from .settings import Section
from .tables import Schema

Made = Mapping[Schema, pl.DataFrame | Rows]  # the rows of each table that a step makes
Check = Callable[[Any], str | None]  # says what is wrong, or nothing. Its docstring is what the Dagster UI shows.
Input = Schema | type[Section] | str  # another analysis's table is given by its name

# What the graph starts from, besides the sections of settings.
RELEASE, COHORT_SETTINGS, DISEASE_LISTS, CASE_MINIMUMS = "release", "cohort_settings", "disease_lists", "case_minimums"


@dataclass(frozen=True)
class Card:
    """One fit, as its disease's partition shows it. Disclosure control is applied later."""

    disease: str
    label: str  # tells it from the disease's other fits
    n_cases: int
    status: str
    statistics: Mapping[str, str] = field(default_factory=dict)
    estimates: Sequence[Mapping[str, str]] = ()  # rows, each with a `term`


@dataclass(frozen=True)
class ByDisease:
    """For a step that fits each disease of a list. It is given the diseases to fit, and returns their fits."""

    settings: type[Section]  # has the list, and `enabled`
    cards: Callable[[Any, bool], Iterable[Card]]  # is told whether every disease is fitted yet


@dataclass(frozen=True, eq=False)
class Step:
    compute: Callable[..., Any]
    group: str
    makes: Sequence[Schema] = ()
    needs: Sequence[str] = ()  # if one of these was skipped, so is this step
    uses: Sequence[str] = ()  # these may be empty
    checks: Sequence[Check] = ()
    by_disease: ByDisease | None = None
    files: Sequence[str] = ()  # its assets, if they are published files and not tables
    is_in_check: bool = False  # it fits nothing, and `diseasemap check` runs it too
    reads_results: bool = False  # it reads or writes published files, so it is never reused
    figure: str | None = None
    summarise: Callable[[Any], dict[str, Any]] | None = None

    @property
    def name(self) -> str:
        return self.compute.__name__

    @property
    def description(self) -> str:
        return getdoc(self.compute) or ""

    @property
    def assets(self) -> list[str]:
        return [schema.name for schema in self.makes] or list(self.files) or [self.name]

    @property
    def inputs(self) -> list[str]:
        return [*self.needs, *self.uses]


def step(
    group: str,
    makes: Iterable[Schema] = (),
    needs: Iterable[Input | Step] = (),
    uses: Iterable[Input | Step] = (),
    **options: Any,
) -> Callable[[Callable[..., Any]], Step]:
    """The function's docstring describes the assets. It may read its inputs and theirs, and nothing else."""

    def declare(compute: Callable[..., Any]) -> Step:
        return Step(compute, group, list(makes), list(map(asset_name, needs)), list(map(asset_name, uses)), **options)

    return declare


def asset_name(source: Input | Step) -> str:
    if isinstance(source, str):
        return source
    return f"{source.heading}_settings" if isinstance(source, type) else source.name


class Graph:
    """Steps in running order. An input that none of them makes is a root: the release, or some settings."""

    def __init__(self, steps: Iterable[Step]) -> None:
        self.steps = list(steps)
        self.makers = {asset: each for each in self.steps for asset in each.assets}
        self.roots = list(dict.fromkeys(name for each in self.steps for name in each.inputs if name not in self.makers))
        self._readable: dict[Step, set[str]] = {}
        self.schemas = {schema.name: schema for each in self.steps for schema in each.makes}

    def readable_by(self, step: Step) -> set[str]:
        """All that the step's version depends on, and what is made beside those."""
        if step not in self._readable:
            upstream = [self.readable_by(self.makers[name]) for name in step.inputs if name in self.makers]
            self._readable[step] = set(step.assets).union(step.inputs, *upstream)
        return self._readable[step]

    def parts_of(self, published_name: str) -> list[Schema]:
        return [schema for schema in self.schemas.values() if schema.published_name == published_name]
