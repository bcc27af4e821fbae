"""What the tests share: small studies, and the command line."""

import re
import shutil
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
import vl_convert
from click.testing import CliRunner

from diseasemap_assets.analyses.catalogue import open_study, plan_of
from diseasemap_assets.analyses.overview.intake import build_cohort
from diseasemap_assets.api.checking import run_unfitted
from diseasemap_assets.atlas.file import AtlasFile
from diseasemap_assets.atlas.tables import PUBLISHED
from diseasemap_assets.cli import main
from diseasemap_assets.cohort.variables import variables_in
from diseasemap_assets.modelling.context import Context
from diseasemap_assets.modelling.design import Spline
from diseasemap_assets.plumbing.progress import Progress

QUICK = """
[risk_factors]
covariates = ["bmi", "smoking"]
[biomarkers]
panel = ["crp", "ldl", "urate"]
confounders = ["sex", "bmi"]
min_cases = 100
[stability]
resamples = 10
[refresh]
settle_seconds = 3
"""
ID_PREFIX = "PLANTED"
HOSTILE_NAME, FORMULA_NAME = "</script><b>x", "=1+1"
EFFECTS = {"I21": (0.6, 0.0), "J44": (0.0, 1.4), "K80": (0.6, 0.0), "M17": (-0.5, 0.6)}  # of BMI and smoking


def cli(*arguments, ok=True):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments])
    assert (result.exit_code == 0) == ok, result.output
    assert result.exception is None or isinstance(result.exception, SystemExit), result.exception
    return result.output


def export_without_bitmaps(study, destination):
    """For tests of what an export says. Converting each figure's SVG to PNG and PDF takes half of its time."""
    pixel = vl_convert.svg_to_png('<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>')
    with patch("vl_convert.svg_to_png", return_value=pixel), patch("vl_convert.svg_to_pdf", return_value=b""):
        return cli("export", study, destination)


def run(folder, *arguments):
    return cli("run", folder, *arguments)


def n_computed(output, stage=r"\w+"):
    return sum(int(n) for n in re.findall(rf"^{stage} .* (\d+) computed", output, re.MULTILINE))


def atlas_path(folder, release=None):
    study = open_study(folder)
    return study.atlas(release or study.published_releases()[-1])


def table(folder, name, release=None):
    with AtlasFile(atlas_path(folder, release)) as atlas:
        return atlas.table(name)


def results_of(folder, release=None):
    """Every table that does not depend on where and when the study was run."""
    with AtlasFile(atlas_path(folder, release)) as atlas:
        return {name: atlas.table(name) for name in PUBLISHED if name != "provenance"}


def assert_same(first, second):
    assert [name for name in first if not first[name].equals(second[name])] == []


def cohort_of(folder):
    return build_cohort(context_of(folder))


def context_of(folder):
    study = open_study(folder)
    return Context(study, study.release(), plan_of(study), Progress())


def write_files(folder, files):
    for name, content in files.items():
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(folder)


def write_tables_study(folder, settings, release="2020", n=6000, years=12):
    """Four diseases with known effects. More `years` gives a later release of the same people."""
    random = np.random.default_rng(0)
    bmi, smokes, entry = random.normal(size=n), random.random(n) < 0.3, random.uniform(40, 70, n).round(2)
    blood = {name: random.normal(size=n).round(3) for name in ("crp", "ldl", "urate")}
    ids = pl.Series("person_id", [f"{ID_PREFIX}{i:05}" for i in range(n)])
    people = pl.DataFrame(
        {
            "person_id": ids,
            "sex": random.choice(["F", "M"], n),
            "entry_age": entry,
            "exit_age": (entry + years).round(2),
        }
        | {"bmi": (27 + 4 * bmi).round(1), "smoking": np.where(smokes, "current", "never")}
        | blood
    )
    records = []
    for code, (by_bmi, by_smoking) in EFFECTS.items():
        wait = random.exponential(130, n) / np.exp(by_bmi * bmi + by_smoking * smokes + 0.4 * blood["crp"]) - 1
        records.append(
            pl.DataFrame({"person_id": ids, "code": code, "age": (entry + wait).round(3)}).filter(wait < years)
        )
    files = {
        "participants.csv": people.write_csv(),
        "diagnoses.csv": pl.concat(records).write_csv(),
        "release.toml": 'format = "tables"',
    }
    write_files(
        folder,
        {"study.toml": settings, "diseases.csv": "disease,codes\n" + "".join(f"{code},{code}\n" for code in EFFECTS)},
    )
    write_files(Path(folder, "releases", release), files)
    return Path(folder)


def variables_of(cohort, *names):
    """The cohort's variables under the names that the study gave them."""
    found = variables_in(cohort.variables)
    return pl.DataFrame({name: found[name] for name in names or found})


def age_spline(ages):
    return np.stack(Spline("age", "age", ages.min(), ages.max()).columns(pl.Series(ages)), axis=1)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def fresh_results(folder, elsewhere):
    """What a first run gives for the same files and settings. Earlier releases' atlases are among those."""
    shutil.rmtree(elsewhere, ignore_errors=True)
    shutil.copytree(folder, elsewhere, symlinks=True, ignore=shutil.ignore_patterns(".diseasemap"))
    shutil.rmtree(open_study(elsewhere).results(open_study(elsewhere).release().name), ignore_errors=True)
    run(elsewhere)
    return results_of(elsewhere)


def records_of(cohort):
    """Each record, with its code, vocabulary and source in words."""
    return cohort.diagnoses.join(cohort.recorded_codes, on="code_id").drop("code_id", "n_records")


def checked(folder, *names):
    """The tables of the steps that fit nothing."""
    store = run_unfitted(context_of(folder))
    return [store.table(name) for name in names] if len(names) > 1 else store.table(*names)
