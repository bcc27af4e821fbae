"""Files that ship with the package, and writes that either happen whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import StudyError

PACKAGE = Path(__file__).parents[1]
PARTIAL = ".partial"


def packaged(name: str) -> Path:
    """A top-level file of the checkout, which a wheel carries under `_data`."""
    in_wheel = PACKAGE / "_data" / name
    return in_wheel if in_wheel.exists() else PACKAGE.parent / name


@contextmanager
def replacing(path: Path, is_durable: bool = False) -> Iterator[Path]:
    """Yield a temporary name that becomes `path` on success, as readable as the folder that it is in."""
    temporary = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        yield temporary
        temporary.chmod(path.parent.stat().st_mode & 0o666)
        if is_durable:
            with temporary.open("rb") as file:
                os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def make_folder(path: Path) -> Path:
    """Create a folder and its parents, each as readable as the folder above it."""
    if not path.is_dir():
        mode = make_folder(path.parent).stat().st_mode & 0o7777
        path.mkdir(mode=0o700, exist_ok=True)
        path.chmod(mode)
    return path


@contextmanager
def filling(folder: Path, mode: int = 0o777) -> Iterator[Path]:
    """Yield a hidden folder whose contents become those of `folder` on success. That must be absent or empty."""
    folder = folder.resolve()
    # A folder that exists may be a mount point or a shell's own, so it is filled and never replaced.
    is_new = not folder.exists()
    staging = (folder.parent if is_new else folder) / f".{folder.name}{PARTIAL}"
    if not is_new and any(entry != staging for entry in folder.iterdir()):
        raise StudyError(f"{folder} is not empty, and was left as it is. Choose a new folder.")
    shutil.rmtree(staging, ignore_errors=True)  # from a process that was killed
    try:
        staging.mkdir(mode, parents=True)
        yield staging
        if is_new:
            staging.rename(folder)
        else:
            for entry in sorted(staging.iterdir()):
                entry.move_into(folder)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def discard(folder: Path) -> None:
    """Remove a folder. It loses its name first, so that a killed run cannot leave half of it to be trusted."""
    shutil.rmtree(folder.rename(folder.with_name(f".{uuid.uuid4().hex}{PARTIAL}")))


def remove_leftovers(folder: Path) -> None:
    """What killed runs left half written."""
    for leftover in sorted(folder.rglob(f".*{PARTIAL}*"), reverse=True):
        if leftover.is_dir():
            shutil.rmtree(leftover)
        else:
            leftover.unlink()
