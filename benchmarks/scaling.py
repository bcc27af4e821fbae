"""Whole commands at large sizes. Usage: scaling.py cores|people|wide|nis FOLDER. The folder must not exist."""

import shutil
import sys
from pathlib import Path

import numpy as np
from harness import diseasemap, measured, show
from whole_run import stage_seconds

FITTING = ("risk_factor_fits", "biomarker_fits", "model_comorbidity")
SHORT_LIST = ("--diseases", 5, "--stays", 0)


def cores(folder: Path) -> None:
    diseasemap("simulate", folder, "--participants", 500_000, "--diseases", 30, "--stays", 0)
    with (folder / "study.toml").open("a") as file:
        file.write("[risk_factors]\nsensitivity = []\n[stability]\nenabled = false\n")
    runs = []
    for allowed in ("0", "0,1"):
        shutil.rmtree(folder / ".diseasemap", ignore_errors=True)
        runs.append(stage_seconds(diseasemap("run", folder, cores=allowed)[2]))
    rows = [[name, runs[0][name], runs[1][name], runs[0][name] / runs[1][name]] for name in FITTING]
    show("500,000 people, 30 diseases", ["Stage", "One core (s)", "Two (s)", "Ratio"], rows)


def people(folder: Path) -> None:
    rows = []
    for n in (500_000, 5_000_000):
        diseasemap("simulate", folder / str(n), "--participants", n, *SHORT_LIST)
        rows.append([n, *diseasemap("run", folder / str(n))[:2]])
    show("Five diseases", ["People", "Seconds", "GB"], rows)


def wide(folder: Path) -> None:
    """Pads a 500,000-person extract to 5 GB with 4,000 sparse columns that no study needs."""
    diseasemap("simulate", folder, "--participants", 500_000, "--stays", 0)
    (narrow,) = folder.glob("releases/*/participant.csv")
    random = np.random.default_rng(0)
    pads = [
        ",".join(np.where(random.random(4000) < 0.3, (100 * random.random(4000)).round(2).astype(str), ""))
        for _ in range(997)
    ]
    with narrow.open() as source, (extract := narrow.with_name("extract.csv")).open("w") as target:
        header = next(source).rstrip()
        target.write(f"{header},{','.join(f'p{200000 + i}_i0' for i in range(4000))}\n")
        target.writelines(f"{line.rstrip()},{pads[i % len(pads)]}\n" for i, line in enumerate(source))
    narrow.unlink()
    timer = "import sys, time\n{}\nstart = time.perf_counter()\n{}\nprint(time.perf_counter() - start)"
    scripts = {
        "polars, needed columns as text": timer.format(
            "import polars as pl",
            f"pl.scan_csv({str(extract)!r}, infer_schema=False).select({header.split(',')}).collect()",
        ),
        "diseasemap, to parsed records": timer.format(
            "from diseasemap_assets.cohort.inputs import read_release\nfrom diseasemap_assets.study import Study",
            f"study = Study.at({str(folder)!r})\nread_release(study, study.release(), frozenset())",
        ),
        "DuckDB, needed columns as text": timer.format(
            "import duckdb",
            f"duckdb.read_csv({str(extract)!r}, all_varchar=True, header=True, sep=',', "
            f"sample_size=100).select({header!r}).pl()",
        ),
    }
    rows = [
        [name, float(output.split()[-1]), peak]
        for name, script in scripts.items()
        for _, peak, output in [measured(sys.executable, "-c", script)]
    ]
    show(f"A {extract.stat().st_size / 1e9:.1f} GB extract", ["Reader", "Seconds", "GB"], rows)


def nis(folder: Path) -> None:
    diseasemap("simulate", folder, "--participants", 20_000, "--diseases", 209, "--stays", 7_000_000)
    (folder / "study.toml").write_text(
        "[risk_factors]\nenabled = false\n[biomarkers]\nmin_cases = 40\n[stability]\nenabled = false\n"
    )
    _, peak, output = diseasemap("run", folder)
    show(
        "7 million stays, about 200 diseases",
        ["Reading and modelling (s)", "GB"],
        [[stage_seconds(output)["model_comorbidity"], peak]],
    )


if __name__ == "__main__":
    {"cores": cores, "people": people, "wide": wide, "nis": nis}[sys.argv[1]](Path(sys.argv[2]))
