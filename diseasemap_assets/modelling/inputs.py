"""What a step is given: its declared inputs, and the study's shared services."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol

import polars as pl

from diseasemap_assets.cohort.tables import COHORT, COVERAGE, DIAGNOSES, RECORDED_CODES, STAYS
from diseasemap_assets.declarations.graph import Graph
from diseasemap_assets.declarations.settings import Section
from diseasemap_assets.declarations.steps import DISEASE_LISTS, Input, Step, input_name
from diseasemap_assets.declarations.tables import Schema
from diseasemap_assets.declarations.text import first_few
from diseasemap_assets.outcomes.lists.finding import DiseaseLists
from diseasemap_assets.outcomes.outcome import EARLIER_EVIDENCE, Outcomes
from diseasemap_assets.outcomes.records import RecordIndex
from diseasemap_assets.outcomes.tables import DISEASE_CODES, DISEASES
from diseasemap_assets.plumbing.errors import Skipped

from .context import Context
from .fits import FitKey
from .fitter import Fitter


class Store(Protocol):
    """What earlier steps made, by the name of each asset."""

    def table(self, name: str) -> pl.DataFrame: ...

    def fits(self, name: str) -> dict[FitKey, Any]: ...

    def skip_reason(self, name: str) -> str | None: ...

    def notes(self, name: str) -> list[str]: ...


class Inputs:
    """A step can read only what its version depends on, so no result is reused after something that it read changes."""

    def __init__(self, context: Context, store: Store, graph: Graph, step: Step | None = None) -> None:
        self.context, self.store, self.graph, self._step = context, store, graph, step
        self.plan, self.coding, self.release = context.plan, context.coding, context.release
        self.seed = context.study.settings.seed
        self.notes: list[str] = []  # for the reader of the results
        self.made: dict[str, pl.DataFrame] = {}  # the step's own tables, which its checks read before they are stored

    def table(self, table: Schema | str) -> pl.DataFrame:
        name = self._declared(table)
        return self.made[name] if name in self.made else self.store.table(name)

    def fits(self, step: Step | str) -> dict[FitKey, Any]:
        return self.store.fits(self._declared(step))

    def skip_reason(self, source: Schema | Step | str) -> str | None:
        return self.store.skip_reason(self._declared(source))

    def settings[Kind: Section](self, kind: type[Kind]) -> Kind:
        self._declared(kind)
        return self.context.study.settings[kind]

    def reference(self, own: Mapping[str, str]) -> dict[str, str]:
        """An analysis's baseline levels, with the others' for variables that it does not set."""
        return self.plan.reference | dict(own)

    @property
    def lists(self) -> DiseaseLists:
        self._declared(DISEASE_LISTS)
        return self.context.lists

    def records(self) -> RecordIndex:
        self._declared(DIAGNOSES)
        return self.shared(
            "records", lambda: RecordIndex(self.table(DIAGNOSES), self.table(RECORDED_CODES), len(self.table(COHORT)))
        )

    def outcomes(self, evidence: Sequence[str] | None = None) -> Outcomes:
        """Each disease's follow-up, for a step that needs DISEASES. `evidence` is by default the study's."""
        roles = (EARLIER_EVIDENCE if self.plan.wants_history else ()) if evidence is None else evidence
        self._declared(DISEASES)

        def build() -> Outcomes:
            cohort, codes, coverage, stays = map(self.table, (COHORT, RECORDED_CODES, COVERAGE, STAYS))
            diseases, matched = self.table(DISEASES), self.table(DISEASE_CODES)
            return Outcomes(cohort, self.records(), codes, coverage, stays, diseases, matched, roles)

        return self.shared(f"outcomes {roles}", build)

    @property
    def fitter(self) -> Fitter:
        return self.context.fitter

    def shared[Value](self, name: str, build: Callable[[], Value]) -> Value:
        return self.context.shared(self._step.group if self._step else "", name, build)

    def can_read(self, source: Input | Step) -> bool:
        return self._step is None or input_name(source) in self.graph.readable_by(self._step)

    def _declared(self, source: Input | Step) -> str:
        name = input_name(source)
        if self._step and not self.can_read(name):
            raise LookupError(f"{self._step.name} reads {name}, which is not among its inputs.")
        return name

    def require_needs(self, step: Step) -> None:
        for name in step.needs:
            if name in self.graph.makers and (reason := self.store.skip_reason(name)):
                raise Skipped(reason)
        if reason := step.why_off(self.context.study.settings):
            raise Skipped(reason)

    def make(self, step: Step) -> str | None:
        """Run the step, and keep its tables as `made`. If it is skipped they are empty, and this gives the reason."""
        try:
            self.require_needs(step)
            rows = step.compute(self) or {}
        except Skipped as reason:
            self.made = {schema.name: schema.empty() for schema in step.makes}
            return str(reason)
        if set(rows) != set(step.makes):
            raise TypeError(f"{step.name} must return exactly the tables that it declares.")
        self.made = {schema.name: schema.typed(rows[schema]) for schema in step.makes}
        return None


def naming(problem: str, names: Iterable[str]) -> str | None:
    """A check's words, if any of its subjects has the problem."""
    found = sorted(set(names))
    return f"{problem}: {first_few(found)}." if found else None
