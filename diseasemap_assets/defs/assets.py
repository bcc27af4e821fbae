"""Turns steps into Dagster assets."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import dagster as dg

from diseasemap_assets.analyses.catalogue import open_study
from diseasemap_assets.declarations.steps import Step
from diseasemap_assets.report.publication import GRAPH

from .cards import card_metadata
from .history import is_awaited, versions_shown
from .metadata import Metadata, check_results, outcome_metadata, provenance, release_label
from .observing import CHANGED, PROBLEM, current_roots, last_change, show_as_not_made
from .resources import StudyResource
from .roots import describe_root
from .shape import Shape
from .specs import asset_spec, check_specs
from .work import blocking_problems, make_fits, make_tables
from .workspace import Workspace

NOT_LISTED = {"status": "It is not on this analysis's list."}


def root_assets(folder: Path) -> dg.AssetsDefinition:
    specs = [dg.AssetSpec(name, description=describe_root(name), group_name="study") for name in GRAPH.roots]

    @dg.multi_observable_source_asset(specs=specs, can_subset=True)
    def look_at_study(context: dg.AssetExecutionContext) -> Iterator[dg.ObserveResult]:
        roots = current_roots(open_study(folder))
        if problems := [root.facts[PROBLEM] for root in roots.values() if PROBLEM in root.facts]:
            raise dg.Failure(problems[0])
        for key in context.selected_asset_keys:
            root = roots[key.to_user_string()]
            change, _ = last_change(context.instance, key.to_user_string(), root)
            yield dg.ObserveResult(
                key, {CHANGED: change or "none"} | root.facts, data_version=dg.DataVersion(root.version)
            )

    return look_at_study


def _in_order(step: Step) -> dict[str, int]:
    """Steps run in the order in which they are listed, so that each analysis's design matrices are built once."""
    return {"dagster/priority": -GRAPH.steps.index(step)}


def table_asset(step: Step, shape: Shape) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=step.name, specs=[asset_spec(step, shape)], check_specs=check_specs(step), op_tags=_in_order(step)
    )
    def asset(
        context: dg.AssetExecutionContext, study: StudyResource
    ) -> Iterator[dg.MaterializeResult | dg.AssetCheckResult]:
        with study.step(context) as workspace:
            workspace.require_inputs(step)
            for earlier in GRAPH.ancestors_of(step):
                if earlier.by_disease and earlier not in workspace.fits_shown:
                    _complete_fits(context, earlier, workspace, shape)
            outcome = make_tables(step, workspace)
            metadata = outcome_metadata(step, outcome, workspace)
            checks = list(check_results(step, outcome, workspace))
        if problems := blocking_problems(step, outcome):
            yield from checks
            raise dg.Failure("\n".join(f"The check {name} failed. {problem}" for name, problem in problems.items()))
        version = workspace.versions[step.asset]
        tags = provenance(step, workspace, shape, version)
        yield dg.MaterializeResult(step.asset, metadata, checks, dg.DataVersion(version), tags)
        if outcome.skipped:
            _show_as_not_made(context, step, metadata)

    return asset


def _show_as_not_made(context: dg.AssetExecutionContext, step: Step, metadata: Metadata) -> None:
    if not is_awaited(context.instance, context.run.run_id):  # else the sensor does it later
        show_as_not_made(context.instance, step.asset, metadata)


def fits_asset(step: Step, shape: Shape) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=step.name,
        specs=[asset_spec(step, shape)],
        partitions_def=dg.StaticPartitionsDefinition(shape.diseases),
        backfill_policy=dg.BackfillPolicy.single_run(),
        op_tags=_in_order(step),
    )
    def asset(context: dg.AssetExecutionContext, study: StudyResource) -> Iterator[dg.MaterializeResult]:
        keys = list(context.partition_keys)
        with study.step(context) as workspace:
            workspace.require_inputs(step)
            outcome = make_fits(step, workspace, None if len(keys) == len(shape.diseases) else set(keys))
            version = workspace.versions[step.asset] + ("" if outcome else "-pending")
            metadata = outcome_metadata(step, outcome, workspace) if outcome else release_label(workspace)
            if not (outcome and outcome.skipped):
                for key, card in _cards(step, workspace, keys, is_complete=bool(outcome)).items():
                    context.add_asset_metadata(card, partition_key=key)
        tags = provenance(step, workspace, shape, version)
        yield dg.MaterializeResult(step.asset, metadata, data_version=dg.DataVersion(version), tags=tags)
        if outcome and outcome.skipped:
            _show_as_not_made(context, step, metadata)
        elif len(keys) == len(shape.diseases):
            workspace.fits_shown.add(step)
        elif outcome:
            with study.step(context):
                _complete_fits(context, step, workspace, shape)

    return asset


def _cards(step: Step, workspace: Workspace, keys: Sequence[str], is_complete: bool) -> dict[str, Metadata]:
    assert step.by_disease is not None
    inputs = workspace.inputs(step)
    by_disease = card_metadata(step.by_disease.cards(inputs, is_complete), inputs)
    return {key: by_disease.get(key, NOT_LISTED) for key in keys}


def _complete_fits(context: dg.AssetExecutionContext, step: Step, workspace: Workspace, shape: Shape) -> None:
    """Fits what is missing and brings each partition up to date, as Materialize unsynced leaves partitions out."""
    outcome = workspace.storage.outcome(step) or make_fits(step, workspace)
    assert outcome is not None
    version, metadata = workspace.versions[step.asset], outcome_metadata(step, outcome, workspace)
    shown = versions_shown(context.instance, step.asset, len(shape.diseases))
    if outcome.skipped:
        if shown:
            _show_as_not_made(context, step, metadata)
    elif outdated := [key for key in shape.diseases if shown.get(key) != version]:
        tags = provenance(step, workspace, shape, version)
        # Dagster adds these to a step's own results, and takes an input without one for a new input.
        tags |= {
            f"dagster/input_event_pointer/{each.asset_key.to_user_string()}": "NULL"
            for each in asset_spec(step, shape).deps
        }
        for key, card in _cards(step, workspace, outdated, is_complete=True).items():
            context.log_event(dg.AssetMaterialization(step.asset, metadata=metadata | card, partition=key, tags=tags))
    workspace.fits_shown.add(step)
