"""The resource through which every asset reaches the study."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import dagster as dg
from filelock import FileLock, Timeout
from pydantic import Field, PrivateAttr

from diseasemap_assets.analyses.catalogue import open_study, plan_of
from diseasemap_assets.declarations.steps import Step
from diseasemap_assets.modelling.context import Context
from diseasemap_assets.modelling.inputs import Inputs
from diseasemap_assets.plumbing.errors import safe_message
from diseasemap_assets.plumbing.progress import Progress
from diseasemap_assets.report.publication import GRAPH
from diseasemap_assets.study.folder import StudyFolder

from .storage import Storage
from .versions import data_versions


@dataclass(frozen=True)
class Workspace:
    """What a run holds: the release, each asset's current version, and where assets are kept."""

    context: Context
    versions: dict[str, str]
    storage: Storage
    reasons_given: set[str] = field(default_factory=set)  # one reason can skip many steps, and is printed once

    def inputs(self, step: Step) -> Inputs:
        self.storage.require(step.inputs, step.name)
        return Inputs(self.context, self.storage, GRAPH, step)


@contextmanager
def open_workspace(study: StudyFolder, release_name: str | None, progress: Progress) -> Iterator[Workspace]:
    """Runs of one study take turns, wherever they were started."""
    lock = FileLock(study.private() / "run.lock", mode=0o600)
    try:
        held = lock.acquire(timeout=0)
    except Timeout:
        progress.say("Another run of this study is under way; waiting for it.")
        held = lock.acquire()
    with held, closing(Context(study, study.release(release_name), plan_of(study), progress)) as context:
        context.take_delivery()
        versions = data_versions(context, GRAPH)
        yield Workspace(context, versions, Storage(context, GRAPH, versions))


class StudyResource(dg.ConfigurableResource):
    """The study's files, its working tables and the workers that fit diseases, held for the length of a run."""

    folder: str = Field(description="The study's folder.")
    release: str | None = Field(default=None, description="The release to run. Default: the last by name.")
    _held: ExitStack = PrivateAttr(default_factory=ExitStack)
    _workspace: Workspace | None = PrivateAttr(default=None)

    def teardown_after_execution(self, context: dg.InitResourceContext) -> None:
        self._held.close()

    @contextmanager
    def step(self, context: dg.AssetExecutionContext) -> Iterator[Workspace]:
        """The workspace, with errors put into words that quote no participant before Dagster stores them."""
        try:
            if self._workspace is None:
                study = open_study(self.folder)
                self._workspace = self._held.enter_context(
                    open_workspace(study, self.release, Progress(context.log.info))
                )
                self._held.enter_context(_as_only_run(context, study.private() / "running"))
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


@contextmanager
def _as_only_run(context: dg.AssetExecutionContext, marker: Path) -> Iterator[None]:
    """A run that was killed while it held the study would show as started for ever, so its successor closes it."""
    killed = context.instance.get_run_by_id(marker.read_text()) if marker.exists() else None
    if killed and not killed.is_finished:
        context.instance.report_run_failed(killed, "The process was killed. The next run resumed its work.")
    marker.write_text(context.run.run_id)
    yield
    marker.unlink()
