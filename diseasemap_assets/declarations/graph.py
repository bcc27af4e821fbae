"""Steps, and how they depend on each other."""

from collections.abc import Iterable
from typing import Any

from .steps import Step, input_name
from .tables import Schema


class Graph:
    """Steps in running order. An input that none of them makes is a root: the release, or some settings."""

    def __init__(self, steps: Iterable[Step]) -> None:
        self.steps = list(steps)
        self.makers = {name: each for each in self.steps for name in each.outputs}
        self.roots = list(dict.fromkeys(name for each in self.steps for name in each.inputs if name not in self.makers))
        self.schemas = {schema.name: schema for each in self.steps for schema in each.makes}
        self.sections = {input_name(section): section for each in self.steps for section in each.sections}
        self._readable: dict[Step, set[str]] = {}

    def readable_by(self, step: Step) -> set[str]:
        """All that the step's version depends on, and what is made beside those."""
        if step not in self._readable:
            upstream = [self.readable_by(parent) for parent in self.parents_of(step)]
            self._readable[step] = set(step.outputs).union(step.inputs, *upstream)
        return self._readable[step]

    def parents_of(self, step: Step) -> list[Step]:
        return list(dict.fromkeys(self.makers[name] for name in step.inputs if name in self.makers))

    def ancestors_of(self, step: Step) -> list[Step]:
        """In running order."""
        return [each for each in self.steps if each is not step and each.asset in self.readable_by(step)]

    def roots_of(self, step: Step) -> list[str]:
        return [name for name in self.roots if name in self.readable_by(step)]

    def switched_off(self, settings: Any) -> dict[Step, str]:
        """The steps that `study.toml` leaves nothing to do, each with the reason."""
        reasons: dict[Step, str] = {}
        for each in self.steps:
            inherited = (reasons.get(self.makers[name]) for name in each.needs if name in self.makers)
            if reason := next(filter(None, inherited), None) or each.why_off(settings):
                reasons[each] = reason
        return reasons

    def parts_of(self, published_name: str) -> list[Schema]:
        return [schema for schema in self.schemas.values() if schema.published_name == published_name]
