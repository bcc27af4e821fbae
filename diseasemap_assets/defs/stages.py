"""A stage is a function from working tables to new ones.

Every stage gets the same guards: inputs that are current, outputs that pass their schemas and checks, reuse of
finished work, and a reason when there is too little to work on.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import getdoc
from typing import Any

from ..errors import Skipped, StudyError
from ..report.previews import preview
from ..report.results import Results
from ..schemas import Schema, conform, empty
from ..workspace import Record, Run
from .checks import Check

Metadata = dict[str, Any]
Tables = list[Any]  # the rows, or the frame, of each table that a stage makes
MAKERS: dict[str, Stage] = {}


@dataclass(frozen=True)
class Stage:
    name: str
    group: str
    description: str
    compute: Callable[..., Any]
    makes: Sequence[Schema] = ()
    needs: Sequence[str] = ()  # if one of these was skipped, so is this stage
    uses: Sequence[str] = ()  # these may be empty
    checks: Sequence[Check] = ()
    files: Sequence[str] = ()  # its assets, if they are published files and not tables
    is_reusable: bool = True
    figure: str | None = None
    summarise: Callable[[Run], Metadata] = field(default=lambda run: {})

    @property
    def assets(self) -> list[str]:
        return [str(schema.name) for schema in self.makes] or [*self.files] or [self.name]


def stage(
    group: str,
    makes: Sequence[Schema] = (),
    needs: Sequence[Schema | Stage] = (),
    uses: Sequence[Schema | Stage] = (),
    **options: Any,
) -> Callable[[Callable[..., Any]], Stage]:
    """The function returns the rows of each table in `makes`. Its docstring describes the assets."""

    def register(compute: Callable[..., Any]) -> Stage:
        needed, used = ([str(item.name) for item in items] for items in (needs, uses))
        made = Stage(compute.__name__, group, getdoc(compute) or "", compute, makes, needed, used, **options)
        MAKERS.update(dict.fromkeys(made.assets, made))
        return made

    return register


def all_stages() -> list[Stage]:
    return list({each.name: each for each in MAKERS.values()}.values())


def _require_inputs(stage: Stage, run: Run) -> None:
    for name in (*stage.needs, *stage.uses):
        if run.record(MAKERS[name].name) is None:
            raise StudyError(
                f"{stage.name} needs {name}, which is missing, incomplete or out of date for release "
                f"{run.release.name}. Materialize it first (for all partitions), or run the whole job."
            )
    for name in stage.needs:
        if reason := run.skip_reason(MAKERS[name].name):
            raise Skipped(reason)


def make_tables(stage: Stage, run: Run) -> Record:
    record, run.notes = Record(), []
    try:
        _require_inputs(stage, run)
        outputs = stage.compute(run)
        frames = [conform(schema, rows) for schema, rows in zip(stage.makes, outputs or (), strict=True)]
    except Skipped as reason:
        frames, record.skipped = [empty(schema) for schema in stage.makes], str(reason)
    for schema, frame in zip(stage.makes, frames, strict=True):
        run.save_table(schema, frame)
    record.notes, record.n_rows = run.notes, [len(frame) for frame in frames]
    if not record.skipped:
        record.problems = {check.__name__: problem for check in stage.checks if (problem := check(run))}
        record.summary = stage.summarise(run)
        record.figure = preview(stage.figure, Results(run.published)) if stage.figure else None
    if not record.problems and not stage.files:  # without a record, no later stage runs: in this run or in any other
        run.save_record(stage.name, record)
    return record


def make_fits(stage: Stage, run: Run, diseases: set[str] | None) -> tuple[Record, Mapping[str, Metadata]]:
    """Such a stage takes the diseases to fit (None for all). It gives metadata for each, and whether all are done."""
    record = Record()
    try:
        _require_inputs(stage, run)
        by_disease, is_complete = stage.compute(run, diseases)
    except Skipped as reason:
        record.skipped, by_disease, is_complete = str(reason), {}, True
    if is_complete:
        run.save_record(stage.name, record)
    return record, by_disease
