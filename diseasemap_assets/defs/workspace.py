"""One release as it is now: each asset's version, and what is stored under it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from filelock import FileLock, Timeout

from diseasemap_assets.analyses.catalogue import plan_of
from diseasemap_assets.declarations.steps import Step
from diseasemap_assets.modelling.context import Context, listing
from diseasemap_assets.modelling.inputs import Inputs
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.plumbing.progress import Progress
from diseasemap_assets.report.publication import GRAPH, publish
from diseasemap_assets.study.folder import Release, StudyFolder

from .checksums import quick_checksums, remember_checksums
from .roots import roots_of
from .storage import Storage
from .versions import data_versions


class Workspace:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.roots = roots_of(context)
        self.versions = data_versions(self.roots)
        self.storage = Storage(context, self.versions)
        self.reasons_given: set[str] = set()  # one reason can skip many steps, and is printed once
        self.fits_shown: set[Step] = set()  # those whose partitions this run has brought up to date

    @property
    def is_published(self) -> bool:
        return self.storage.outcome(publish) is not None

    def require_inputs(self, step: Step) -> None:
        """Fits need not be run first, as the step that reads them makes any that are missing."""
        outdated = [
            each.asset for each in GRAPH.ancestors_of(step) if not each.by_disease and not self.storage.outcome(each)
        ]
        if outdated:
            raise StudyError(
                f"{step.asset} cannot be made yet for release {self.context.release.name}. First materialize these, "
                f"which are missing or out of date: {', '.join(outdated)}. Or run the job refresh, which makes all "
                "that is out of date. Earlier results are untouched."
            )

    def inputs(self, step: Step) -> Inputs:
        return Inputs(self.context, self.storage, GRAPH, step)


@contextmanager
def open_workspace(study: StudyFolder, release_name: str | None, progress: Progress) -> Iterator[Workspace]:
    """For a run. Runs of one study take turns, wherever they were started."""
    lock = FileLock(study.private() / "run.lock", mode=0o600)
    try:
        held = lock.acquire(timeout=0)
    except Timeout:
        progress.say("Another run of this study is under way; waiting for it.")
        held = lock.acquire()
    with held, closing(Context(study, study.release(release_name), plan_of(study), progress)) as context:
        context.take_delivery()
        remember_checksums(study, context.files, context.checksums)
        workspace = Workspace(context)
        workspace.storage.tidy()
        yield workspace


def glance_at(study: StudyFolder, release: Release) -> Workspace:
    """For looking only. It takes no lock, and reads no large file."""
    context = Context(study, release, plan_of(study), Progress())
    context.files = listing(study, release, context.plan)
    context.checksums = quick_checksums(study, context.files)
    return Workspace(context)
