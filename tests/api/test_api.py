"""`Study` and `Atlas`, as a notebook uses them."""

import os
import stat
import tomllib

import duckdb
import polars as pl
import pytest
import vl_convert
from support import QUICK, cli, table, write_files, write_tables_study

from diseasemap_assets import Atlas, Study, StudyError


def frames_of(folder):
    return {name: pl.read_csv(folder / f"releases/2020/{name}.csv") for name in ("participants", "diagnoses")}


@pytest.mark.parametrize("library", ["polars", "pandas"])
def test_frames_give_the_results_of_their_files(library, small, tmp_path):
    frames = frames_of(small) | {"diseases": pl.read_csv(small / "diseases.csv")}
    if library == "pandas":
        frames = {name: frame.to_pandas() for name, frame in frames.items()}
        frames["participants"] = frames["participants"].set_index("person_id").astype({"smoking": "category"})
    environment = dict(os.environ)
    atlas = Study.from_frames(tmp_path / "new", **frames, settings=tomllib.loads(QUICK)).run()
    for name in ("risk_factor_estimates", "biomarker_profiles", "participant_flow"):
        assert len(atlas.table(name)) and atlas.table(name).equals(table(small, name))
    assert dict(os.environ) == environment and os.umask(0o022) == 0o022
    assert stat.S_IMODE((tmp_path / "new/releases/1/participants.parquet").stat().st_mode) == 0o600


def test_with_no_settings_the_other_columns_are_the_covariates(tmp_path):
    frames = frames_of(write_tables_study(tmp_path / "files", QUICK, n=500))
    checked = Study.from_frames(tmp_path / "new", **frames).check()
    assert "Profile terms: bmi, smoking=current" in checked["Risk-factor atlas"]["finding"]
    with pytest.raises(StudyError, match="is not empty"):
        Study.from_frames(tmp_path / "new", **frames)
    with pytest.raises(StudyError, match="diagnoses must be a polars or pandas data frame"):
        Study.from_frames(tmp_path / "other", frames["participants"], "diagnoses.csv")


def test_check_gives_what_the_command_prints_and_sees_edits(tmp_path):
    study = Study(write_tables_study(tmp_path, QUICK, n=500))
    assert study.check()["Participants"].row(-1) == ("Cohort", 500) and f"{study.check()}\n" == cli("check", tmp_path)
    write_files(tmp_path, {"study.toml": QUICK.replace("smoking", "smokes")})
    with pytest.raises(StudyError, match=r"smokes, which risk_factors\.covariates asks for"):
        study.check()
    with pytest.raises(StudyError, match="has no atlas yet"):
        study.atlas()


def test_every_figure_is_a_chart_that_draws(simulated):
    atlas = Study(simulated).atlas()
    assert len(atlas.figures) > 24
    for name in atlas.figures:
        assert "Simulated data" in vl_convert.vegalite_to_svg(atlas.figure(name).to_dict()), name


def test_a_familys_member_is_chosen_and_a_mistake_is_named(small):
    atlas = Atlas(small / "results" / "2020" / "atlas.duckdb")
    chart = atlas.figure("hazard_ratios", disease="J44").properties(width=300).to_dict()
    ratios = sorted(row["hr"] for row in chart["datasets"]["rows"])
    assert ratios == pytest.approx(
        sorted(atlas.table("risk_factor_estimates").filter(disease="J44")["log_hr"].exp()), rel=0.005
    )
    for mistake, message in [
        (lambda: atlas.table("risk_factor_estimate"), "Did you mean risk_factor_estimates"),
        (lambda: atlas.figure("hazard_ratios", disease="J45"), "Did you mean J44"),
        (lambda: atlas.figure("hazard_ratios", sex="male"), "takes only disease"),
        (lambda: atlas.figure("map"), "nothing to draw"),
        (lambda: Atlas(small), "is a study"),
        (lambda: Atlas(small / "study.toml"), "cannot be opened|is not an atlas"),
    ]:
        with pytest.raises(StudyError, match=message):
            mistake()


def test_an_atlas_opens_beside_a_notebooks_own_connection(small):
    path = small / "results" / "2020" / "atlas.duckdb"
    with duckdb.connect(path, read_only=True) as own:
        assert Atlas(path).table("diseases").equals(own.table("diseases").pl())
