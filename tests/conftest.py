import json
import os
import shutil
from pathlib import Path

import polars as pl
import pytest
from full_size import full_size_report
from hypothesis import settings
from support import FORMULA_NAME, HOSTILE_NAME, QUICK, run, write_tables_study

from diseasemap_assets.simulate.scenario import Scenario
from diseasemap_assets.simulate.study_folder import write_study

settings.register_profile("quick", max_examples=40, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")
REFERENCE = Path(__file__).parent / "reference"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The large simulated studies are run once, so their tests stay in one process."""
    for item in items:
        if {"simulated", "full_size"} & set(item.fixturenames):
            item.add_marker(pytest.mark.xdist_group("simulated"))
        if {"simulated", "full_size", "_small_done"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture(autouse=True)
def _untouched_process(monkeypatch):
    """Whatever the shell that started the tests had set."""
    monkeypatch.delenv("DISEASEMAP_DEBUG", raising=False)
    umask = os.umask(0o022)
    yield
    os.umask(umask)


@pytest.fixture(scope="session")
def r_results():
    return json.loads((REFERENCE / "results.json").read_text())


@pytest.fixture(scope="session")
def r_data():
    return pl.read_csv(REFERENCE / "survival.csv")


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """A simulated study with every stage switched on, run once. Tests must not change it."""
    folder = tmp_path_factory.mktemp("simulated") / "study"
    write_study(folder, Scenario(participants=40_000, diseases=36, seed=2, exposures=20))
    listed = (
        (folder / "diseases.csv")
        .read_text()
        .replace("\nR07,", f"\n{HOSTILE_NAME},")
        .replace("\nR10,", f"\n{FORMULA_NAME},")
    )
    (folder / "diseases.csv").write_text(listed)
    toml = (folder / "study.toml").read_text().replace("[biomarkers]", "[biomarkers]\nlandmarks = [2]\nlasso = true")
    (folder / "study.toml").write_text(toml + "[risk_factors]\nlandmarks = [2]\n[stability]\nresamples = 20\n")
    run(folder)
    return folder


@pytest.fixture(scope="session")
def full_size(tmp_path_factory):
    return full_size_report(tmp_path_factory.mktemp("full_size") / "study")


@pytest.fixture(scope="session")
def _small_done(tmp_path_factory):
    folder = write_tables_study(tmp_path_factory.mktemp("small") / "study", QUICK)
    run(folder)
    return folder


@pytest.fixture
def small(_small_done, tmp_path):
    """A copy of a small study that has been run once."""
    return Path(shutil.copytree(_small_done, tmp_path / "study", symlinks=True))
