"""What every benchmark shares: timing, handing a problem to a peer, and printing the result."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

PEERS = Path(__file__).parent / "peers"
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS", "NUMBA_NUM_THREADS"], "1")


def timed(function: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The median seconds on one thread, and the result."""
    seconds = []
    with threadpool_limits(1):
        for _ in range(repeats):
            start = time.perf_counter()
            result = function()
            seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), result


@contextmanager
def problem_files(**arrays: Any) -> Iterator[Path]:
    """Arrays as column-major doubles with their shapes, which R and Python both read with no library."""
    with tempfile.TemporaryDirectory() as folder:
        for name, array in arrays.items():
            np.asarray(array, float).T.tofile(Path(folder, name))
        Path(folder, "shapes.json").write_text(
            json.dumps({name: np.shape(np.atleast_1d(a)) for name, a in arrays.items()})
        )
        yield Path(folder)


def peer(name: str, folder: Path) -> dict[str, Any]:
    """Run one function of `peers/peers.R` (RSCRIPT) or `peers/peers.py` (PEER_PYTHON). It times only its own fit."""
    if name.startswith("r_"):
        command = [os.environ.get("RSCRIPT", "Rscript"), str(PEERS / "peers.R")]
    else:
        command = [os.environ.get("PEER_PYTHON", sys.executable), str(PEERS / "peers.py")]
    subprocess.run([*command, name, str(folder)], check=True, env=os.environ | ONE_THREAD, stdout=subprocess.DEVNULL)
    return json.loads((folder / "result.json").read_text())


def measured(*command: object, cores: str | None = None) -> tuple[float, float, str]:
    """A whole command's seconds, its peak memory in GB, and what it printed."""
    start = time.perf_counter()
    pinned = ["taskset", "-c", cores] if cores else []
    process = subprocess.Popen(
        [*pinned, *map(str, command)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    output = process.stdout.read() if process.stdout else ""
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(output)
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e9, output


def diseasemap(*arguments: object, cores: str | None = None) -> tuple[float, float, str]:
    return measured(Path(sys.executable).with_name("diseasemap"), *arguments, cores=cores)


def require(is_true: bool, what: str) -> None:
    if not is_true:
        sys.exit(f"The results disagree: {what}")


def show(title: str, header: list[str], rows: Iterable[Iterable[object]]) -> None:
    print(f"\n{title} (simulated data; {os.cpu_count()} cores, {platform.machine()})\n")
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row), "|", flush=True)
