"""Where a study keeps things."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import cached_property
from pathlib import Path
from typing import Any

from diseasemap_assets.plumbing.errors import StudyError

from .release_settings import ReleaseSettings, ValidationSource
from .settings import DisclosureSettings, Settings
from .toml_files import place_of, read_settings

# UK Biobank's w<application>_<date>, or any name that speaks of withdrawal. w2_2014 is a second wave.
WITHDRAWALS = re.compile(
    r"(w\d{3,}_\d[\d_-]*\b.*|w\d+_\d{4}[_-]?\d\d[_-]?\d\d\b.*|.*withdr[ae]w.*)"
    r"\.(csv|txt|tsv|tab|dat|xlsx?|ods|parquet|dta|sav|sas7bdat)(\.gz)?",
    re.IGNORECASE,
)


def files_under(folder: Path) -> list[Path]:
    """Every file, through links too, but for hidden ones and the lock files of open workbooks."""
    found, seen = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        is_new = (real := Path(parent).resolve()) not in seen
        seen.add(real)
        folders[:] = sorted(name for name in folders if is_new and not name.startswith((".", "__MACOSX")))
        found += [Path(parent, name) for name in names if is_new and not name.startswith((".", "~$"))]
    return sorted(found)


@dataclass(frozen=True)
class Models:
    """What the settings files may say. That depends on the analyses and formats, which this layer does not know."""

    study: type[Settings]
    releases: Mapping[str, type[ReleaseSettings]]  # by format


@dataclass(frozen=True)
class Release:
    folder: Path
    models: Models = field(compare=False, repr=False)

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def settings_file(self) -> Path:
        return self.folder / "release.toml"

    @cached_property
    def settings(self) -> ReleaseSettings:
        return read_settings(self.settings_file, self._model_for)

    def _model_for(self, given: dict[str, Any]) -> type[ReleaseSettings]:
        if (name := str(given.get("format"))) not in self.models.releases:
            formats = ", ".join(f'"{known}"' for known in self.models.releases)
            raise StudyError(f"{place_of(self.settings_file, 'format')}: format must be one of {formats}.")
        return self.models.releases[name]

    def settings_as[Kind: ReleaseSettings](self, kind: type[Kind]) -> Kind:
        """For a format's reader, which knows its own settings."""
        assert isinstance(self.settings, kind)
        return self.settings

    @cached_property
    def data(self) -> Path:
        folder = self.folder / Path(self.settings.data).expanduser()
        if not folder.is_dir():
            place = place_of(self.settings_file, "data")
            raise StudyError(f"{place}: data names {folder}, which is not a folder; correct the path.")
        return folder

    def file(self, name: str) -> Path:
        """A file that the settings name: with the data, beside `release.toml`, or by its full path."""
        for folder in (self.data, self.folder):
            if (path := folder / Path(name).expanduser()).is_file():
                return path
        raise StudyError(f"{name} is named in the settings but is not in {self.data}; correct the path.")

    def ignores(self, path: Path, patterns: list[str] | None = None) -> bool:
        """Whether an entry of `ignore` names this file of the data, or a folder that holds it."""
        inside = path.relative_to(self.data)
        names = [path.name, inside.as_posix(), *(folder.as_posix() for folder in inside.parents[:-1])]
        for pattern in patterns or self.settings.ignore:
            wanted = pattern.removesuffix("/").lower()
            if any(name.lower() == wanted or fnmatch(name.lower(), wanted) for name in names):
                return True
        return False

    def files_of(self, source: ValidationSource) -> tuple[Path, Path | None]:
        """Its records, and its layout if one is named."""
        return self.file(source.path), self.file(source.layout) if source.layout else None

    def validation_files(self) -> list[Path]:
        return [path for source in self.settings.validation for path in self.files_of(source) if path]


@dataclass(frozen=True)
class StudyFolder:
    folder: Path
    models: Models = field(compare=False, repr=False)

    @classmethod
    def at(cls, path: str | Path, models: Models) -> StudyFolder:
        folder = Path(path).expanduser().resolve()
        if not (folder / "study.toml").is_file():
            raise StudyError(f"{folder / 'study.toml'} does not exist. Start a study with: diseasemap init {path}")
        return cls(folder, models)

    @property
    def settings_file(self) -> Path:
        return self.folder / "study.toml"

    @cached_property
    def settings(self) -> Settings:
        return read_settings(self.settings_file, lambda given: self.models.study)

    def file(self, name: str) -> Path:
        if not (path := self.folder / Path(name).expanduser()).is_file():
            raise StudyError(f"{self.settings_file} names {name}, but {path} does not exist; correct the path.")
        return path

    def releases(self) -> list[Release]:
        """Those that have a `release.toml`, in order of name."""
        files = sorted(self.folder.glob("releases/*/release.toml"))
        return [Release(file.parent, self.models) for file in files if not file.parent.name.startswith(".")]

    def waiting_releases(self) -> list[str]:
        """The folders that have no `release.toml` yet."""
        folders = sorted(self.folder.glob("releases/[!.]*/"))
        return [folder.name for folder in folders if not (folder / "release.toml").exists()]

    def release(self, name: str | None = None) -> Release:
        releases = self.releases()
        matches = [release for release in releases if name in (None, release.name)]
        if not matches:
            known = f" The releases are {', '.join(release.name for release in releases)}." if releases else ""
            name = name or next(reversed(self.waiting_releases()), "<name>")
            raise StudyError(
                f"{self.folder / 'releases' / name / 'release.toml'} does not exist. "
                f"Put the data files in that folder, and write release.toml last.{known}"
            )
        return matches[-1]

    def withdrawal_files(self) -> list[Path]:
        """Every list anywhere in the study, or with any release's data."""
        folders = [self.folder]
        for release in self.releases():
            try:
                folders.append(release.data)
            except StudyError:
                continue  # an old release's mount may be gone, and each new list repeats the older ones
        found = {path.resolve() for top in folders for path in files_under(top) if WITHDRAWALS.fullmatch(path.name)}
        return sorted(found)

    def disclosure_threshold(self, release: Release) -> int:
        return self.settings[DisclosureSettings].threshold or release.settings.usual_threshold

    def results(self, release: str) -> Path:
        return self.folder / "results" / release

    def atlas(self, release: str) -> Path:
        return self.results(release) / "atlas.duckdb"

    def report(self, release: str) -> Path:
        return self.results(release) / "report.html"

    def published_releases(self) -> list[str]:
        return sorted(path.parent.name for path in self.folder.glob("results/*/atlas.duckdb") if path.exists())

    def atlas_before(self, release: str) -> Path | None:
        """That of the latest earlier release which has one."""
        earlier = [name for name in self.published_releases() if name < release]
        return self.atlas(earlier[-1]) if earlier else None

    def private(self, *names: str) -> Path:
        """A folder of working data, which only its owner can enter."""
        folder = self.folder
        for name in (".diseasemap", *names):
            folder /= name
            folder.mkdir(mode=0o700, exist_ok=True)
        return folder
