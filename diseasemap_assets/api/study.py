"""A study: its settings, its releases and their atlases."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from diseasemap_assets.analyses.catalogue import open_study
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.plumbing.progress import Progress
from diseasemap_assets.simulate.scenario import DEMO, Scenario
from diseasemap_assets.study.settings import DisclosureSettings

from .atlas import Atlas
from .checking import Checked, check_release
from .frames import write_frames


class Study:
    """The folder that holds `study.toml`. Its files are read afresh by each call, so edits need no reloading.

    A user's mistake raises `StudyError`, whose message names the file, the place and the mend.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = open_study(folder).folder

    def __repr__(self) -> str:
        return f"Study({str(self.folder)!r})"

    @classmethod
    def from_frames(
        cls,
        folder: str | Path,
        participants: Any,
        diagnoses: Any,
        diseases: Any = None,
        settings: Mapping[str, Any] | None = None,
        release_settings: Mapping[str, Any] | None = None,
        replace: bool = False,
        **other_tables: Any,
    ) -> Study:
        """Start a study in a new folder, from polars or pandas frames with the columns of plain tables.

        `settings` and `release_settings` become `study.toml` and `release.toml`, and `diseases` the disease list.
        With `replace`, they take the place of those that an earlier call wrote there.
        """
        tables = {"participants": participants, "diagnoses": diagnoses} | other_tables
        write_frames(Path(folder).expanduser(), tables, diseases, settings or {}, release_settings or {}, replace)
        return cls(folder)

    @classmethod
    def simulate(cls, folder: str | Path, **scenario: Any) -> Study:
        """Start a study with invented data. It takes the options of `diseasemap simulate`, as `participants=5000`."""
        from diseasemap_assets.simulate.study_folder import write_study

        options = list(asdict(DEMO))
        if unknown := set(scenario) - set(options):
            raise StudyError(f"simulate takes no {min(unknown)}. Its options are {', '.join(options)}.")
        write_study(Path(folder).expanduser(), Scenario(**scenario))
        return cls(folder)

    @classmethod
    def demo(cls, folder: str | Path) -> Study:
        """The simulated study of `diseasemap demo`, which is written unless it is there."""
        from diseasemap_assets.simulate.study_folder import is_simulated

        if is_simulated(Path(folder)):
            return cls(folder)
        Progress().say(f"Simulating {DEMO.participants:,} people and {DEMO.diseases} diseases in {folder}")
        return cls.simulate(folder, **asdict(DEMO) | {"definitions": True})

    @property
    def releases(self) -> list[str]:
        """In order of name. Wherever a release can be named, the default is the last."""
        return [release.name for release in open_study(self.folder).releases()]

    def check(self, release: str | int | None = None) -> Checked:
        """Read and validate the inputs, and fit nothing."""
        study = open_study(self.folder)
        return check_release(study, study.release(_named(release)))

    def run(self, release: str | int | None = None) -> Atlas:
        """Build the atlas and the report, by the same Dagster job as the command and the UI."""
        from diseasemap_assets.defs.launch import run_job

        study = open_study(self.folder)
        chosen = study.release(_named(release))
        waiting = study.waiting_releases()
        unready = f" (no release.toml yet in {', '.join(waiting)})" if waiting else ""
        Progress().say(f"Running release {chosen.name}{unready}")
        run_job(study, chosen)
        return self.atlas(chosen.name)

    def atlas(self, release: str | int | None = None) -> Atlas:
        """One that is published already. Default: that of the last release that has one."""
        study = open_study(self.folder)
        if not (name := _named(release) or next(reversed(study.published_releases()), None)):
            raise StudyError(f"{self.folder} has no atlas yet; make one with: diseasemap run {self.folder}")
        return Atlas(study.atlas(name), study.settings[DisclosureSettings].threshold)


def _named(release: str | int | None) -> str | None:
    return None if release is None else str(release)
