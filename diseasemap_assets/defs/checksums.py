"""Checksums for a glance at the study, which must be quick however large its files are. A run takes its own."""

import json
from collections.abc import Mapping
from pathlib import Path

from diseasemap_assets.plumbing.files import replacing
from diseasemap_assets.sources.manifests import Listing, checksum
from diseasemap_assets.study.folder import StudyFolder

MOST_BYTES_IN_A_GLANCE = 200_000_000


def _memory(study: StudyFolder) -> Path:
    return study.private() / "checksums.json"


def _recalled(study: StudyFolder) -> dict[str, list[str]]:
    """By path: the file's size and time when its checksum was taken, and that checksum."""
    try:
        return dict(json.loads(_memory(study).read_bytes()))
    except FileNotFoundError, ValueError:  # a power cut can leave a file empty
        return {}


def remember_checksums(study: StudyFolder, files: Listing, checksums: Mapping[Path, str]) -> None:
    known = _recalled(study) | {str(path): [str(files[path]), each] for path, each in checksums.items()}
    with replacing(_memory(study)) as temporary:
        temporary.write_text(json.dumps(known))


def quick_checksums(study: StudyFolder, files: Listing) -> dict[Path, str]:
    """A large file that was touched since the last run counts as changed, until a run has read it."""
    known = _recalled(study)
    checksums = {}
    for path, stamp in files.items():
        stamp_then, checksum_then = known.get(str(path), ["", ""])
        if stamp_then == str(stamp):
            checksums[path] = checksum_then
    touched = [path for path in files if path not in checksums]
    if touched and sum(files[path].size for path in touched) <= MOST_BYTES_IN_A_GLANCE:
        taken = {path: checksum(path) for path in touched}
        remember_checksums(study, files, taken)
        checksums |= taken
    return {path: checksums.get(path, str(stamp)) for path, stamp in files.items()}
