"""Turns stages into Dagster assets."""

import time
from collections.abc import Iterator
from inspect import getdoc

import dagster as dg

from ..schemas import Schema, is_private
from ..workspace import Record, Run
from .resources import StudyResource
from .stages import Metadata, Stage, all_stages, make_fits, make_tables


class _Timer:
    """Says what a stage did, and counts the fits that it made and reused."""

    def __init__(self, stage: Stage, run: Run) -> None:
        self.name, self.run, self.start, self.work = stage.name, run, time.perf_counter(), run.work.copy()
        self.earlier = run.record(stage.name) if stage.is_reusable else None

    def report(self, record: Record) -> Metadata:
        run, work = self.run, self.run.work - self.work
        fits = f"{work['computed']:,} computed, {work['reused']:,} reused" if work else ""
        outcome = f"skipped: {record.skipped}" if record.skipped else "unchanged" if self.earlier else fits
        if record.skipped not in run.reasons_given:  # one reason can skip many stages
            run.progress.say(f"{self.name:<28}{time.perf_counter() - self.start:6.1f} s  {outcome}".rstrip())
        run.reasons_given |= {record.skipped} - {None}
        about = {"release": run.release.name} | {f"stage_fits_{kind}": work[kind] for kind in ("computed", "reused")}
        remarks = {"skipped": record.skipped, "notes": " ".join(record.notes)}
        figure = {"figure": dg.MetadataValue.md(record.figure)} if record.figure else {}
        return about | record.summary | {name: text for name, text in remarks.items() if text} | figure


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
    earlier_files = stage.files[: stage.files.index(name)] if name in stage.files else []
    return dg.AssetSpec(
        name,
        deps=earlier_files or [*stage.needs, *stage.uses],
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
    schemas: list[Schema | None] = [*stage.makes] or [None] * len(stage.assets)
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
            timer = _Timer(stage, run)
            record = timer.earlier or make_tables(stage, run)
            about = timer.report(record)
        for position, (name, schema) in enumerate(zip(stage.assets, schemas, strict=True)):
            own = about if position == 0 or record.skipped else {"release": run.release.name}
            size = {} if schema is None else _size(run, schema, record.n_rows[position])
            yield dg.MaterializeResult(asset_key=name, metadata=own | size)
        for spec in check_specs:
            problem = record.problems.get(spec.name)
            yield dg.AssetCheckResult(
                passed=problem is None, asset_key=spec.asset_key, check_name=spec.name, description=problem
            )

    return assets


def as_partitioned_asset(stage: Stage, partitions: dg.StaticPartitionsDefinition | None) -> dg.AssetsDefinition:
    """For a stage that fits diseases. With no `partitions`, which spares a disabled atlas their cost, it takes all."""
    policy = dg.BackfillPolicy.single_run() if partitions else None
    spec = _spec(stage, stage.name, None)

    @dg.multi_asset(
        name=stage.name, specs=[spec], partitions_def=partitions, backfill_policy=policy, op_tags=_in_order(stage)
    )
    def asset(context: dg.AssetExecutionContext, study: StudyResource) -> dg.MaterializeResult:
        keys = list(context.partition_keys) if partitions else []
        is_everything = not partitions or len(keys) == len(partitions.get_partition_keys())
        with study.step(context) as run:
            timer = _Timer(stage, run)
            record, by_disease = make_fits(stage, run, None if is_everything else set(keys))
            about = timer.report(record)
        for key in keys:
            context.add_asset_metadata(
                by_disease.get(key, {"status": record.skipped or "not on this atlas's list"}), partition_key=key
            )
        return dg.MaterializeResult(metadata=about)

    return asset
