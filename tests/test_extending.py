"""What `docs/contributing.md` says it takes to add things, done to a copy of the package."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
from support import QUICK, write_files, write_tables_study

ROOT = Path(__file__).parents[1]
pytestmark = pytest.mark.slow

VOCABULARY = """
from .vocabulary import Vocabulary

class Local(Vocabulary):
    def normalise(self, word):
        return word.lower().replace("-", "")
"""
FORMAT = """
import polars as pl
from diseasemap_assets.sources.code_columns import CodeColumn
from diseasemap_assets.sources.findings import Findings
from diseasemap_assets.sources.format import Format
from diseasemap_assets.sources.records import Records, participants_frame
from diseasemap_assets.study.release_settings import ReleaseSettings

def read(release, request):
    rows = pl.read_json(release.data / "people.json")
    facts = rows.select("sex", "birth_day", "entry_day", "censor_day").to_dict()
    people = participants_frame(release.data, rows["id"], **facts)
    person = pl.int_range(len(rows), eager=True)
    diagnoses = CodeColumn.of("people.json", person, rows["code"], rows["censor_day"], is_primary=True)
    return Records(people, {"bmi": rows["bmi"]}, [diagnoses], Findings())

JSON = Format(ReleaseSettings, read)
"""


@pytest.fixture
def package(tmp_path):
    shutil.copy(ROOT / "dagster.yaml", tmp_path)
    shutil.copytree(ROOT / "sql", tmp_path / "sql")
    return Path(shutil.copytree(ROOT / "diseasemap_assets", tmp_path / "diseasemap_assets"))


def command(package, *arguments):
    script = "from diseasemap_assets.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], cwd=package.parent, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stderr + done.stdout


def add_to_list(module, imported, after, entry):
    text = module.read_text()
    assert text.count(after) == 1
    module.write_text(text.replace("\nfrom .", f"\n{imported}\nfrom .", 1).replace(after, f"{after}\n    {entry}"))


def test_an_analysis_is_one_folder_and_one_line_and_a_change_to_the_report_refits_nothing(package, tmp_path):
    study = write_tables_study(tmp_path / "study", QUICK)
    assert re.search(r"^risk_factor_fits .* 8 computed", command(package, "run", study), re.MULTILINE)

    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/contributing.md").read_text(), re.DOTALL)
    write_files(package, {"analyses/rates/__init__.py": code})
    add_to_list(package / "analyses/catalogue.py", "from .rates import RATES", "    COMORBIDITY,", "RATES,")
    write_files(study, {"study.toml": QUICK + "[rates]\nper = 100"})
    output = command(package, "run", study)
    assert "The commonest disease is J44" in output and not re.search(r"[1-9]\d* computed", output)

    with duckdb.connect(study / "results/2020/atlas.duckdb", read_only=True) as atlas:
        rates = atlas.sql("from incidence_rates join biomarker_selection using (disease, n_cases)").pl()
    assert len(rates) == 4 and rates["rate"].is_between(0.5, 2).all()
    assert "Incidence rates" in (study / "results/2020/report.html").read_text()

    for changed in ("report/page.py", "analyses/risk_factors/figures.py", "analyses/risk_factors/steps.py"):
        (package / changed).write_text((package / changed).read_text() + "# changed\n")
    output = command(package, "run", study)
    assert re.search(r"^biomarker_fits .* unchanged", output, re.MULTILINE)
    assert re.search(r"^risk_factor_fits .* 0 computed, 8 reused", output, re.MULTILINE)

    # The solver's own code does count.
    (package / "modelling/cox.py").write_text((package / "modelling/cox.py").read_text() + "# changed\n")
    assert re.search(r"^risk_factor_fits .* 8 computed", command(package, "run", study), re.MULTILINE)


def test_a_vocabulary_is_one_class_and_one_line(package, tmp_path):
    write_files(package, {"outcomes/vocabularies/local.py": VOCABULARY})
    add_to_list(
        package / "outcomes/vocabularies/__init__.py",
        "from .local import Local",
        '"labels": Labels(),',
        '"local": Local(),',
    )
    study = write_tables_study(tmp_path / "study", QUICK)
    files = {
        "releases/2020/release.toml": 'format = "tables"\ncoding = "local"',
        "diseases.csv": "disease,codes\nHeart,I-21\nRare,Q-11\n",
    }
    output = command(package, "check", write_files(study, files))
    assert "Listed codes that no one has (q11): 1" in output and "list leaves out (j44, m17, k80): 3" in output


def test_an_input_format_is_one_folder_and_one_line(package, tmp_path):
    write_files(package, {"sources/json/__init__.py": FORMAT})
    add_to_list(package / "sources/formats.py", "from .json import JSON", '"omop": OMOP,', '"json": JSON,')
    days = {"birth_day": 0, "entry_day": 18_000, "censor_day": 19_000}
    people = [{"id": str(i), "sex": "female", "bmi": 20.5 + i, "code": "I21"} | days for i in range(9)]
    files = {"releases/1/people.json": json.dumps(people), "releases/1/release.toml": 'format = "json"'}
    study = write_files(tmp_path / "study", files | {"study.toml": '[risk_factors]\ncovariates = ["bmi"]'})
    assert "Risk-factor population: 9" in command(package, "check", study)


def test_a_change_to_one_compiled_loop_discards_the_cache_of_its_callers(package):
    script = "from diseasemap_assets.stats.kernels.ranks import look_up; print(look_up.__qualname__)"

    def name_in_cache():
        return subprocess.check_output([sys.executable, "-c", script], cwd=package.parent)

    before = name_in_cache()
    (package / "stats/kernels/lanes.py").write_text((package / "stats/kernels/lanes.py").read_text() + "# changed\n")
    assert name_in_cache() != before
