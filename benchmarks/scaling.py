"""Whole commands at large sizes. Usage: scaling.py start|people|wide|nis FOLDER. The folder must not exist."""

import sys
from pathlib import Path

import numpy as np
from harness import diseasemap, measured, show
from whole_run import stage_seconds


def start(folder: Path) -> None:
    diseasemap("demo", folder / "first")  # compiles whatever is not yet in the cache
    rows = [["demo, warm", diseasemap("demo", folder / "second")[0]]]
    rows.append(["--help", float(np.median([diseasemap("--help")[0] for _ in range(9)]))])
    show("Starting up", ["Command", "Seconds"], rows)


def people(folder: Path) -> None:
    runs = []
    for n in (500_000, 5_000_000):
        diseasemap("simulate", folder / str(n), "--participants", n, "--diseases", 10, "--stays", 0)
        seconds, peak, output = diseasemap("run", folder / str(n))
        runs.append({"The run (s)": seconds, "Its peak memory (GB)": peak} | stage_seconds(output))
    rows = [[name, runs[0][name], large, large / runs[0][name]] for name, large in runs[1].items() if large > 5]
    show("Ten diseases", ["Measure, or stage (s)", "500,000 people", "5 million", "Ratio"], rows)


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
            "from diseasemap_assets.analyses.catalogue import open_study, plan_of\n"
            "from diseasemap_assets.cohort.inputs import read_release",
            f"study = open_study({str(folder)!r})\nread_release(study, study.release(), plan_of(study), frozenset())",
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
    {"start": start, "people": people, "wide": wide, "nis": nis}[sys.argv[1]](Path(sys.argv[2]))
