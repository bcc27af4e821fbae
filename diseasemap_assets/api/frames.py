"""Starts a study of plain tables from data frames."""

import difflib
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
import tomlkit
from tomlkit.exceptions import ConvertError

from diseasemap_assets.analyses.risk_factors.settings import RiskFactorSettings
from diseasemap_assets.declarations.needs import REPEAT
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.plumbing.files import PARTIAL, discard, filling, replacing
from diseasemap_assets.sources.blood_tests import DEFAULT_PANEL
from diseasemap_assets.sources.files.headers import plain

from .notebook_values import as_polars, as_setting

RELEASE = Path("releases", "1")
HEADER = "# Written by Study.from_frames.\n"
ARGUMENTS = ("participants", "diagnoses", "diseases", "settings", "release_settings", "exposures", "replace")
NOT_VARIABLES = re.compile(r"person_?id|sex|(birth|entry|exit|death)_(date|age)|date_of_death|dod|age_at_death|index")


def write_frames(
    folder: Path,
    tables: Mapping[str, Any],
    diseases: Any,
    settings: Mapping[str, Any],
    release_settings: Mapping[str, Any],
    replace: bool,
) -> None:
    for name in tables:
        _require_table_name(name)
    frames = {name: as_polars(frame, name) for name, frame in tables.items()}
    study_text = HEADER + _as_toml(_with_usual_settings(as_setting(settings), frames), "settings")
    release_text = _as_toml({"format": "tables"} | as_setting(release_settings), "release_settings")
    is_earlier_call = _is_from_frames(folder)
    if is_earlier_call and not replace:
        raise StudyError(f"{folder} is not empty, and was left as it is. To write it again, give replace=True.")
    with _replacing_inputs(folder) if is_earlier_call else filling(folder) as staging:
        release = staging / RELEASE
        release.parent.mkdir()
        release.mkdir(mode=0o700)  # the rows are participant-level
        for name, frame in frames.items():
            with replacing(release / f"{name}.parquet") as file:
                frame.write_parquet(file)
        if diseases is not None:
            lists_as_cells = pl.selectors.list().cast(pl.List(pl.String)).list.join("|")
            as_polars(diseases, "diseases").with_columns(lists_as_cells).write_csv(staging / "diseases.csv")
        (staging / "study.toml").write_text(study_text, encoding="utf-8")
        (release / "release.toml").write_text(release_text, encoding="utf-8")


def _require_table_name(name: str) -> None:
    if not re.fullmatch(r"\w+", name):
        raise StudyError(f"{name} cannot be the name of a table; use letters, digits and underscores.")
    is_further_part = name.startswith(("participants", "diagnoses"))
    close = difflib.get_close_matches(name, ARGUMENTS, n=1, cutoff=0.8)
    if close and name not in ARGUMENTS and not is_further_part:
        raise StudyError(f"from_frames takes no {name}. Did you mean {close[0]}?")


def _as_toml(settings: Mapping[str, Any], argument: str) -> str:
    try:
        return tomlkit.dumps(settings)
    except ConvertError:
        raise StudyError(f"{argument} can hold only text, numbers, dates, lists and dictionaries.") from None


def _is_from_frames(folder: Path) -> bool:
    settings = folder / "study.toml"
    return settings.is_file() and settings.read_bytes().startswith(HEADER.strip().encode())


@contextmanager
def _replacing_inputs(folder: Path) -> Iterator[Path]:
    """Yield a folder whose files take the place of an earlier call's. Results and stored fits stay."""
    with TemporaryDirectory(prefix=".", suffix=PARTIAL, dir=folder) as name:
        yield (staging := Path(name))
        if (folder / RELEASE).exists():
            discard(folder / RELEASE)
        (folder / "diseases.csv").unlink(missing_ok=True)
        for file in list(staging.glob("*.*")):
            file.replace(folder / file.name)
        (staging / RELEASE).rename(folder / RELEASE)


def _with_usual_settings(settings: dict[str, Any], frames: Mapping[str, pl.DataFrame]) -> dict[str, Any]:
    usual: dict[str, dict[str, Any]] = {}
    if covariates := _usual_covariates(frames["participants"]):
        usual["risk_factors"] = {"covariates": covariates}
    if "exposures" in frames:
        usual["scan"] = {"exposures": "exposures.parquet"}
    for section, defaults in usual.items():
        if isinstance(given := settings.get(section, {}), dict):
            settings = settings | {section: defaults | given}
    return settings


def _usual_covariates(participants: pl.DataFrame) -> list[str]:
    """None if the paper's are all there. Otherwise every column but times and blood tests, if there is any."""
    columns = participants.select(~pl.selectors.temporal()).columns
    variables = [name for name in columns if not NOT_VARIABLES.fullmatch(plain(name))]
    has = {plain(name) for name in variables} | ({"deprivation"} if "townsend" in variables else set())
    if has >= set(RiskFactorSettings().covariates):
        return []
    return [name for name in variables if name.removesuffix(REPEAT) not in DEFAULT_PANEL] or variables
