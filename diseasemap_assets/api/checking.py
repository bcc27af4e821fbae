"""`check`: runs the steps that fit nothing, in memory, and says what they found. It writes nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from diseasemap_assets.analyses.catalogue import ANALYSES, STEPS, plan_of
from diseasemap_assets.declarations.analysis import Lines
from diseasemap_assets.declarations.graph import Graph
from diseasemap_assets.modelling.context import Context
from diseasemap_assets.modelling.fits import FitKey
from diseasemap_assets.modelling.inputs import Inputs
from diseasemap_assets.plumbing.progress import Progress
from diseasemap_assets.sources.manifests import verify_manifests
from diseasemap_assets.study.folder import Release, StudyFolder

GRAPH = Graph(STEPS)
MOST_LINES = 80


class Checked(dict[str, pl.DataFrame]):
    """A table for each heading that `diseasemap check` prints, with the columns `finding` and `n`."""

    def __init__(self, release: Release, sections: Mapping[str, Lines], outcome_counts: pl.DataFrame) -> None:
        schema = {"finding": pl.String, "n": pl.Int64}
        super().__init__({heading: pl.DataFrame(lines, schema, orient="row") for heading, lines in sections.items()})
        self.outcome_counts = outcome_counts
        kind = release.settings.format + (", simulated data" if release.settings.simulated else "")
        self._title = f"Release {release.name} ({kind}). Counts are exact: keep this in the secure environment."

    def __repr__(self) -> str:
        return self.text(MOST_LINES)

    def text(self, most_lines: int | None = None) -> str:
        """With up to this many lines under each heading."""
        lines = [self._title]
        for heading, table in self.items():
            if len(table):
                shown = table[:most_lines]
                lines += ["", heading]
                lines += [f"  {finding}" if n is None else f"  {finding}: {n:,}" for finding, n in shown.iter_rows()]
                if n_more := len(table) - len(shown):
                    lines.append(f"  and {n_more:,} more, which `diseasemap check --all` prints")
        return "\n".join([*lines, "", "The inputs are ready to run."])


@dataclass
class InMemory:
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    reasons: dict[str, str | None] = field(default_factory=dict)
    remarks: dict[str, list[str]] = field(default_factory=dict)

    def table(self, name: str) -> pl.DataFrame:
        return self.tables[name]

    def fits(self, name: str) -> dict[FitKey, Any]:
        raise LookupError("A check fits nothing.")

    def skip_reason(self, name: str) -> str | None:
        return self.reasons[name]

    def notes(self, name: str) -> list[str]:
        return self.remarks[name]


def run_unfitted(context: Context) -> InMemory:
    store = InMemory()
    for step in STEPS:
        if step.is_in_check:
            inputs = Inputs(context, store, GRAPH, step)
            store.reasons |= dict.fromkeys(step.outputs, inputs.make(step))
            store.tables |= inputs.made
            store.remarks[step.asset] = inputs.notes
    return store


def check_release(study: StudyFolder, release: Release) -> Checked:
    context = Context(study, release, plan_of(study), Progress())
    _ = context.lists  # a mistake in a list is found before the long read
    verify_manifests(release, {})
    store = run_unfitted(context)
    sections: dict[str, Lines] = {}
    for analysis in ANALYSES:
        for heading, lines in analysis.check(Inputs(context, store, GRAPH)):
            sections.setdefault(heading, []).extend(lines)
    return Checked(release, sections, store.table("outcome_counts"))
