"""Where assets are kept: a folder for each step, named by its data version.

An asset is current exactly if the folder of its version exists. That appears whole, once the step's checks have passed.
"""

import json
import pickle
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from diseasemap_assets.declarations.steps import Graph, Step
from diseasemap_assets.modelling.context import Context
from diseasemap_assets.modelling.fits import FitKey
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.plumbing.files import discard, filling, remove_leftovers, replacing
from diseasemap_assets.plumbing.versions import digest


@dataclass
class Outcome:
    """What a step's materialisations say, kept so that they can say it again if the step is reused."""

    skipped: str | None = None  # why, if it was
    notes: list[str] = field(default_factory=list)
    n_rows: dict[str, int] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)
    figure: str | None = None


class Storage:
    def __init__(self, context: Context, graph: Graph, versions: Mapping[str, str]) -> None:
        self._context, self._graph, self._versions = context, graph, versions
        study = context.study
        withdrawals = digest(sorted(context.checksums[path] for path in study.withdrawal_files()))
        # Any release's working data may hold people who have since withdrawn. It is rebuilt when next needed.
        for folder in list(study.private("releases").iterdir()):
            if not (folder / withdrawals).exists():
                discard(folder)
        self._folder = study.private("releases", context.release.name, withdrawals)
        remove_leftovers(self._folder)
        remove_leftovers(study.private("estimates"))
        remove_leftovers(study.folder / "results")
        self._fits: dict[str, dict[FitKey, Any]] = {}

    def _path(self, asset: str, suffix: str = "") -> Path:
        return self._folder / f"{self._graph.makers[asset].name}-{self._versions[asset]}{suffix}"

    def outcome(self, asset: str) -> Outcome | None:
        """None unless the asset is current."""
        path = self._path(asset) / "outcome.json"
        return Outcome(**json.loads(path.read_bytes())) if path.exists() else None

    def skip_reason(self, name: str) -> str | None:
        return (self.outcome(name) or Outcome()).skipped

    def notes(self, name: str) -> list[str]:
        return (self.outcome(name) or Outcome()).notes

    def table(self, name: str) -> pl.DataFrame:
        self.require([name], "This step")
        return pl.read_parquet(self._path(name) / f"{name}.parquet", glob=False)

    def fits(self, name: str) -> dict[FitKey, Any]:
        """Those that are made so far, as diseases can be run in several batches."""
        if name not in self._fits:
            path = self._path(name, ".pickle")
            self._fits[name] = pickle.loads(path.read_bytes()) if path.exists() else {}
        return self._fits[name]

    def require(self, assets: Iterable[str], reader: str) -> None:
        for name in assets:
            if name in self._graph.makers and self.outcome(name) is None:
                raise StudyError(
                    f"{reader} needs {name}, which is missing, incomplete or out of date for release "
                    f"{self._context.release.name}. Materialize it first (for all partitions), or run the whole job."
                )

    def add_fits(self, step: Step, fits: Mapping[FitKey, Any]) -> None:
        self._context.require_unchanged_files()
        self._fits[step.name] = dict(sorted({**self.fits(step.name), **fits}.items()))
        with replacing(self._path(step.name, ".pickle"), is_durable=True) as temporary:
            temporary.write_bytes(pickle.dumps(self._fits[step.name]))

    def save(self, step: Step, tables: Mapping[str, pl.DataFrame], outcome: Outcome) -> None:
        self._context.require_unchanged_files()
        folder = self._path(step.assets[0])
        for older in self._folder.glob(f"{step.name}-*"):
            if older.is_dir():
                discard(older)
            elif older.stem != folder.name:
                older.unlink()
        with filling(folder, mode=0o700) as staging:
            for name, frame in tables.items():
                # Written through Python's own file, so that a full disk is reported as one.
                with replacing(staging / f"{name}.parquet", is_durable=True) as path, path.open("wb") as file:
                    frame.write_parquet(file, compression="lz4")
            with replacing(staging / "outcome.json", is_durable=True) as path:
                path.write_text(json.dumps(asdict(outcome)))
