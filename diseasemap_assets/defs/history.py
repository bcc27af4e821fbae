"""What Dagster's history says of runs and assets."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import dagster as dg
from filelock import FileLock, Timeout

from diseasemap_assets.plumbing.errors import NO_SPACE_MESSAGE, is_out_of_space
from diseasemap_assets.study.folder import StudyFolder

RELEASE_TAG, DATA_VERSION_TAG = "release", "dagster/data_version"
SECONDS_TO_START = 300
INTERRUPTIONS = (dg.DagsterExecutionInterruptedError.__name__, KeyboardInterrupt.__name__)
Status = dg.DagsterRunStatus
UNFINISHED = [Status.QUEUED, Status.NOT_STARTED, Status.STARTING, Status.STARTED, Status.CANCELING]


def own_instance(instance: dg.DagsterInstance, study: StudyFolder) -> bool:
    """`dagster dev` can be given a Dagster home that holds other work too."""
    return Path(instance.root_directory).resolve() == study.private("dagster")


def _sign_of_life(study: StudyFolder, run_id: str) -> Path:
    return study.private("runs") / run_id


@contextmanager
def showing_life(study: StudyFolder, run_id: str) -> Iterator[None]:
    """A run holds a lock, which the system frees if the process is killed."""
    with FileLock(sign := _sign_of_life(study, run_id), mode=0o600):
        try:
            yield
        finally:
            sign.unlink(missing_ok=True)


def runs_under_way(instance: dg.DagsterInstance, study: StudyFolder) -> list[dg.DagsterRun]:
    """A run that was killed would show as started for ever, so this closes it."""
    under_way = []
    for record in instance.get_run_records(dg.RunsFilter(statuses=UNFINISHED)):
        run = record.dagster_run
        sign = _sign_of_life(study, run.run_id)
        if not sign.exists() and not own_instance(instance, study) and RELEASE_TAG not in run.tags:
            continue
        is_alive = _is_held(sign) if sign.exists() else _may_be_starting(instance, record)
        if is_alive:
            under_way.append(run)
        else:
            instance.report_run_failed(run, "The process was killed. The next run resumes its work.")
            sign.unlink(missing_ok=True)
    return under_way


def _is_held(sign: Path) -> bool:
    try:
        with FileLock(sign, mode=0o600, timeout=0.2):  # another look at it holds it for a moment
            return False
    except Timeout:
        return True


def _may_be_starting(instance: dg.DagsterInstance, record: dg.RunRecord) -> bool:
    run = record.dagster_run
    last_events = instance.get_records_for_run(run.run_id, limit=1, ascending=False).records
    last_heard = last_events[0].timestamp if last_events else record.create_timestamp.timestamp()
    return run.status == Status.QUEUED or time.time() - last_heard < SECONDS_TO_START


def latest_runs(instance: dg.DagsterInstance, limit: int, release: str | None = None) -> list[dg.DagsterRun]:
    """Newest first."""
    of_release = dg.RunsFilter(tags={RELEASE_TAG: release} if release else None)
    return [record.dagster_run for record in instance.get_run_records(of_release, limit)]


def failure_in(step_failures: Iterable[dg.DagsterEvent]) -> str:
    """Why a run failed, or nothing if it was interrupted."""
    problems = []
    for event in step_failures:
        error = event.step_failure_data.error
        if failure := event.step_failure_data.user_failure_data:
            problems.append(failure.description or "")
        elif is_out_of_space(str(error)):  # in Dagster's own history
            problems.append(NO_SPACE_MESSAGE)
        elif error and error.cls_name not in INTERRUPTIONS:
            problems.append(f"Unexpected {error.cls_name} in {event.step_key}. Set DISEASEMAP_DEBUG=1 to see it.")
    return "\n".join(dict.fromkeys(problems))


def failure_of(instance: dg.DagsterInstance, run: dg.DagsterRun) -> str:
    entries = instance.all_logs(run.run_id, of_type=dg.DagsterEventType.STEP_FAILURE)
    return failure_in(entry.get_dagster_event() for entry in entries)


def versions_shown(instance: dg.DagsterInstance, asset: str, n_partitions: int = 1) -> dict[str | None, str | None]:
    """The data version of the asset's latest materialisations, by partition."""
    records = instance.fetch_materializations(dg.AssetKey(asset), limit=n_partitions).records
    events = [record.asset_materialization for record in reversed(records)]
    return {event.partition: (event.tags or {}).get(DATA_VERSION_TAG) for event in events if event}


def is_awaited(instance: dg.DagsterInstance, run_id: str) -> bool:
    """Whether the run is of a backfill of assets that has yet to count its results."""
    run = instance.get_run_by_id(run_id)
    backfill = instance.get_backfill(run.tags.get("dagster/backfill", "")) if run else None
    return bool(backfill and backfill.is_asset_backfill and backfill.status.name == "REQUESTED")
