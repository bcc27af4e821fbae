"""Assembles a study's definitions. The CLI, the UI and the tests all use this one graph."""

import warnings

import dagster as dg

from diseasemap_assets.study.folder import StudyFolder

from .assets import fits_asset, root_assets, table_asset
from .automation import automation
from .job import refresh_job
from .resources import StudyResource
from .shape import Shape, shape_to_load


def build_definitions(study: StudyFolder, shape: Shape) -> dg.Definitions:
    # Observed assets and column lineage are in beta. A user can do nothing about that, and Dagster is pinned.
    warnings.filterwarnings("ignore", category=dg.BetaWarning)
    steps = [fits_asset(step, shape) if step.by_disease else table_asset(step, shape) for step in shape.steps]
    job = refresh_job()
    resources = {"study": StudyResource(folder=study.folder)}
    graph = dg.Definitions(
        [root_assets(study.folder), *steps], jobs=[job], resources=resources, executor=dg.in_process_executor
    )
    return dg.Definitions.merge(graph, automation(study.folder, shape, job))


def definitions_of(study: StudyFolder) -> dg.Definitions:
    """For the newest release. They load whatever mistakes the study's files have."""
    return build_definitions(study, shape_to_load(study))
