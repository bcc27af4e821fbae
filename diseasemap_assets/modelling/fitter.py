"""Runs per-disease work on threads or on Dask workers, and keeps each result under a fingerprint of its inputs."""

import os
import pickle
import shutil
import warnings
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import joblib
from threadpoolctl import threadpool_limits

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.plumbing.files import make_folder, replacing
from diseasemap_assets.plumbing.progress import Progress
from diseasemap_assets.plumbing.versions import code_version, package_version


@dataclass(frozen=True)
class Workers:
    executor: Executor
    count: int
    share: Callable[[Any], Any] = lambda value: value  # hands a large input to every worker once


def _fingerprint(value: object) -> str:
    return str(joblib.hash(value, "sha1"))  # processors have instructions for it, so it is twice as quick as MD5


@contextmanager
def local_workers(threads: int | None = None) -> Iterator[Workers]:
    count = threads or joblib.cpu_count()
    executor = ThreadPoolExecutor(count)
    try:
        yield Workers(executor, count)
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def dask_workers(scheduler: str) -> Iterator[Workers]:
    try:
        from distributed import Client
    except ImportError:
        raise StudyError('compute.scheduler needs Dask; install diseasemap with its "dask" extra.') from None
    try:
        client = Client(scheduler, timeout=15, set_as_default=False)
    except OSError, ValueError:
        raise StudyError(
            f"study.toml: no Dask scheduler answers at {scheduler} (compute.scheduler); start it first."
        ) from None
    with client:
        client.wait_for_workers(1)
        if set(client.run(package_version).values()) != {package_version()}:
            raise StudyError("The Dask workers have another version of diseasemap or its libraries; install the same.")
        held: dict[str, Any] = {}

        def share(value: Any) -> Any:
            if isinstance(value, tuple):  # a design matrix beside something new is not sent again
                return tuple(map(share, value))
            if (key := _fingerprint(value)) not in held:
                # A task's result, not scattered data, so that the scheduler can make it again if a worker dies.
                held[key] = client.submit(pickle.loads, pickle.dumps(value, 5), pure=False)
            return held[key]

        warnings.filterwarnings("ignore", "Sending large graph")
        yield Workers(client.get_executor(pure=False, retries=2), max(sum(client.nthreads().values()), 4), share)


def _on_one_thread[Shared, Work, Result](
    function: Callable[[Shared, Work], Result], shared: Shared, task: Work, home: int
) -> Result:
    if os.getpid() != home:
        threadpool_limits(1)
    return function(shared, task)


@dataclass
class Fitter:
    """`function(shared, task)` for many tasks. A result is reused when its code, shared input and task are the same."""

    workers: Workers
    folder: Path | None = None  # where results are kept, if they are
    progress: Progress = field(default_factory=Progress)
    work: Counter[str] = field(default_factory=Counter)

    def map[Key: Hashable, Shared, Work, Result](
        self,
        function: Callable[[Shared, Work], Result],
        shared: Shared,
        tasks: Iterable[tuple[Key, Work | None]],
        label: str,
        total: int,
    ) -> dict[Key, Result]:
        """A task that is None needs no work, and only counts towards the progress shown."""
        results: dict[Key, Result] = {}
        running: dict[Future[Result], tuple[Key, Path | None]] = {}
        path_of = self._paths(function, shared)
        handle = cache(lambda: self.workers.share(shared))
        with self.progress.bar(label, total) as advance, threadpool_limits(1):

            def collect(n_left_running: int) -> None:
                while len(running) > n_left_running:
                    for future in wait(running, return_when=FIRST_COMPLETED).done:
                        key, path = running.pop(future)
                        results[key] = future.result()
                        self._save(path, results[key])
                        advance()

            for key, task in tasks:
                if task is None:
                    advance()
                elif (saved := _load(path := path_of(task))) is not None:
                    results[key] = saved[0]
                    self.work["reused"] += 1
                    advance()
                else:
                    future = self.workers.executor.submit(_on_one_thread, function, handle(), task, os.getpid())
                    running[future] = (key, path)
                    collect(n_left_running=3 * self.workers.count)  # each task holds a column of follow-up
            collect(n_left_running=0)
        return results

    def _paths(self, function: Callable[..., Any], shared: Any) -> Callable[[Any], Path | None]:
        """Where each task's result is kept. Only a change to code that the function imports discards them."""
        if self.folder is None:
            return lambda task: None
        of_module = make_folder(self.folder / function.__module__)
        current = make_folder(of_module / code_version(function.__module__))
        for outdated in set(of_module.iterdir()) - {current}:
            shutil.rmtree(outdated)
        common = (function.__qualname__, _fingerprint(shared))
        return lambda task: current / _fingerprint((common, task))

    def _save(self, path: Path | None, result: Any) -> None:
        self.work["computed"] += 1
        if path:
            with replacing(path) as temporary:
                temporary.write_bytes(pickle.dumps((result,)))


def _load(path: Path | None) -> tuple[Any] | None:
    try:
        return pickle.loads(path.read_bytes()) if path else None
    except FileNotFoundError, EOFError, pickle.UnpicklingError:  # a power cut can leave a file empty
        return None
