"""Starts a study of plain tables from data frames."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl
import tomlkit

from diseasemap_assets.analyses.risk_factors.settings import RiskFactorSettings
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.plumbing.files import filling, replacing
from diseasemap_assets.sources.blood_tests import DEFAULT_PANEL
from diseasemap_assets.sources.files.headers import plain

FRAMES_RELEASE = "1"
NOT_VARIABLES = re.compile(r"person_?id|sex|(birth|entry|exit|death)_(date|age)|date_of_death|dod|age_at_death")


def as_polars(frame: Any, name: str) -> pl.DataFrame:
    import pandas

    if isinstance(frame, pl.LazyFrame):
        return frame.collect()
    if isinstance(frame, pl.DataFrame):
        return frame
    if not isinstance(frame, pandas.DataFrame):
        raise StudyError(f"{name} must be a polars or pandas data frame, not a {type(frame).__name__}.")
    is_index_data = any(frame.index.names) and not set(frame.index.names) & set(frame.columns)
    frame = frame.reset_index() if is_index_data else frame
    # A column of Python objects can mix numbers and words, as a cell of a file can.
    mixed = [column for column in frame.columns if frame[column].dtype == object]
    return pl.from_pandas(frame.astype(dict.fromkeys(mixed, "string")))


def write_frames(
    folder: Path,
    tables: Mapping[str, Any],
    diseases: Any,
    settings: Mapping[str, Any] | None,
    release_settings: Mapping[str, Any],
) -> None:
    frames = {name: as_polars(frame, name) for name, frame in tables.items()}
    if settings is None:
        settings = _usual_settings(frames["participants"])
    with filling(folder) as staging:
        release = staging / "releases" / FRAMES_RELEASE
        release.parent.mkdir()
        release.mkdir(mode=0o700)  # the rows are participant-level
        for name, frame in frames.items():
            if Path(name).name != name or name.startswith("."):
                raise StudyError(f"{name} cannot be the name of a table; use letters, digits and underscores.")
            with replacing(release / f"{name}.parquet") as file:
                frame.write_parquet(file)
        if diseases is not None:
            as_polars(diseases, "diseases").write_csv(staging / "diseases.csv")
        (staging / "study.toml").write_text(tomlkit.dumps(settings), encoding="utf-8")
        (release / "release.toml").write_text(tomlkit.dumps({"format": "tables", **release_settings}), encoding="utf-8")


def _usual_settings(participants: pl.DataFrame) -> dict[str, Any]:
    """The paper's covariates if there are all of them. Otherwise every column but the blood tests, if there is any."""
    variables = [name for name in participants.columns if not NOT_VARIABLES.fullmatch(plain(name))]
    has = {plain(name) for name in variables} | ({"deprivation"} if "townsend" in variables else set())
    if has >= set(RiskFactorSettings().covariates) or not variables:
        return {}
    return {"risk_factors": {"covariates": [name for name in variables if name not in DEFAULT_PANEL] or variables}}
