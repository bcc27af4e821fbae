"""What Dagster is told of each materialisation and check. An outcome has passed through disclosure control."""

from collections.abc import Iterator
from inspect import getdoc
from typing import Any

import dagster as dg

from diseasemap_assets.declarations.steps import Criterion, Step
from diseasemap_assets.declarations.text import counted, first_few
from diseasemap_assets.report.publication import GRAPH, publish

from .history import DATA_VERSION_TAG
from .shape import Shape
from .storage import Outcome
from .versions import code_version_of
from .workspace import Workspace

Metadata = dict[str, Any]


def release_label(workspace: Workspace) -> Metadata:
    release, newest = workspace.context.release, workspace.context.study.release()
    label = release.name if release == newest else f"{release.name} (OLDER: the current release is {newest.name})"
    return {"release": label} | ({"data": "simulated"} if release.settings.simulated else {})


def provenance(step: Step, workspace: Workspace, shape: Shape, version: str) -> dict[str, str]:
    """The versions that were read. Left to itself, Dagster would record those of the newest release."""
    parents = [each.asset for each in shape.parents_of(step) if not workspace.storage.skip_reason(each.asset)]
    tags = {
        f"dagster/input_data_version/{name}": workspace.versions[name] for name in [*GRAPH.roots_of(step), *parents]
    }
    own = {DATA_VERSION_TAG: version, f"{DATA_VERSION_TAG}_is_user_provided": "true"}
    return tags | own | {"dagster/code_version": code_version_of(step)}


def outcome_metadata(step: Step, outcome: Outcome, workspace: Workspace) -> Metadata:
    metadata = release_label(workspace)
    if outcome.skipped:
        return metadata | {"skipped": outcome.skipped}
    metadata |= {path.name: dg.MetadataValue.path(path) for path in reversed(step.publishes(workspace.context))}
    for name, value in (outcome.summary | {"note": outcome.notes + outcome.summary.get("note", [])}).items():
        if isinstance(value, list):  # Dagster hides longer forms behind a link
            metadata |= {f"{name} {number}": sentence for number, sentence in enumerate(value, 1)}
        elif value is not None:
            metadata[name] = value
    if step is publish:
        metadata |= _key_counts(workspace)
    if outcome.figure:
        metadata["figure"] = dg.MetadataValue.md(outcome.figure)
    # The rows of a participant-level table can be a count of people, and are left out.
    sizes = [f"{name} {n:,}" for name, n in outcome.n_rows.items() if not GRAPH.schemas[name].is_private]
    return metadata | ({"rows": ", ".join(sizes)} if sizes else {})


def _key_counts(workspace: Workspace) -> Metadata:
    outcomes = filter(None, map(workspace.storage.outcome, GRAPH.ancestors_of(publish)))
    return {name: value for each in outcomes for name, value in each.summary.items() if isinstance(value, int | float)}


def check_results(step: Step, outcome: Outcome, workspace: Workspace) -> Iterator[dg.AssetCheckResult]:
    criteria = {each.check: each for each in step.criteria}
    for check in [*step.blocking_checks, *step.warnings]:
        name, metadata = check.__name__, release_label(workspace)
        description = problem = outcome.problems.get(name)
        if outcome.skipped:
            description = f"There was nothing to check. {outcome.skipped}"
        elif check in criteria:
            criterion, removed = criteria[check], outcome.removed[name]
            metadata |= _about(criterion, removed, workspace)
            names = f": {first_few(removed)}" if removed else ""
            description = problem or f"Removed {counted(len(removed), criterion.noun)}{names}"
        yield dg.AssetCheckResult(
            passed=not problem,
            asset_key=step.asset,
            check_name=name,
            description=description,
            metadata=metadata,
            severity=dg.AssetCheckSeverity.WARN if check in step.warnings else dg.AssetCheckSeverity.ERROR,
        )


def _about(criterion: Criterion, removed: list[str], workspace: Workspace) -> Metadata:
    values = workspace.context.study.settings.model_dump(mode="json")
    settings = [f"{name} = {values[name.split('.')[0]][name.split('.')[1]]}" for name in criterion.settings]
    about: Metadata = {"rule": getdoc(criterion.check), "place in the paper": criterion.source}
    about |= {"settings": ", ".join(settings)} if settings else {}
    return about | {f"{criterion.noun}s removed": len(removed), "which": ", ".join(removed) or "none"}
