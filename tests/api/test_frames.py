"""Frames and settings as a notebook really holds them."""

import tomllib

import numpy as np
import pandas as pd
import polars as pl
import pytest
from flawed import DIAGNOSES, PEOPLE
from support import cohort_of, records_of

from diseasemap_assets import Study, StudyError

DATES = ["birth_date", "entry_date", "exit_date", "death_date"]


@pytest.fixture
def people():
    return PEOPLE.with_columns(pl.col(DATES).str.to_date(), pl.col("bmi", "chol").cast(float)).to_pandas()


@pytest.fixture
def diagnoses():
    return DIAGNOSES.with_columns(pl.col("date").str.to_date()).to_pandas()


def settings_of(study):
    return tomllib.loads((study.folder / "study.toml").read_text())


def terms_of(study):
    (line,) = (line for line in study.check()["Risk-factor atlas"]["finding"] if line.startswith("Profile terms"))
    return line.removeprefix("Profile terms: ")


@pytest.mark.parametrize("zone", ["Europe/London", "Asia/Tokyo", "America/New_York"])
def test_a_date_is_the_one_in_its_own_time_zone(zone, people, diagnoses, tmp_path):
    naive = cohort_of(Study.from_frames(tmp_path / "naive", people, diagnoses).folder)
    diagnoses["date"] = diagnoses["date"].dt.tz_localize(zone)
    people["entry_date"] = (people["entry_date"] + np.timedelta64(23, "h")).dt.tz_localize(zone)
    zoned = cohort_of(Study.from_frames(tmp_path / "zoned", people, diagnoses).folder)
    assert zoned.members.equals(naive.members) and sorted(records_of(zoned).rows()) == sorted(records_of(naive).rows())


@pytest.mark.parametrize(
    ("values", "terms"),
    [
        (pd.Categorical([1, 1, 2, 3] * 100), "x=2, x=3"),
        (pd.Categorical([1.0, 1.0, 2.5, None] * 100), "x=2.5"),
        (pd.Categorical([0, 1] * 200), "x"),
        (pd.cut([20, 20, 20, 27] * 100, [0, 25, 30]), "x=(25, 30]"),
        ([1, 1, 2, 3] * 100, "x"),
    ],
)
def test_a_categorical_has_levels_whatever_its_labels(values, terms, people, diagnoses, tmp_path):
    settings = {"risk_factors": {"covariates": ["x"]}}
    people = people.sort_values("sex").assign(x=values)
    assert terms_of(Study.from_frames(tmp_path, people, diagnoses, settings=settings)) == terms


def test_months_of_birth_and_true_for_male_are_read(people, diagnoses, tmp_path):
    people = people.assign(birth_date=people["birth_date"].dt.to_period("M"), sex=people["sex"] == "M")
    codes = {"sex_codes": {"female": 0, "male": 1}}
    members = cohort_of(Study.from_frames(tmp_path, people, diagnoses, release_settings=codes).folder).members
    assert members.select("sex", "birth_year").rows()[:2] == [("female", 1940), ("male", 1941)]


def test_spare_times_and_a_reset_index_are_no_covariates(people, diagnoses, tmp_path):
    people = people.assign(seen=people["entry_date"], gap=people["exit_date"] - people["entry_date"]).reset_index()
    study = Study.from_frames(tmp_path, people, diagnoses, settings={"seed": 3})
    assert terms_of(study) == "bmi, chol, diabetes, smoking=current"


def test_a_duration_is_refused_as_a_variable(people, diagnoses, tmp_path):
    people["gap"] = people["exit_date"] - people["entry_date"]
    settings = {"biomarkers": {"panel": ["gap", "chol"], "confounders": ["sex"]}}
    study = Study.from_frames(tmp_path, people, diagnoses, settings=settings)
    with pytest.raises(StudyError, match="column gap: a duration"):
        study.check(1)


def test_settings_and_code_lists_can_be_arrays(people, diagnoses, tmp_path):
    settings = {"risk_factors": {"covariates": people.columns[6:8], "min_cases": np.int64(5), "clusters": None}}
    settings["biomarkers"] = {"confounders": pl.Series(["sex"])}
    diseases = pd.DataFrame({"disease": ["Heart"], "codes": [["I21", "I22"]]})
    study = Study.from_frames(tmp_path, people, diagnoses, diseases, settings, exposures=people[["person_id", "chol"]])
    assert settings_of(study) == {
        "risk_factors": {"covariates": ["bmi", "chol"], "min_cases": 5},
        "biomarkers": {"confounders": ["sex"]},
        "scan": {"exposures": "exposures.parquet"},
    }
    assert "(I22): 1" in str(study.check()) and "exposures.parquet: not used" not in str(study.check())


def test_a_further_frame_is_read_as_a_file_of_its_name(people, diagnoses, tmp_path):
    study = Study.from_frames(tmp_path, people, diagnoses, withdrawals=people[["person_id"]][:3])
    assert study.check()["Participants"].row(-1) == ("Cohort", 397)


def test_a_cell_can_be_run_again_but_replaces_only_its_own_study(people, diagnoses, tmp_path):
    with pytest.raises(StudyError, match="Did you mean risk_factors"):
        Study.from_frames(tmp_path / "a", people, diagnoses, settings={"risk_factor": {}}).check()
    with pytest.raises(StudyError, match="give replace=True"):
        Study.from_frames(tmp_path / "a", people, diagnoses)
    (tmp_path / "a/notes.txt").write_text("mine")
    study = Study.from_frames(tmp_path / "a", people[:50], diagnoses[:20], replace=True)
    assert study.check()["Participants"].row(-1) == ("Cohort", 50) and (tmp_path / "a/notes.txt").exists()

    (tmp_path / "a/study.toml").write_text("seed = 1")
    with pytest.raises(StudyError, match="Choose a new folder"):
        Study.from_frames(tmp_path / "a", people, diagnoses, replace=True)


def test_a_slip_is_named_and_nothing_is_written(people, diagnoses, tmp_path):
    folder = tmp_path / "new"
    for slip, message in [
        (lambda: Study.from_frames(folder, people, diagnoses, disease=diagnoses), "Did you mean diseases"),
        (lambda: Study.from_frames(folder, people, diagnoses, setting={}), "Did you mean settings"),
        (lambda: Study.from_frames(folder, people, diagnoses, settings={"seed": print}), "settings can hold only"),
        (lambda: Study.from_frames(folder, people[["sex", "sex"]], diagnoses), "more than one column named sex"),
        (lambda: Study.simulate(folder, layout="table"), "layout must be one of"),
        (lambda: Study.simulate(folder, participants=1e3), "participants must be a whole number from 100"),
        (lambda: Study.simulate(folder, diseases=0), "diseases must be a whole number from 1 to 700"),
        (lambda: Study.simulate(folder, participant=500), "simulate takes no participant"),
    ]:
        with pytest.raises(StudyError, match=message):
            slip()
        assert not folder.exists()
