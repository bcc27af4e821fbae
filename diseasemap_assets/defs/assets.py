"""Turns steps into Dagster assets."""

import time
from collections.abc import Collection, Iterator
from functools import partial
from inspect import getdoc

import dagster as dg

from diseasemap_assets.atlas.contents import published
from diseasemap_assets.atlas.disclosure import results_of
from diseasemap_assets.declarations.steps import Step
from diseasemap_assets.outcomes.lists import names_in
from diseasemap_assets.plumbing.errors import Skipped
from diseasemap_assets.report.previews import preview
from diseasemap_assets.report.publication import GRAPH

from .metadata import Metadata, asset_spec, card_metadata, outcome_metadata, size_metadata
from .resources import StudyResource, Workspace
from .storage import Outcome
from .versions import describe_root

ROOTS_STEP = "release"


class Timer:
    """Says what a step did, and counts the fits that it made and reused."""

    def __init__(self, name: str, workspace: Workspace) -> None:
        self._name, self._workspace = name, workspace
        self._start = time.perf_counter()
        self._work_before = workspace.context.work.copy()

    def report(self, outcome: Outcome, is_reused: bool) -> Metadata:
        context, reasons_given = self._workspace.context, self._workspace.reasons_given
        work = context.work - self._work_before
        if outcome.skipped:
            result = f"skipped: {outcome.skipped}"
        elif is_reused:
            result = "unchanged"
        else:
            result = f"{work['computed']:,} computed, {work['reused']:,} reused" if work else ""
        if outcome.skipped not in reasons_given:
            context.progress.say(f"{self._name:<28}{time.perf_counter() - self._start:6.1f} s  {result}".rstrip())
        if outcome.skipped:
            reasons_given.add(outcome.skipped)
        return {"fits_computed": work["computed"], "fits_reused": work["reused"]} if work else {}


def _materialised(name: str, workspace: Workspace, metadata: Metadata) -> dg.MaterializeResult:
    metadata = {"release": workspace.context.release.name} | metadata
    return dg.MaterializeResult(
        asset_key=name, metadata=metadata, data_version=dg.DataVersion(workspace.versions[name])
    )


def _in_order(step: Step) -> dict[str, int]:
    """Steps run in the order in which they are listed, so that each analysis's design matrices are built once."""
    return {"dagster/priority": -GRAPH.steps.index(step)}


def root_assets() -> dg.AssetsDefinition:
    specs = [dg.AssetSpec(name, description=describe_root(name), group_name="study") for name in GRAPH.roots]

    @dg.multi_asset(name=ROOTS_STEP, specs=specs)
    def assets(context: dg.AssetExecutionContext, study: StudyResource) -> Iterator[dg.MaterializeResult]:
        with study.step(context) as workspace:
            results = [_materialised(name, workspace, {}) for name in GRAPH.roots]
        yield from results

    return assets


def _make_tables(step: Step, workspace: Workspace) -> tuple[Outcome, dict[str, str]]:
    """The outcome, and the problem that each failing check found. With any, nothing is stored."""
    inputs = workspace.inputs(step)
    outcome = Outcome(inputs.make(step), inputs.notes)
    outcome.n_rows = {name: len(frame) for name, frame in inputs.made.items()}
    if not outcome.skipped:
        for schema in step.makes:
            schema.validate(inputs.made[schema.name])
        if problems := {check.__name__: problem for check in step.checks if (problem := check(inputs))}:
            return outcome, problems
        outcome.summary = step.summarise(inputs) if step.summarise else {}
        outcome.figure = preview(step.figure, results_of(partial(published, inputs))) if step.figure else None
    if not step.files:
        workspace.storage.save(step, inputs.made, outcome)
    return outcome, {}


def table_assets(step: Step) -> dg.AssetsDefinition:
    specs = [asset_spec(step, name) for name in step.assets]
    check_specs = [
        dg.AssetCheckSpec(check.__name__, asset=step.assets[0], description=getdoc(check), blocking=True)
        for check in step.checks
    ]

    @dg.multi_asset(name=step.name, specs=specs, check_specs=check_specs, op_tags=_in_order(step))
    def assets(
        context: dg.AssetExecutionContext, study: StudyResource
    ) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
        with study.step(context) as workspace:
            timer = Timer(step.name, workspace)
            earlier = None if step.reads_results else workspace.storage.outcome(step.assets[0])
            outcome, problems = (earlier, {}) if earlier else _make_tables(step, workspace)
            about = timer.report(outcome, is_reused=bool(earlier)) | outcome_metadata(outcome)
        for name in step.assets:
            size = size_metadata(name, outcome, workspace.context.disclosure)
            is_described = name == step.assets[0] or outcome.skipped
            yield _materialised(name, workspace, about | size if is_described else size)
        for spec in check_specs:
            problem = problems.get(spec.name)
            yield dg.AssetCheckResult(
                passed=not problem, asset_key=spec.asset_key, check_name=spec.name, description=problem
            )

    return assets


def _make_fits(step: Step, workspace: Workspace, wanted: Collection[str] | None) -> tuple[Outcome, dict[str, Metadata]]:
    """Fit the wanted diseases (None for all) that are not fitted yet. The asset is current once none is left."""
    assert step.by_disease is not None
    inputs, storage = workspace.inputs(step), workspace.storage
    try:
        inputs.require_needs(step)
    except Skipped as reason:
        storage.save(step, {}, outcome := Outcome(str(reason)))
        return outcome, {}
    fitted = {key.disease for key in storage.fits(step.name)}
    unfitted = [name for name in names_in(inputs.lists[step.by_disease.settings.heading]) if name not in fitted]
    if diseases := [name for name in unfitted if wanted is None or name in wanted]:
        storage.add_fits(step, step.compute(inputs, diseases))
    is_complete = diseases == unfitted
    if is_complete and storage.outcome(step.name) is None:
        storage.save(step, {}, Outcome(notes=inputs.notes))
    return Outcome(notes=inputs.notes), card_metadata(step.by_disease.cards(inputs, is_complete), inputs)


def fits_asset(step: Step, partitions: dg.StaticPartitionsDefinition | None) -> dg.AssetsDefinition:
    """With no `partitions`, which spares an analysis that is off their cost, it takes every disease."""
    policy = dg.BackfillPolicy.single_run() if partitions else None

    @dg.multi_asset(
        name=step.name,
        specs=[asset_spec(step, step.name)],
        partitions_def=partitions,
        backfill_policy=policy,
        op_tags=_in_order(step),
    )
    def asset(context: dg.AssetExecutionContext, study: StudyResource) -> dg.MaterializeResult:
        keys = list(context.partition_keys) if partitions else []
        is_everything = not partitions or len(keys) == len(partitions.get_partition_keys())
        with study.step(context) as workspace:
            timer = Timer(step.name, workspace)
            was_current = workspace.storage.outcome(step.name) is not None
            outcome, by_disease = _make_fits(step, workspace, None if is_everything else set(keys))
            about = timer.report(outcome, is_reused=was_current) | outcome_metadata(outcome)
        not_fitted = {"status": outcome.skipped or "not on this analysis's list"}
        for key in keys:
            context.add_asset_metadata(by_disease.get(key, not_fitted), partition_key=key)
        return _materialised(step.name, workspace, about)

    return asset
