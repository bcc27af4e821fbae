"""Files that ship with the package, and writes that either happen whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PACKAGE = Path(__file__).parent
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
