"""The docs' commands, code and settings all work."""

import re
import runpy
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from support import cli, run, table

from diseasemap_assets.analyses.catalogue import STUDY_SETTINGS
from diseasemap_assets.sources.formats import FORMATS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@pytest.mark.slow
def test_a_pages_examples_run_and_its_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(), {}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "toml":
            given = tomllib.loads(block)
            (FORMATS[given["format"]].settings if "format" in given else STUDY_SETTINGS).model_validate(given)
        elif language == "python":
            exec(block, names)
        else:
            for line in re.findall(r"^diseasemap (.*)", block, re.MULTILINE):
                cli(*shlex.split(line, comments=True))
    assert [link for link in re.findall(r"\]\(([^)#]+)", text) if not (page.parent / link).exists()] == []


def test_the_generated_pages_are_current():
    pages = runpy.run_path(str(ROOT / "docs" / "make_reference.py"))["pages"]()
    assert {name: (ROOT / "docs" / name).read_text() for name in pages} == pages


@pytest.mark.slow
def test_the_real_data_example(tmp_path):
    subprocess.run([sys.executable, ROOT / "examples" / "nafld" / "make_study.py", tmp_path / "study"], check=True)
    run(tmp_path / "study")
    diabetes = table(tmp_path / "study", "risk_factor_estimates").filter(disease="diabetes")
    assert (
        (diabetes.filter(term="bmi")["log_hr"] > 0.2).sum() == (diabetes.filter(term="hdl")["log_hr"] < -0.2).sum() == 2
    )


def test_help_imports_nothing_heavy():
    script = "import sys, diseasemap_assets.cli; print({'numpy', 'polars', 'dagster', 'pydantic'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout.strip() == "set()"
