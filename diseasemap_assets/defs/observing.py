"""Tells Dagster the versions of the roots, from which it works out what is stale. They are of the newest release."""

from collections.abc import Mapping
from typing import Any

import dagster as dg

from diseasemap_assets.analyses.catalogue import plan_of
from diseasemap_assets.declarations.steps import COHORT_SETTINGS, EARLIER_ATLAS, RELEASE
from diseasemap_assets.plumbing.errors import StudyError, safe_message
from diseasemap_assets.plumbing.versions import digest
from diseasemap_assets.report.publication import GRAPH, publish
from diseasemap_assets.study.folder import StudyFolder

from .history import DATA_VERSION_TAG, is_awaited, own_instance
from .roots import Root
from .workspace import glance_at

CHANGED, PROBLEM, LOST = "last change", "problem", "lost results"


def current_roots(study: StudyFolder) -> dict[str, Root]:
    """While a file cannot be read, nothing is known to be current. So its root has a version of its own."""
    at_fault = COHORT_SETTINGS
    try:
        plan_of(study)
        at_fault = RELEASE
        workspace = glance_at(study, study.release())
    except (StudyError, OSError) as error:
        problem = safe_message(error)
        return {at_fault: Root(digest(problem), {PROBLEM: problem})}
    if workspace.storage.has_lost_files(publish):  # only the atlas depends on this root, so only it is marked
        facts = workspace.roots[EARLIER_ATLAS].facts | {LOST: "atlas.duckdb or report.html"}
        return workspace.roots | {EARLIER_ATLAS: Root(digest(LOST), facts)}
    return workspace.roots


def last_change(instance: dg.DagsterInstance, name: str, root: Root) -> tuple[str | None, bool]:
    """How the root last changed, if it has been seen before, and whether Dagster has yet to be told."""
    records = instance.fetch_observations(dg.AssetKey(name), limit=1).records
    if not records or not (last := records[0].asset_observation):
        return None, True
    before = {label: str(each.value) for label, each in last.metadata.items()}
    is_new = last.tags.get(DATA_VERSION_TAG) != root.version
    return (_change(before, root.facts) if is_new else before.get(CHANGED)), is_new


def observe(instance: dg.DagsterInstance, roots: dict[str, Root]) -> list[str]:
    """Records the roots that have changed, and says how."""
    changes = []
    for name, root in roots.items():
        change, is_new = last_change(instance, name, root)
        if not is_new:
            continue
        tags = {DATA_VERSION_TAG: root.version, f"{DATA_VERSION_TAG}_is_user_provided": "true"}
        instance.report_runless_asset_event(
            dg.AssetObservation(name, metadata={CHANGED: change or "none"} | root.facts, tags=tags)
        )
        changes.append(f"{name} ({change})" if change else name)
    return changes


def _change(before: dict[str, str], now: dict[str, str]) -> str:
    if PROBLEM in before or PROBLEM in now:
        return "it cannot be read" if PROBLEM in now else "it can be read again"
    changes = [f"{name} removed" for name in before if name not in now and name != CHANGED]
    for name, value in now.items():
        if name not in before:
            changes.append(f"{name} added")
        elif value != before[name]:
            changes.append(
                f"{name} {value}" if value.startswith("modified") else f"{name} from {before[name]} to {value}"
            )
    return "; ".join(changes) or "something that is not shown here"


def withdraw_absent_assets(instance: dg.DagsterInstance, study: StudyFolder) -> None:
    """Dagster would go on listing an asset that has left the graph, as done."""
    off = {step.asset for step in GRAPH.switched_off(study.settings)}
    known = {*GRAPH.roots, *(step.asset for step in GRAPH.steps)}
    is_own = own_instance(instance, study)
    names = {key: key.to_user_string() for key in instance.get_asset_keys()}
    if absent := [key for key, name in names.items() if name in off or (is_own and name not in known)]:
        instance.wipe_assets(absent)


def show_as_not_made(instance: dg.DagsterInstance, asset: str, metadata: Mapping[str, Any]) -> None:
    """Dagster would skip the atlas if an asset before it gave no result. So it gives one, which is then withdrawn."""
    instance.wipe_assets([dg.AssetKey(asset)])
    instance.report_runless_asset_event(dg.AssetObservation(asset, "Not made.", metadata))


def withdraw_skipped_assets(instance: dg.DagsterInstance) -> None:
    """Those that a backfill left, once it has ended. It would have taken a withdrawn result for a failure."""
    for step in GRAPH.steps:
        for record in instance.fetch_materializations(dg.AssetKey(step.asset), limit=1).records:
            event = record.asset_materialization
            if event and "skipped" in event.metadata and not is_awaited(instance, record.run_id):
                show_as_not_made(instance, step.asset, event.metadata)
