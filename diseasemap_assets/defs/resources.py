"""The resource through which every asset reaches the study."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import dagster as dg
from pydantic import Field, PrivateAttr

from ..errors import safe_message
from ..progress import Progress
from ..study import Study
from ..workspace import Run, open_run


class StudyResource(dg.ConfigurableResource):
    """The study's files, its working tables and the workers that fit diseases, held for the length of a run."""

    folder: str = Field(description="The study's folder.")
    release: str | None = Field(default=None, description="The release to run. Default: the last by name.")
    _held: ExitStack = PrivateAttr(default_factory=ExitStack)
    _run: Run | None = PrivateAttr(default=None)

    def teardown_after_execution(self, context: dg.InitResourceContext) -> None:
        self._held.close()

    @contextmanager
    def step(self, context: dg.AssetExecutionContext) -> Iterator[Run]:
        """The run, with errors put into words that quote no participant before Dagster stores them."""
        try:
            if self._run is None:
                self._run = self._held.enter_context(
                    open_run(Study.at(self.folder), self.release, Progress(context.log.info))
                )
                self._held.enter_context(_as_only_run(context, self._run.study.private() / "running"))
            self._run.progress.log = context.log.info
            yield self._run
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
