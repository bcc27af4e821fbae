"""Tells Dagster the versions of the roots, from which it works out what is stale. They are of the newest release."""

import dagster as dg

from diseasemap_assets.analyses.catalogue import plan_of
from diseasemap_assets.declarations.steps import COHORT_SETTINGS, RELEASE
from diseasemap_assets.plumbing.errors import StudyError, safe_message
from diseasemap_assets.plumbing.versions import digest
from diseasemap_assets.report.publication import GRAPH
from diseasemap_assets.study.folder import StudyFolder

from .history import DATA_VERSION_TAG, own_instance
from .roots import Root
from .workspace import glance_at

CHANGED, PROBLEM = "last change", "problem"


def current_roots(study: StudyFolder) -> dict[str, Root]:
    """While a file cannot be read, nothing is known to be current. So its root has a version of its own."""
    at_fault = COHORT_SETTINGS
    try:
        plan_of(study)
        at_fault = RELEASE
        return glance_at(study, study.release()).roots
    except (StudyError, OSError) as error:
        problem = safe_message(error)
        return {at_fault: Root(digest(problem), {PROBLEM: problem})}


def observe(instance: dg.DagsterInstance, roots: dict[str, Root]) -> list[str]:
    """Records the roots that have changed, and says how."""
    changes = []
    for name, root in roots.items():
        records = instance.fetch_observations(dg.AssetKey(name), limit=1).records
        last = records[0].asset_observation if records else None
        if last and last.tags.get(DATA_VERSION_TAG) == root.version:
            continue
        change = (
            _change({name: str(each.value) for name, each in last.metadata.items()}, root.facts) if last else "none"
        )
        tags = {DATA_VERSION_TAG: root.version, f"{DATA_VERSION_TAG}_is_user_provided": "true"}
        instance.report_runless_asset_event(
            dg.AssetObservation(name, metadata={CHANGED: change} | root.facts, tags=tags)
        )
        changes.append(f"{name} ({change})" if last else name)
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
