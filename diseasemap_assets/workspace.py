"""One run's view of a study: its inputs, its working tables, and the record of which stages are done.

A release's working folder belongs to one fingerprint of inputs, settings and code. It is emptied when that changes,
so nothing stale can be read. Fits are kept apart, by their own fingerprints, and outlive it.
"""

import json
import pickle
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl
from filelock import FileLock, Timeout

from .atlas.disclosure import Disclosure
from .atlas.file import provenance
from .errors import StudyError
from .files import PARTIAL, replacing
from .fingerprints import checksum, code_version, digest, listing, seconds_untouched, verify_manifests
from .fitting import Fitter, dask_workers, local_workers
from .outcomes.lists import DiseaseLists, disease_lists
from .outcomes.vocabularies import VOCABULARIES
from .progress import Progress
from .schemas import TABLES, Schema, empty, published_name
from .study import Release, Study

SETTLE_SECONDS = 1.0


@dataclass
class Record:
    """What a stage reported."""

    skipped: str | None = None  # why, if it was
    notes: list[str] = field(default_factory=list)
    n_rows: list[int] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)  # by the check that found each
    summary: dict[str, Any] = field(default_factory=dict)
    figure: str | None = None


class Run:
    def __init__(self, study: Study, release: Release, progress: Progress, resources: ExitStack) -> None:
        self.study, self.release, self.progress, self._resources = study, release, progress, resources
        self.settings, self.disclosure = study.settings, Disclosure(study.disclosure_threshold(release))
        self.vocabulary = VOCABULARIES[release.settings.coding]
        self.notes: list[str] = []
        self.reasons_given: set[str | None] = set()
        self.work: Counter[str] = Counter()
        self._shared: dict[tuple[str, str], Any] = {}
        self.inputs = self._settled_inputs()
        with progress.bar("Computing checksums", None):
            self.checksums = {path: checksum(path) for path in self.inputs}
        verify_manifests(release, self.checksums)
        self.folder = self._working_folder()

    def _settled_inputs(self) -> dict[Path, tuple[int, int]]:
        inputs = listing(self.study, self.release)
        while (age := seconds_untouched(inputs)) < SETTLE_SECONDS:
            time.sleep(SETTLE_SECONDS - max(age, 0))
            if inputs == (inputs := listing(self.study, self.release)):
                break
            self.progress.say(f"Release {self.release.name} is still being copied; waiting.")
        return inputs

    def _working_folder(self) -> Path:
        withdrawals = digest(sorted(self.checksums[path] for path in self.study.withdrawal_files())) + ".marker"
        everything = digest(list(self.checksums.items()), self.settings.of_results(), code_version()) + ".marker"
        # Other releases' working data may hold people who have since withdrawn. It is rebuilt when next needed.
        for folder in self.study.private("releases").iterdir():
            if not (folder / (everything if folder.name == self.release.name else withdrawals)).exists():
                for stale in folder.glob("*.marker"):  # first, so that a half-removed folder is never trusted
                    stale.unlink()
                shutil.rmtree(folder)
        for folder in self.study.private("fits").iterdir():
            if folder.name != code_version():
                shutil.rmtree(folder)
        folder = self.study.private("releases", self.release.name)
        for marker in (withdrawals, everything):
            (folder / marker).touch(0o600)
        for top in (folder, self.study.private("fits"), self.study.folder / "results"):
            for leftover in top.rglob(f".*{PARTIAL}*"):
                leftover.unlink()
        return folder

    @cached_property
    def lists(self) -> DiseaseLists:
        return disease_lists(self.study, self.release)

    @cached_property
    def fitter(self) -> Fitter:
        compute = self.settings.compute
        workers = dask_workers(compute.scheduler, code_version) if compute.scheduler else local_workers(compute.threads)
        return Fitter(
            self._resources.enter_context(workers), self.study.private("fits", code_version()), self.progress, self.work
        )

    def require_unchanged_inputs(self) -> None:
        now = listing(self.study, self.release)
        if changed := sorted({path for path, _ in now.items() ^ self.inputs.items()}):
            raise StudyError(
                f"{changed[0]} changed during the run, so nothing was published. Run again once it is whole."
            )

    def table(self, schema: Schema) -> pl.DataFrame:
        return pl.read_parquet(self.folder / f"{schema.name}.parquet", glob=False)

    def published(self, name: str) -> pl.DataFrame:
        """A table of the atlas, from those of its parts that are made so far."""
        if name == "provenance":
            return provenance(self.study, self.release)
        parts = [schema for schema in TABLES.values() if published_name(schema) == name]
        return pl.concat(
            self.table(part) if (self.folder / f"{part.name}.parquet").exists() else empty(part) for part in parts
        )

    def shared[Value](self, group: str, name: str, build: Callable[[], Value]) -> Value:
        """Something large that a group's stages all need. It is let go when another group asks for its own."""
        self._shared = {key: value for key, value in self._shared.items() if key[0] == group}
        if (group, name) not in self._shared:
            self._shared[group, name] = build()
        return self._shared[group, name]

    def save_table(self, schema: Schema, frame: pl.DataFrame) -> None:
        # Written through Python's own file, so that a full disk is reported as one.
        with replacing(self.folder / f"{schema.name}.parquet", True) as temporary, temporary.open("wb") as file:
            frame.write_parquet(file, compression="lz4")

    def fits(self, stage: str) -> dict[Any, Any]:
        path = self.folder / f"{stage}.pickle"
        return pickle.loads(path.read_bytes()) if path.exists() else {}

    def save_fits(self, stage: str, fits: dict[Any, Any]) -> None:
        with replacing(self.folder / f"{stage}.pickle", True) as temporary:
            temporary.write_bytes(pickle.dumps(fits))

    def record(self, stage: str) -> Record | None:
        """None unless the stage has finished and passed its checks."""
        path = self.folder / f"{stage}.json"
        return Record(**json.loads(path.read_bytes())) if path.exists() else None

    def skip_reason(self, stage: str) -> str | None:
        return (self.record(stage) or Record()).skipped

    def save_record(self, stage: str, record: Record) -> None:
        self.require_unchanged_inputs()
        with replacing(self.folder / f"{stage}.json", True) as temporary:
            temporary.write_text(json.dumps(asdict(record)))

    def records(self) -> dict[str, Record]:
        return {path.stem: record for path in sorted(self.folder.glob("*.json")) if (record := self.record(path.stem))}


@contextmanager
def open_run(study: Study, release_name: str | None, progress: Progress) -> Iterator[Run]:
    """Runs of one study take turns, wherever they were started."""
    lock = FileLock(study.private() / "run.lock", mode=0o600)
    with ExitStack() as resources:
        try:
            resources.enter_context(lock.acquire(timeout=0))
        except Timeout:
            progress.say("Another run of this study is under way; waiting for it.")
            resources.enter_context(lock.acquire())
        yield Run(study, study.release(release_name), progress, resources)
