"""A step is a function from tables to new ones. Declaring one does nothing: an analysis lists its own."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import getdoc
from typing import Any

import polars as pl

from .cards import Card
from .results import Results
from .rows import Rows
from .settings import Section
from .tables import Schema

Made = Mapping[Schema, pl.DataFrame | Rows]  # the rows of each table that a step makes
Check = Callable[[Any], str | None]  # says what is wrong, or nothing. Its docstring is what the Dagster UI shows.
Input = Schema | type[Section] | str  # another analysis's table is given by its name
Summary = dict[str, Any]  # Dagster plots the numbers across releases, so each name must stand alone

# What the graph starts from, besides the sections of settings.
RELEASE, COHORT_SETTINGS, DISEASE_LISTS, CASE_MINIMUMS = "release", "cohort_settings", "disease_lists", "case_minimums"
EARLIER_ATLAS = "earlier_atlas"


@dataclass(frozen=True)
class Criterion:
    """An inclusion criterion. Its check's docstring states the rule, and the check fails if a breach was kept."""

    check: Check
    source: str  # its place in a paper
    removed: Callable[[Results], Sequence[str]]
    noun: str = "fit"  # what it removes
    settings: Sequence[str] = ()  # as section.name


@dataclass(frozen=True)
class ByDisease:
    """For a step that fits each disease of a list. It is given the diseases to fit, and returns their fits."""

    settings: type[Section]  # has the list
    cards: Callable[[Any, bool], Iterable[Card]]  # is told whether every disease is fitted yet


@dataclass(frozen=True, eq=False)
class Step:
    compute: Callable[..., Any]
    group: str
    makes: Sequence[Schema] = ()
    needs: Sequence[str] = ()  # if one of these was skipped, so is this step
    uses: Sequence[str] = ()  # these may be empty
    sections: Sequence[type[Section]] = ()  # those among its inputs
    named: str = ""  # its asset's name, if not that of its first table
    why_off: Callable[[Any], str | None] = lambda settings: None  # from study.toml alone
    checks: Sequence[Check] = ()
    criteria: Sequence[Criterion] = ()
    warnings: Sequence[Check] = ()  # checks that stop nothing
    by_disease: ByDisease | None = None
    publishes: Callable[[Any], Sequence[Any]] = lambda context: ()  # the files that it writes outside the storage
    is_in_check: bool = False  # it fits nothing, and `diseasemap check` runs it too
    figure: str | None = None
    summarise: Callable[[Results], Summary] | None = None
    lineage: Mapping[str, Sequence[str]] = field(default_factory=dict)  # each table.column, from these

    @property
    def name(self) -> str:
        return self.compute.__name__

    @property
    def description(self) -> str:
        return getdoc(self.compute) or ""

    @property
    def asset(self) -> str:
        return self.named or (self.makes[0].name if self.makes else self.name)

    @property
    def outputs(self) -> list[str]:
        """The names by which later steps ask for it."""
        return [self.asset, *(schema.name for schema in self.makes)]

    @property
    def inputs(self) -> list[str]:
        return [*self.needs, *self.uses]

    @property
    def blocking_checks(self) -> list[Check]:
        return [*(criterion.check for criterion in self.criteria), *self.checks]


def step(
    group: str,
    makes: Iterable[Schema] = (),
    needs: Sequence[Input | Step] = (),
    uses: Sequence[Input | Step] = (),
    **options: Any,
) -> Callable[[Callable[..., Any]], Step]:
    """The function's docstring describes the asset. It may read its inputs and theirs, and nothing else."""
    sections = [source for source in (*needs, *uses) if isinstance(source, type)]

    def declare(compute: Callable[..., Any]) -> Step:
        needed, used = list(map(input_name, needs)), list(map(input_name, uses))
        return Step(compute, group, list(makes), needed, used, sections, **options)

    return declare


def input_name(source: Input | Step) -> str:
    match source:
        case str():
            return source
        case Step():
            return source.asset
        case Schema():
            return source.name
    return f"{vars(source).get('part', source.heading)}_settings"


def unless_enabled(section: type[Section], subject: str) -> Callable[[Any], str | None]:
    """A `why_off` for a section with the setting `enabled`."""
    return lambda settings: None if settings[section].enabled else f"{subject} is switched off in study.toml."
