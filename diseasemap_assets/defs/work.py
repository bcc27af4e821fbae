"""Does a step's work, unless it is stored already."""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial

from diseasemap_assets.atlas.contents import published
from diseasemap_assets.atlas.disclosure import opened, results_of
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.declarations.steps import Step
from diseasemap_assets.modelling.inputs import Inputs
from diseasemap_assets.outcomes.lists.finding import names_in
from diseasemap_assets.plumbing.errors import Skipped
from diseasemap_assets.report.previews import preview
from diseasemap_assets.report.publication import publish

from .storage import Outcome
from .workspace import Workspace


class Timer:
    """Says what a step did, with the fits that it made and reused."""

    def __init__(self, step: Step, workspace: Workspace) -> None:
        self._step, self._workspace = step, workspace
        self._start = time.perf_counter()
        self._work_before = workspace.context.work.copy()

    def report(self, skipped: str | None, is_reused: bool) -> None:
        context, reasons_given = self._workspace.context, self._workspace.reasons_given
        work = context.work - self._work_before
        if skipped in reasons_given:
            return
        if skipped:
            reasons_given.add(skipped)
            result = f"skipped: {skipped}"
        elif is_reused:
            result = "unchanged"
        else:
            result = f"{work['computed']:,} computed, {work['reused']:,} reused" if work else ""
        context.progress.say(f"{self._step.name:<28}{time.perf_counter() - self._start:6.1f} s  {result}".rstrip())


def make_tables(step: Step, workspace: Workspace) -> Outcome:
    """If a blocking check fails, nothing is stored."""
    timer = Timer(step, workspace)
    earlier = workspace.storage.reusable_outcome(step)
    outcome = earlier or _make_afresh(step, workspace)
    timer.report(outcome.skipped, is_reused=bool(earlier))
    return outcome


def blocking_problems(step: Step, outcome: Outcome) -> dict[str, str]:
    return {check.__name__: found for check in step.blocking_checks if (found := outcome.problems.get(check.__name__))}


def _make_afresh(step: Step, workspace: Workspace) -> Outcome:
    if step is publish:  # so that a run which is killed as the atlas is replaced leaves no false claim
        workspace.storage.forget(step)
    inputs = workspace.inputs(step)
    outcome = Outcome(inputs.make(step), inputs.notes)
    if not outcome.skipped:
        for schema in step.makes:
            schema.validate(inputs.made[schema.name])
        outcome.n_rows = {name: len(frame) for name, frame in inputs.made.items()}
        checks = [*step.blocking_checks, *step.warnings]
        outcome.problems = {check.__name__: problem for check in checks if (problem := check(inputs))}
        with _results_after(step, inputs) as results:
            outcome.removed = {each.check.__name__: list(each.removed(results)) for each in step.criteria}
            if blocking_problems(step, outcome):
                return outcome
            outcome.summary = step.summarise(results) if step.summarise else {}
            outcome.figure = preview(step.figure, results) if step.figure else None
    workspace.storage.save(step, inputs.made, outcome)
    return outcome


@contextmanager
def _results_after(step: Step, inputs: Inputs) -> Iterator[Results]:
    """All that Dagster is told passes through disclosure control."""
    if step is publish:
        with opened(inputs.context.study.atlas(inputs.release.name)) as results:
            yield results
    else:
        yield results_of(partial(published, inputs))


def make_fits(step: Step, workspace: Workspace, wanted: Collection[str] | None = None) -> Outcome | None:
    """Fits the wanted diseases, or all. There is no outcome while any disease is left."""
    timer = Timer(step, workspace)
    earlier = workspace.storage.outcome(step)
    outcome = earlier or _fit_missing(step, workspace, wanted)
    timer.report(outcome.skipped if outcome else None, is_reused=bool(earlier))
    return outcome


def _fit_missing(step: Step, workspace: Workspace, wanted: Collection[str] | None) -> Outcome | None:
    assert step.by_disease is not None
    inputs, storage = workspace.inputs(step), workspace.storage
    try:
        inputs.require_needs(step)
    except Skipped as reason:
        storage.save(step, {}, outcome := Outcome(str(reason)))
        return outcome
    fitted = {key.disease for key in storage.fits(step.name)}
    unfitted = [name for name in names_in(inputs.lists[step.by_disease.settings.heading]) if name not in fitted]
    if diseases := [name for name in unfitted if wanted is None or name in wanted]:
        storage.add_fits(step, step.compute(inputs, diseases))
    if diseases != unfitted:
        return None
    storage.save(step, {}, outcome := Outcome(notes=inputs.notes))
    return outcome
