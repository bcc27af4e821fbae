"""What a run's results depend on: its input files, and the code."""

import hashlib
import re
import time
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path

from .errors import StudyError
from .files import PACKAGE, packaged
from .outcomes.lists import list_file
from .sources.records import data_files
from .sources.tabular import read_lines, reading
from .study import Release, Study, files_under

LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "umap-learn", "lifelines", "duckdb", "polars", "dagster")
MANIFEST = re.compile(r"(sha256|md5)sums(\.txt)?|.*\.(sha256|md5)(sums?)?|(manifest|checksums)(\.txt)?", re.IGNORECASE)
Listing = dict[Path, tuple[int, int]]  # size, and time of last change


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()


@cache
def code_version() -> str:
    sources = sorted([*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.toml")]) + sorted(packaged("sql").glob("*.sql"))
    return digest([path.read_bytes() for path in sources], [version(name) for name in LIBRARIES])[:16]


def listing(study: Study, release: Release) -> Listing:
    """Every file that can change the results, but for `study.toml`, which counts by what it says."""
    settings = study.settings
    files = [release.settings_file, *data_files(release), *release.validation_files(), *study.withdrawal_files()]
    files += map(study.file, (*settings.cohort.include, *settings.cohort.exclude))
    files += filter(None, (list_file(study, atlas) for atlas in settings.with_lists.values()))
    files += [release.file(settings.scan.exposures)] if settings.scan.exposures else []
    found = {}
    for path in files:
        with reading(path):
            found[path.resolve()] = (path.stat().st_size, path.stat().st_mtime_ns)
    return dict(sorted(found.items()))


def seconds_untouched(files: Iterable[Path]) -> float:
    """By the inode's change time, which a copy that preserves dates cannot set back."""
    return time.time() - max(path.stat().st_ctime for path in files)


def checksum(path: Path, algorithm: str = "sha256") -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


def manifest_entries(release: Release) -> list[tuple[Path, Path, str]]:
    """Each manifest, a file that it lists, and that file's SHA-256 or MD5 sum."""
    entries = []
    for manifest in sorted({path for top in (release.folder, release.data) for path in files_under(top)}):
        for line in read_lines(manifest) if MANIFEST.fullmatch(manifest.name) else []:
            if match := re.fullmatch(r"([0-9a-fA-F]{64}|[0-9a-fA-F]{32})(?:\s+\*?(.+))?", line.strip()):
                name = match[2] or manifest.stem
                path = next(
                    (path for top in (manifest.parent, release.data) if (path := top / name).exists()),
                    manifest.parent / name,
                )
                entries.append((manifest, path, match[1].lower()))
    return entries


def verify_manifests(release: Release, known: Mapping[Path, str]) -> None:
    for manifest, path, expected in manifest_entries(release):
        if not path.exists():
            raise StudyError(f"{manifest} lists {path.name}, which is missing; finish copying the release.")
        found = checksum(path, "md5") if len(expected) == 32 else known.get(path.resolve()) or checksum(path)
        if found != expected:
            raise StudyError(f"{path} does not match its checksum in {manifest.name}; copy it again.")
