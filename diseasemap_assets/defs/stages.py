"""A stage is a function from working tables to new ones. This module turns stages into Dagster assets.

It gives every stage the same guards: inputs that are current, outputs that pass their schemas and checks, reuse of
finished work, and a reason when there is too little to work on.
"""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from inspect import getdoc
from typing import Any

import dagster as dg

from ..errors import Skipped, StudyError
from ..report.previews import preview
from ..report.results import Results
from ..schemas import Schema, conform, empty, is_private
from ..workspace import Run
from .checks import Check
from .resources import StudyResource

Metadata = dict[str, Any]
MAKERS: dict[str, "Stage"] = {}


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
    is_reusable: bool = True
    figure: str | None = None
    summarise: Callable[[Run], Metadata] = field(default=lambda run: {})

    @property
    def assets(self) -> list[str]:
        return [str(schema.name) for schema in self.makes] or [self.name]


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
        if reason := (run.record(MAKERS[name].name) or {})["skipped"]:
            raise Skipped(reason)


def _execute(stage: Stage, run: Run) -> dict[str, Any]:
    record: dict[str, Any] = {"skipped": None, "problems": {}, "summary": {}}
    run.notes = []
    try:
        _require_inputs(stage, run)
        outputs = stage.compute(run)
        frames = [conform(schema, rows) for schema, rows in zip(stage.makes, outputs or (), strict=True)]
    except Skipped as reason:
        frames, record["skipped"] = [empty(schema) for schema in stage.makes], str(reason)
    for schema, frame in zip(stage.makes, frames, strict=True):
        run.save_table(schema, frame)
    record |= {"notes": run.notes, "n_rows": [len(frame) for frame in frames]}
    if not record["skipped"]:
        record["problems"] = {check.__name__: problem for check in stage.checks if (problem := check(run))}
        record["summary"] = stage.summarise(run)
        record["figure"] = preview(stage.figure, Results(run.published)) if stage.figure else None
    if not record["problems"]:  # without a record, no later stage runs: in this run or in any other
        run.require_unchanged_inputs()
        run.save_record(stage.name, record)
    return record


class _Timer:
    """Says what a stage did, and counts the fits that it made and reused."""

    def __init__(self, run: Run) -> None:
        self.run, self.start, self.counts = run, time.perf_counter(), dict(run.work)

    def report(self, name: str, outcome: str | None) -> Metadata:
        work = {kind: self.run.work[kind] - self.counts.get(kind, 0) for kind in ("computed", "reused")}
        fits = f"{work['computed']:,} computed, {work['reused']:,} reused" if any(work.values()) else ""
        if not (outcome and outcome.startswith("skipped") and outcome in self.run.said):  # one reason can skip many
            self.run.progress.say(f"{name:<28}{time.perf_counter() - self.start:6.1f} s  {outcome or fits}".rstrip())
        self.run.said.add(outcome)
        return {
            "release": self.run.release.name,
            "stage_fits_computed": work["computed"],
            "stage_fits_reused": work["reused"],
        }


def _spec(stage: Stage, name: str, schema: Schema | None) -> dg.AssetSpec:
    description, metadata = stage.description, {}
    if schema is not None:
        privacy = " It is participant-level, so it stays in the working folder." if is_private(schema) else ""
        description = f"{schema.description}{privacy}\n\nMade by `{stage.name}`: {stage.description}"
        columns = [
            dg.TableColumn(
                column, str(about.dtype), about.description, dg.TableColumnConstraints(nullable=about.nullable)
            )
            for column, about in schema.columns.items()
        ]
        metadata = {"dagster/column_schema": dg.TableSchema(columns)}
    kinds = {"parquet"} if schema is not None else {"python"}
    return dg.AssetSpec(
        name,
        deps=[*stage.needs, *stage.uses],
        description=description,
        metadata=metadata,
        group_name=stage.group,
        kinds=kinds,
    )


def _size(run: Run, schema: Schema, n_rows: int) -> Metadata:
    return {"rows": run.disclosure.text(n_rows)} if is_private(schema) else {"dagster/row_count": n_rows}


def _in_order(stage: Stage) -> dict[str, int]:
    """Stages run in the order in which they are written, so that each atlas's design matrices are built once."""
    return {"dagster/priority": -all_stages().index(stage)}


def as_assets(stage: Stage) -> dg.AssetsDefinition:
    schemas: list[Schema | None] = [*stage.makes] or [None]
    check_specs = [
        dg.AssetCheckSpec(check.__name__, asset=stage.assets[0], description=getdoc(check), blocking=True)
        for check in stage.checks
    ]

    @dg.multi_asset(
        name=stage.name,
        specs=[_spec(stage, *pair) for pair in zip(stage.assets, schemas, strict=True)],
        check_specs=check_specs,
        op_tags=_in_order(stage),
    )
    def assets(
        context: dg.AssetExecutionContext, study: StudyResource
    ) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
        with study.step(context) as run:
            timer, earlier = _Timer(run), run.record(stage.name) if stage.is_reusable else None
            record = earlier or _execute(stage, run)
            outcome = f"skipped: {record['skipped']}" if record["skipped"] else "unchanged" if earlier else None
            about = timer.report(stage.name, outcome) | record["summary"]
        about |= {"skipped": record["skipped"]} if record["skipped"] else {}
        about |= {"notes": " ".join(record["notes"])} if record["notes"] else {}
        about |= {"figure": dg.MetadataValue.md(record["figure"])} if record.get("figure") else {}
        for position, (name, schema) in enumerate(zip(stage.assets, schemas, strict=True)):
            own = about if position == 0 or record["skipped"] else {"release": run.release.name}
            size = {} if schema is None else _size(run, schema, record["n_rows"][position])
            yield dg.MaterializeResult(asset_key=name, metadata=own | size)
        for spec in check_specs:
            problem = record["problems"].get(spec.name)
            yield dg.AssetCheckResult(
                passed=problem is None, asset_key=spec.asset_key, check_name=spec.name, description=problem
            )

    return assets


def as_partitioned_asset(stage: Stage, partitions: dg.StaticPartitionsDefinition | None) -> dg.AssetsDefinition:
    """For a stage that fits diseases. It takes their names (None for all), and gives metadata for each.

    With no `partitions`, which is how a disabled atlas avoids their cost, the stage always takes all.
    """
    policy = dg.BackfillPolicy.single_run() if partitions else None
    spec = _spec(stage, stage.name, None)

    @dg.multi_asset(
        name=stage.name, specs=[spec], partitions_def=partitions, backfill_policy=policy, op_tags=_in_order(stage)
    )
    def asset(context: dg.AssetExecutionContext, study: StudyResource) -> dg.MaterializeResult:
        keys = list(context.partition_keys) if partitions else []
        is_everything = not partitions or len(keys) == len(partitions.get_partition_keys())
        with study.step(context) as run:
            timer, reason = _Timer(run), None
            earlier = run.record(stage.name)
            by_disease: Mapping[str, Metadata] = {}
            try:
                _require_inputs(stage, run)
                by_disease, is_complete = stage.compute(run, None if is_everything else set(keys))
            except Skipped as skipped:
                reason, is_complete = str(skipped), True
            if is_complete:
                run.require_unchanged_inputs()
                run.save_record(stage.name, {"skipped": reason, "notes": []})
            about = timer.report(stage.name, f"skipped: {reason}" if reason else "unchanged" if earlier else None)
        for key in keys:
            context.add_asset_metadata(
                by_disease.get(key, {"status": reason or "not on this atlas's list"}), partition_key=key
            )
        return dg.MaterializeResult(metadata=about)

    return asset
