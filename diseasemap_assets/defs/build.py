"""Assembles a study's definitions. The CLI, the UI and the tests all use this one graph."""

import warnings
from collections.abc import Callable
from typing import Any

import dagster as dg

from diseasemap_assets.analyses.catalogue import open_study, plan_of
from diseasemap_assets.declarations.steps import Step
from diseasemap_assets.outcomes.lists import disease_lists, names_in
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.report.publication import GRAPH
from diseasemap_assets.study.folder import Release, StudyFolder
from diseasemap_assets.study.settings import RefreshSettings

from .assets import fits_asset, root_assets, table_assets
from .refresh import arrivals
from .resources import StudyResource

JOB = "refresh"
SENSOR_SECONDS = 10


def partition_keys(study: StudyFolder, release: Release | None) -> list[str]:
    # A study with labels has no diseases before its first release. A run of all keys fits whatever is listed by then.
    return names_in(*disease_lists(study, release, plan_of(study)).values()) or ["all"]


def _is_partitioned(step: Step, study: StudyFolder) -> bool:
    return step.by_disease is not None and study.settings[step.by_disease.settings].model_dump()["enabled"]


def launch_options(study: StudyFolder, release: Release, keys: list[str]) -> dict[str, Any]:
    """A run of every disease. It names its release, so that a newer delivery cannot change it."""
    tags = {"release": release.name}
    if any(_is_partitioned(step, study) for step in GRAPH.steps):
        tags |= {"dagster/asset_partition_range_start": keys[0], "dagster/asset_partition_range_end": keys[-1]}
    # Each step prints its own line. Dagster's events are in the UI, and would bury those lines on the terminal.
    loggers = {"console": {"config": {"log_level": "CRITICAL"}}}
    resources = {"study": {"config": {"folder": str(study.folder), "release": release.name}}}
    return {"tags": tags, "run_config": {"resources": resources, "loggers": loggers}}


def build_definitions(study: StudyFolder, keys: list[str]) -> dg.Definitions:
    warnings.filterwarnings("ignore", ".*backfill_policy.*", dg.BetaWarning)
    partitions = dg.StaticPartitionsDefinition(keys)
    assets = [root_assets()]
    for step in GRAPH.steps:
        if step.by_disease:
            assets.append(fits_asset(step, partitions if _is_partitioned(step, study) else None))
        else:
            assets.append(table_assets(step))
    job = dg.define_asset_job(JOB, description="From the release's files to atlas.duckdb and report.html.")

    def due_runs() -> list[dg.RunRequest] | dg.SkipReason:
        try:
            current = open_study(study.folder)
            ready, reasons = arrivals(current)
            requests = [dg.RunRequest(each.key, **launch_options(current, each.release, keys)) for each in ready]
        except StudyError as error:
            return dg.SkipReason(str(error))
        return requests or dg.SkipReason(" ".join(reasons))

    is_sensor_on = study.settings[RefreshSettings].sensor
    sensor = dg.sensor(
        name="new_release",
        job=job,
        minimum_interval_seconds=SENSOR_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING if is_sensor_on else dg.DefaultSensorStatus.STOPPED,
        description="Starts a run when a release is whole and its atlas is missing or out of date.",
    )(due_runs)
    resources = {"study": StudyResource(folder=str(study.folder))}
    return dg.Definitions(assets, _schedules(study, job, due_runs), [sensor], [job], resources, dg.in_process_executor)


def definitions_of(study: StudyFolder) -> dg.Definitions:
    """With the diseases of the latest release, if there is one yet."""
    return build_definitions(study, partition_keys(study, study.release() if study.releases() else None))


def _schedules(study: StudyFolder, job: Any, due_runs: Callable[[], Any]) -> list[dg.ScheduleDefinition]:
    if not (cron := study.settings[RefreshSettings].cron):
        return []
    try:
        schedule = dg.schedule(cron, name="scheduled_refresh", job=job, default_status=dg.DefaultScheduleStatus.RUNNING)
        return [schedule(due_runs)]
    except dg.DagsterInvalidDefinitionError:
        raise StudyError(f'{study.settings_file}: refresh.cron is not a cron schedule such as "0 2 * * *".') from None
