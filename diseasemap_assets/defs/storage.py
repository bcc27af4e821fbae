"""Where assets are kept: a folder for each step, named by its data version.

An asset is current exactly if the folder of its version exists. That appears whole, once the step's checks have passed.
"""

import json
import pickle
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from diseasemap_assets.declarations.steps import Step, Summary
from diseasemap_assets.modelling.context import Context
from diseasemap_assets.modelling.fits import FitKey
from diseasemap_assets.plumbing.files import discard, filling, remove_leftovers, replacing
from diseasemap_assets.plumbing.versions import digest
from diseasemap_assets.report.publication import GRAPH
from diseasemap_assets.sources.manifests import stamp_of


@dataclass
class Outcome:
    """What a step's materialisation and checks say, kept so that they can say it again if the step is reused."""

    skipped: str | None = None  # why, if it was
    notes: list[str] = field(default_factory=list)
    n_rows: dict[str, int] = field(default_factory=dict)
    summary: Summary = field(default_factory=dict)
    figure: str | None = None
    removed: dict[str, list[str]] = field(default_factory=dict)  # by each criterion
    problems: dict[str, str] = field(default_factory=dict)  # that each failing check found
    published: str = ""  # the sizes and times of the files that it published


class Storage:
    """A step that `study.toml` switches off needs no run: it counts as skipped, with empty tables."""

    def __init__(self, context: Context, versions: Mapping[str, str]) -> None:
        self._context, self._versions = context, versions
        study = context.study
        self._off = GRAPH.switched_off(study.settings)
        withdrawals = digest(sorted(context.checksums.get(path, "") for path in study.withdrawal_files()))
        self._folder = study.private("releases") / context.release.name / withdrawals
        self._fits: dict[str, dict[FitKey, Any]] = {}

    def tidy(self) -> None:
        """Only for the run that holds the study's lock."""
        study = self._context.study
        # Any release's working data may hold people who have since withdrawn. It is rebuilt when next needed.
        for folder in list(study.private("releases").iterdir()):
            if not (folder / self._folder.name).exists():
                discard(folder)
        remove_leftovers(study.private("releases", self._context.release.name, self._folder.name))
        remove_leftovers(study.private("estimates"))
        remove_leftovers(study.folder / "results")

    def _path(self, step: Step, suffix: str = "") -> Path:
        return self._folder / f"{step.name}-{self._versions[step.asset]}{suffix}"

    def outcome(self, step: Step) -> Outcome | None:
        """None unless the step is current."""
        if step in self._off:
            return Outcome(self._off[step])
        if not all(path.exists() for path in step.publishes(self._context)):
            return None
        try:
            return Outcome(**json.loads((self._path(step) / "outcome.json").read_bytes()))
        except FileNotFoundError:
            return None

    def has_lost_files(self, step: Step) -> bool:
        """The step is as current as it can be, but what it published has gone."""
        return self._path(step).exists() and self.outcome(step) is None

    def reusable_outcome(self, step: Step) -> Outcome | None:
        """None, too, if someone has written to a file that it published."""
        outcome = self.outcome(step)
        return outcome if outcome and (outcome.skipped or outcome.published == self._stamps(step)) else None

    def _stamps(self, step: Step) -> str:
        return digest([stamp_of(path) for path in step.publishes(self._context)])

    def skip_reason(self, name: str) -> str | None:
        return (self.outcome(GRAPH.makers[name]) or Outcome()).skipped

    def notes(self, name: str) -> list[str]:
        return (self.outcome(GRAPH.makers[name]) or Outcome()).notes

    def table(self, name: str) -> pl.DataFrame:
        if (step := GRAPH.makers[name]) in self._off:
            return GRAPH.schemas[name].empty()
        return pl.read_parquet(self._path(step) / f"{name}.parquet", glob=False)

    def fits(self, name: str) -> dict[FitKey, Any]:
        """Those that are made so far, as diseases can be run in several batches."""
        if name not in self._fits:
            path = self._path(GRAPH.makers[name], ".pickle")
            self._fits[name] = pickle.loads(path.read_bytes()) if path.exists() else {}
        return self._fits[name]

    def add_fits(self, step: Step, fits: Mapping[FitKey, Any]) -> None:
        self._context.require_unchanged_files()
        self._fits[step.name] = dict(sorted({**self.fits(step.name), **fits}.items()))
        with replacing(self._path(step, ".pickle"), is_durable=True) as temporary:
            temporary.write_bytes(pickle.dumps(self._fits[step.name]))

    def forget(self, step: Step) -> None:
        """Every version of it, but for the fits of the current one."""
        for older in self._folder.glob(f"{step.name}-*"):
            if older.is_dir():
                discard(older)
            elif older != self._path(step, ".pickle"):
                older.unlink()

    def save(self, step: Step, tables: Mapping[str, pl.DataFrame], outcome: Outcome) -> None:
        self._context.require_unchanged_files()
        self.forget(step)
        outcome.published = self._stamps(step)
        with filling(self._path(step), mode=0o700) as staging:
            for name, frame in tables.items():
                # Written through Python's own file, so that a full disk is reported as one.
                with replacing(staging / f"{name}.parquet", is_durable=True) as path, path.open("wb") as file:
                    frame.write_parquet(file, compression="lz4")
            with replacing(staging / "outcome.json", is_durable=True) as path:
                path.write_text(json.dumps(asdict(outcome)))
