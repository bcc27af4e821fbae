"""Decides whether a release needs a run, and otherwise says why not. The sensor and the schedule both ask here."""

from dataclasses import dataclass
from itertools import takewhile

import dagster as dg

from diseasemap_assets.plumbing.errors import StudyError, safe_message
from diseasemap_assets.plumbing.versions import digest
from diseasemap_assets.report.publication import GRAPH, publish
from diseasemap_assets.sources.manifests import manifest_entries, seconds_untouched
from diseasemap_assets.study.folder import Release, StudyFolder
from diseasemap_assets.study.settings import ComputeSettings, RefreshSettings

from .history import failure_of, latest_runs, versions_shown
from .versions import code_version_of
from .workspace import Workspace, glance_at

ATTEMPT_TAG = "attempt_on"
MOST_ATTEMPTS, RUNS_RECALLED = 3, 50
BY_HAND = "launch the job refresh yourself"


@dataclass(frozen=True)
class Due:
    release: Release
    inputs: str  # runs that have the same are attempts at one thing


class Waiting(Exception):
    """Why a release gets no run now."""


def due_releases(instance: dg.DagsterInstance, study: StudyFolder) -> tuple[list[Due], list[str]]:
    """Oldest first, and why each other release is left alone.

    An older release keeps the atlas that it has. The newest, and any that has none, follow their files.
    """
    due, reasons = [], []
    releases = study.releases()
    for release in releases:
        try:
            _ = release.settings
            if release == releases[-1] or not study.atlas(release.name).exists():
                due.append(_due(instance, study, release))
        except Waiting as reason:
            reasons.append(f"Release {release.name} {reason}")
        except (StudyError, OSError) as error:
            reasons.append(f"Release {release.name} cannot be run: {safe_message(error)}")
    reasons += [f"Release {name} has no release.toml yet." for name in study.waiting_releases()]
    return due, reasons[::-1] or ["No folder under releases/ has a release.toml."]


def _due(instance: dg.DagsterInstance, study: StudyFolder, release: Release) -> Due:
    workspace = glance_at(study, release)
    if workspace.is_published and _is_shown(instance, workspace):
        raise Waiting("is up to date.")
    manifest = list(manifest_entries(release))
    if absent := [entry.file.name for entry in manifest if not entry.file.exists()]:
        raise Waiting(f"still lacks {absent[0]}, which its manifest lists.")
    files = workspace.context.files
    if seconds_untouched([*files, study.settings_file]) < study.settings[RefreshSettings].settle_seconds:
        raise Waiting("changed a moment ago, and may still be arriving.")
    # By sizes and times, which a run does not change as it does the checksums that are known.
    present = workspace.roots["release"].facts
    settings = (study.settings.of_results(), study.settings[ComputeSettings])
    inputs = digest(release.name, files, present, manifest, settings, code_version_of(publish))
    _require_hope(instance, release, inputs)
    return Due(release, inputs)


def _is_shown(instance: dg.DagsterInstance, workspace: Workspace) -> bool:
    """After a failure, or a run of an older release, Dagster's pages show that until the newest is run again."""
    if not all(run.is_success for run in latest_runs(instance, 1)):
        return False
    for step in GRAPH.steps:
        version = None if workspace.storage.skip_reason(step.asset) else workspace.versions[step.asset]
        if next(iter(versions_shown(instance, step.asset).values()), None) != version:
            return False
    return True


def _require_hope(instance: dg.DagsterInstance, release: Release, inputs: str) -> None:
    """A run that failed would fail again. One that was interrupted is tried again, but not for ever."""
    since_success = takewhile(lambda run: not run.is_success, latest_runs(instance, RUNS_RECALLED, release.name))
    attempts = [run for run in since_success if run.tags.get(ATTEMPT_TAG) == inputs]
    if attempts and (failure := failure_of(instance, attempts[0])):
        raise Waiting(
            f"failed in run {attempts[0].run_id[:8]}: {failure} It is run again once a file or a setting changes. "
            f"If the cause lies elsewhere, mend it and {BY_HAND}."
        )
    if len(attempts) >= MOST_ATTEMPTS:
        raise Waiting(
            f"was interrupted {len(attempts)} times, last in run {attempts[0].run_id[:8]}. If no one stopped it, the "
            f"machine may lack memory: lower threads under [compute]. Or {BY_HAND}."
        )
    last_runs = latest_runs(instance, MOST_ATTEMPTS)
    if [run.tags.get(ATTEMPT_TAG) for run in last_runs if run.is_success] == [inputs] * MOST_ATTEMPTS:
        raise Waiting(f"is still out of date after {MOST_ATTEMPTS} runs. If diseasemap was upgraded, restart the UI.")
