"""The resource through which every asset reaches the study."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import dagster as dg
from pydantic import Field, PrivateAttr

from diseasemap_assets.analyses.catalogue import open_study
from diseasemap_assets.plumbing.errors import StudyError, safe_message
from diseasemap_assets.plumbing.progress import Progress
from diseasemap_assets.study.folder import StudyFolder

from .history import RELEASE_TAG, runs_under_way, showing_life
from .observing import current_roots, observe, withdraw_absent_assets
from .workspace import Workspace, open_workspace


class StudyResource(dg.ConfigurableResource):
    """The study's files, its working tables and the workers that fit diseases, held for the length of a run."""

    folder: dg.ResourceDependency[Path]
    release: str | None = Field(
        default=None, description="The release to run. Default: the tag release, or the newest."
    )
    _held: ExitStack = PrivateAttr(default_factory=ExitStack)
    _workspace: Workspace | None = PrivateAttr(default=None)

    def teardown_after_execution(self, context: dg.InitResourceContext) -> None:
        self._held.close()

    @contextmanager
    def step(self, context: dg.AssetExecutionContext) -> Iterator[Workspace]:
        """The workspace, with errors put into words that quote no participant before Dagster stores them."""
        try:
            self._workspace = self._workspace or self._open(context)
            self._workspace.context.progress.log = context.log.info
            yield self._workspace
            return
        except KeyboardInterrupt, GeneratorExit, dg.DagsterExecutionInterruptedError:
            raise
        except BaseException as error:  # polars reports its own faults outside Exception
            if os.environ.get("DISEASEMAP_DEBUG"):
                raise
            message = safe_message(error)
        failure = dg.Failure(message)
        try:
            raise failure
        finally:
            failure.__context__ = None  # Dagster stores the whole chain of errors

    def _open(self, context: dg.AssetExecutionContext) -> Workspace:
        study, instance = open_study(self.folder), context.instance
        self._held.close()  # an earlier step may have got part of the way
        self._held.enter_context(showing_life(study, context.run.run_id))
        release = self._chosen_release(context, study)
        instance.add_run_tags(context.run.run_id, {RELEASE_TAG: release})
        workspace = self._held.enter_context(open_workspace(study, release, Progress(context.log.info)))
        runs_under_way(instance, study)
        withdraw_absent_assets(instance, study)
        is_newest = study.release() == workspace.context.release
        observe(instance, workspace.roots if is_newest else current_roots(study))
        return workspace

    def _chosen_release(self, context: dg.AssetExecutionContext, study: StudyFolder) -> str:
        tagged = context.run.tags.get(RELEASE_TAG)
        if tagged and self.release and tagged != self.release:
            raise StudyError(f"The run's tag names release {tagged}, but its config names {self.release}; keep one.")
        return study.release(tagged or self.release).name
