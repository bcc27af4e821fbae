"""The sensors and the schedule. Each tick that starts nothing says why."""

import json
import os
import threading
import time
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import dagster as dg
from filelock import FileLock

from diseasemap_assets.analyses.catalogue import open_study
from diseasemap_assets.plumbing.errors import safe_message
from diseasemap_assets.study.folder import StudyFolder
from diseasemap_assets.study.settings import RefreshSettings

from .history import RELEASE_TAG, latest_runs, runs_under_way
from .job import QUIET, whole_run_tags
from .observing import PROBLEM, current_roots, observe, withdraw_absent_assets, withdraw_skipped_assets
from .refresh import ATTEMPT_TAG, due_releases
from .shape import Shape, newest_shape

PORT_VARIABLE = "DISEASEMAP_UI_PORT"
SENSOR_SECONDS, CLAIM_SECONDS, RELOAD_SECONDS = 5, 60, 60
Answer = list[dg.RunRequest] | dg.SkipReason


class Watcher:
    """Looks at the study afresh on each tick, for definitions that were loaded with one shape."""

    def __init__(self, folder: Path, loaded: Shape) -> None:
        self._folder, self._loaded = folder, loaded
        self._last_look: tuple[object, Shape] = (None, loaded)
        self._reloaded_at = -float("inf")

    def watch(self, instance: dg.DagsterInstance) -> Answer:
        study = open_study(self._folder)
        under_way = runs_under_way(instance, study)
        roots = current_roots(study)
        changes = observe(instance, roots)
        if problems := [root.facts[PROBLEM] for root in roots.values() if PROBLEM in root.facts]:
            return dg.SkipReason(problems[0])
        said = f"Changed: {', '.join(changes)}." if changes else "Nothing has changed."
        if under_way:
            return dg.SkipReason(said)
        withdraw_absent_assets(instance, study)
        withdraw_skipped_assets(instance)
        return dg.SkipReason(said if self._has_its_shape(study) else f"{said} {self._reload()}")

    def refresh(self, instance: dg.DagsterInstance, most_runs: int | None) -> Answer:
        study = open_study(self._folder)
        # The sensor and the schedule can tick together, and Dagster creates a run only some time after it is asked.
        with FileLock(study.private() / "claim.lock", mode=0o600):
            claim = study.private() / "claim"
            last_run = "".join(run.run_id for run in latest_runs(instance, 1))
            if under_way := runs_under_way(instance, study):
                release = under_way[0].tags.get(RELEASE_TAG)
                of_release = f" of release {release}" if release else ""
                return dg.SkipReason(f"Run {under_way[0].run_id[:8]}{of_release} is under way.")
            if claim.exists() and claim.read_text() == last_run and time.time() - claim.stat().st_mtime < CLAIM_SECONDS:
                return dg.SkipReason("A run is about to start.")
            due, reasons = due_releases(instance, study)
            if not due:
                return dg.SkipReason(" ".join(reasons))
            if not self._has_its_shape(study):
                return dg.SkipReason(self._reload())
            claim.write_text(last_run)
        tags = [whole_run_tags(each.release, self._loaded) | {ATTEMPT_TAG: each.inputs} for each in due[:most_runs]]
        return [dg.RunRequest(run_config=QUIET, tags=each) for each in tags]

    def _has_its_shape(self, study: StudyFolder) -> bool:
        return self._shape(study) == self._loaded

    def _shape(self, study: StudyFolder) -> Shape:
        """The lists are read again only after a change, as that can mean reading a release's labels."""
        state = (current_roots(study), study.settings[RefreshSettings])
        if state != self._last_look[0]:
            self._last_look = (state, newest_shape(study))
        return self._last_look[1]

    def _reload(self) -> str:
        cause = "The diseases, the analyses that are on, or [refresh] changed"
        if not (port := os.environ.get(PORT_VARIABLE)):
            return f"{cause}: choose Reload definitions."
        if time.monotonic() - self._reloaded_at > RELOAD_SECONDS:
            self._reloaded_at = time.monotonic()
            # The reload replaces this very process, so the tick cannot wait for it.
            threading.Thread(target=_reload_definitions, args=[int(port)], daemon=True).start()
        return f"{cause}, so the definitions are being reloaded."


def _reload_definitions(port: int) -> None:
    query = json.dumps({"query": "mutation { reloadWorkspace { __typename } }"}).encode()
    request = urllib.request.Request(f"http://127.0.0.1:{port}/graphql", query, {"Content-Type": "application/json"})
    with suppress(OSError):  # it is asked for again
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=RELOAD_SECONDS).close()


def _in_safe_words(look: Callable[[], Answer]) -> Answer:
    try:
        return look()
    except Exception as error:
        return dg.SkipReason(safe_message(error))


def _in_sight(context: dg.SensorEvaluationContext, answer: Answer) -> Answer:
    """The sensor's page shows its cursor, but a tick's reason only after a click."""
    if isinstance(answer, dg.SkipReason):
        context.update_cursor(answer.skip_message)
    else:
        context.update_cursor(f"Starting a run of release {answer[0].tags[RELEASE_TAG]}.")
    return answer


def automation(folder: Path, shape: Shape, job: Any) -> dg.Definitions:
    watcher = Watcher(folder, shape)
    running, stopped = dg.DefaultSensorStatus.RUNNING, dg.DefaultSensorStatus.STOPPED

    @dg.sensor(minimum_interval_seconds=SENSOR_SECONDS, default_status=running)
    def study_files(context: dg.SensorEvaluationContext) -> Answer:
        """Looks at the study's files and settings, and marks what depends on a change as unsynced. Starts no run."""
        return _in_sight(context, _in_safe_words(lambda: watcher.watch(context.instance)))

    @dg.sensor(
        job=job, minimum_interval_seconds=SENSOR_SECONDS, default_status=running if shape.has_sensor else stopped
    )
    def new_release(context: dg.SensorEvaluationContext) -> Answer:
        """Starts a run when a release is whole and its atlas is missing or out of date."""
        return _in_sight(context, _in_safe_words(lambda: watcher.refresh(context.instance, most_runs=1)))

    def scheduled_refresh(context: dg.ScheduleEvaluationContext) -> Answer:
        """Starts a run for each release that is whole and whose atlas is missing or out of date."""
        return _in_safe_words(lambda: watcher.refresh(context.instance, most_runs=None))

    schedules = []
    if shape.cron:
        schedules.append(
            dg.schedule(shape.cron, job=job, default_status=dg.DefaultScheduleStatus.RUNNING)(scheduled_refresh)
        )
    return dg.Definitions(sensors=[study_files, new_release], schedules=schedules)
