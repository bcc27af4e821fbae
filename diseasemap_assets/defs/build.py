"""Assembles a study's definitions. The CLI, the UI and the tests all use this one graph."""

import warnings
from typing import Any

import dagster as dg

from ..errors import StudyError
from ..outcomes.lists import disease_lists, disease_names
from ..refresh import arrivals
from ..study import Release, Study
from . import publication_assets  # noqa: F401  (it registers every stage)
from .assets import as_assets, as_partitioned_asset
from .resources import StudyResource
from .stages import all_stages

JOB = "refresh"
FIT_STAGES = {"risk_factor_fits": "risk_factors", "biomarker_fits": "biomarkers"}
SENSOR_SECONDS = 10


def partition_keys(study: Study, release: Release | None) -> list[str]:
    # A study with labels has no diseases before its first release. A run of all keys fits whatever is listed by then.
    return disease_names(disease_lists(study, release)) or ["all"]


def launch_options(study: Study, release: Release, keys: list[str]) -> dict[str, Any]:
    """A run of every disease. It names its release, so that a newer delivery cannot change it."""
    tags = {"dagster/asset_partition_range_start": keys[0], "dagster/asset_partition_range_end": keys[-1]}
    # Each stage prints its own line. Dagster's events are in the UI, and would bury those lines on the terminal.
    loggers = {"console": {"config": {"log_level": "CRITICAL"}}}
    resources = {"study": {"config": {"folder": str(study.folder), "release": release.name}}}
    return {
        "tags": (tags if study.settings.atlases else {}) | {"release": release.name},
        "run_config": {"resources": resources, "loggers": loggers},
    }


def build_definitions(study: Study, keys: list[str]) -> dg.Definitions:
    partitions = dg.StaticPartitionsDefinition(keys)
    warnings.filterwarnings("ignore", ".*backfill_policy.*", dg.BetaWarning)
    assets = [
        as_partitioned_asset(stage, partitions if FIT_STAGES[stage.name] in study.settings.atlases else None)
        if stage.name in FIT_STAGES
        else as_assets(stage)
        for stage in all_stages()
    ]
    job = dg.define_asset_job(JOB, description="From the release's files to atlas.duckdb and report.html.")

    def due_runs() -> list[dg.RunRequest] | dg.SkipReason:
        try:
            current = Study.at(study.folder)
            ready, reasons = arrivals(current)
            requests = [dg.RunRequest(each.key, **launch_options(current, each.release, keys)) for each in ready]
        except StudyError as error:
            return dg.SkipReason(str(error))
        return requests or dg.SkipReason(" ".join(reasons))

    refresh = study.settings.refresh
    sensor = dg.sensor(
        name="new_release",
        job=job,
        minimum_interval_seconds=SENSOR_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING if refresh.sensor else dg.DefaultSensorStatus.STOPPED,
        description="Starts a run when a release is whole and its atlas is missing or out of date.",
    )(due_runs)
    schedules = []
    if refresh.cron:
        try:
            running = dg.DefaultScheduleStatus.RUNNING
            schedules.append(
                dg.schedule(refresh.cron, name="scheduled_refresh", job=job, default_status=running)(due_runs)
            )
        except dg.DagsterInvalidDefinitionError:
            raise StudyError(
                f'{study.settings_file}: refresh.cron is not a cron schedule such as "0 2 * * *".'
            ) from None
    resources = {"study": StudyResource(folder=str(study.folder))}
    return dg.Definitions(assets, schedules, [sensor], [job], resources, dg.in_process_executor)
