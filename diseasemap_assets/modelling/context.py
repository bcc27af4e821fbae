"""One release of a study, as every step of a run or a check sees it."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from diseasemap_assets.cohort.inputs import named_files
from diseasemap_assets.cohort.plan import Plan
from diseasemap_assets.declarations.counts import Disclosure
from diseasemap_assets.outcomes.lists.finding import DiseaseLists, disease_lists, list_files, records_wanted
from diseasemap_assets.outcomes.vocabularies import coding_of
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.plumbing.progress import Progress
from diseasemap_assets.sources.kinds import Wanted
from diseasemap_assets.sources.manifests import Listing, checksum, seconds_untouched, stamp_of, verify_manifests
from diseasemap_assets.sources.records import data_files
from diseasemap_assets.study.folder import Release, StudyFolder
from diseasemap_assets.study.settings import ComputeSettings

from .fitter import Fitter, dask_workers, local_workers

SETTLE_SECONDS = 1.0


class Context:
    def __init__(self, study: StudyFolder, release: Release, plan: Plan, progress: Progress) -> None:
        self.study, self.release, self.plan, self.progress = study, release, plan, progress
        self.coding = coding_of(release)
        self.disclosure = Disclosure(study.disclosure_threshold(release))
        self.files: Listing = {}
        self.checksums: dict[Path, str] = {}  # a check takes none
        self.work: Counter[str] = Counter()
        self._held = ExitStack()
        self._shared_by = ""
        self._shared: dict[str, Any] = {}

    def take_delivery(self) -> None:
        """Wait until the files hold still, take their checksums, and verify any manifest."""
        self.files = listing(self.study, self.release, self.plan)
        while (seconds := seconds_untouched(self.files)) < SETTLE_SECONDS:
            time.sleep(SETTLE_SECONDS - max(seconds, 0))
            before, self.files = self.files, listing(self.study, self.release, self.plan)
            if self.files == before:
                break
            self.progress.say(f"Release {self.release.name} is still being copied; waiting.")
        with self.progress.bar("Computing checksums", None):
            self.checksums = {path: checksum(path) for path in self.files}
        verify_manifests(self.release, self.checksums)

    def require_unchanged_files(self) -> None:
        now = listing(self.study, self.release, self.plan)
        if changed := sorted({path for path, _ in now.items() ^ self.files.items()}):
            raise StudyError(
                f"{changed[0]} changed during the run, so nothing was published. Run again once it is whole."
            )

    @cached_property
    def lists(self) -> DiseaseLists:
        return disease_lists(self.study, self.release, self.plan)

    @cached_property
    def wanted(self) -> Wanted:
        return records_wanted(self.study, self.release, self.plan)

    @cached_property
    def fitter(self) -> Fitter:
        compute = self.study.settings[ComputeSettings]
        workers = dask_workers(compute.scheduler) if compute.scheduler else local_workers(compute.threads)
        return Fitter(self._held.enter_context(workers), self.study.private("estimates"), self.progress, self.work)

    def shared[Value](self, group: str, name: str, build: Callable[[], Value]) -> Value:
        """Something large that a group's steps all need. It is let go when another group asks for its own."""
        if group != self._shared_by:
            self._shared_by, self._shared = group, {}
        if name not in self._shared:
            self._shared[name] = build()
        return cast(Value, self._shared[name])

    def close(self) -> None:
        self._held.close()


def release_inputs(study: StudyFolder, release: Release, plan: Plan) -> list[Path]:
    """The files that the cohort is made from, and those for validation."""
    files = [release.settings_file, *data_files(release), *release.validation_files(), *study.withdrawal_files()]
    return [*files, *named_files(study, release, plan)]


def listing(study: StudyFolder, release: Release, plan: Plan) -> Listing:
    """Every file that can change the results, but for `study.toml`, which counts by what it says."""
    files = [*release_inputs(study, release, plan), *list_files(study, plan)]
    return dict(sorted({path.resolve(): stamp_of(path) for path in files}.items()))
