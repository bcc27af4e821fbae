"""The one job, and how a run of it is asked for."""

from typing import Any

import dagster as dg

from diseasemap_assets.study.folder import Release

from .history import RELEASE_TAG
from .shape import Shape

JOB = "refresh"
DESCRIPTION = (
    "From a release's files to atlas.duckdb and report.html. What is up to date is reused. To run an older release, "
    f"add the tag `{RELEASE_TAG}` with its name."
)
# Each step prints its own line. Dagster's events are in the UI, and would bury those lines on the terminal.
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def refresh_job() -> Any:
    return dg.define_asset_job(JOB, description=DESCRIPTION)


def whole_run_tags(release: Release, shape: Shape) -> dict[str, str]:
    """A run of every disease. It names its release, so that a newer delivery cannot change it."""
    tags = {RELEASE_TAG: release.name}
    if any(step.by_disease for step in shape.steps):
        tags["dagster/asset_partition_range_start"] = shape.diseases[0]
        tags["dagster/asset_partition_range_end"] = shape.diseases[-1]
    return tags
