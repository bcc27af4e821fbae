"""Whether a release's files are whole: their checksums, and any manifest that lists them."""

import hashlib
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.study.folder import Release, files_under

from .files.tabular import read_lines, reading

MANIFEST = re.compile(r"(sha256|md5)sums(\.txt)?|.*\.(sha256|md5)(sums?)?|(manifest|checksums)(\.txt)?", re.IGNORECASE)


class Stamp(NamedTuple):
    size: int
    modified_ns: int


Listing = dict[Path, Stamp]


def stamp_of(path: Path) -> Stamp:
    with reading(path):
        found = path.stat()
    return Stamp(found.st_size, found.st_mtime_ns)


def seconds_untouched(files: Iterable[Path]) -> float:
    """By the inode's change time, which a copy that preserves dates cannot set back."""
    return time.time() - max(path.stat().st_ctime for path in files)


def checksum(path: Path, algorithm: str = "sha256") -> str:
    with reading(path), path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest()


class ManifestEntry(NamedTuple):
    manifest: Path
    file: Path
    checksum: str  # SHA-256 or MD5


def manifest_entries(release: Release) -> Iterator[ManifestEntry]:
    files = {path for top in (release.folder, release.data) for path in files_under(top)}
    for manifest in sorted(path for path in files if MANIFEST.fullmatch(path.name)):
        for line in read_lines(manifest):
            if match := re.fullmatch(r"([0-9a-fA-F]{64}|[0-9a-fA-F]{32})(?:\s+\*?(.+))?", line.strip()):
                name = match[2] or manifest.stem
                beside = manifest.parent / name
                with_data = release.data / name
                file = with_data if with_data.exists() and not beside.exists() else beside
                yield ManifestEntry(manifest, file, match[1].lower())


def verify_manifests(release: Release, known: Mapping[Path, str]) -> None:
    for manifest, path, expected in manifest_entries(release):
        if not path.exists():
            raise StudyError(f"{manifest} lists {path.name}, which is missing; finish copying the release.")
        found = checksum(path, "md5") if len(expected) == 32 else known.get(path.resolve()) or checksum(path)
        if found != expected:
            raise StudyError(f"{path} does not match its checksum in {manifest.name}; copy it again.")
