"""Writes a whole simulated study: settings, a release, and the planted truth."""

from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import tomlkit

from diseasemap_assets.plumbing.files import filling
from diseasemap_assets.stats.arrays import Array

from .blood import simulate_blood, simulate_repeats
from .events import simulate_diagnoses, simulate_registry
from .linked_records import DEFINITIONS, LAST_DAYS, simulate_linked
from .other_layouts import write_omop, write_tables
from .people import CENSORING, simulate_people
from .scenario import UKB_LAYOUTS, Scenario
from .stays import write_nis
from .truth import SEEN_IN_BLOOD, Planted, plant
from .ukb_layouts import Biobank, write_ukb
from .ukb_tables import write_record_tables

RELEASE = "2023-01"
DEFINITIONS_FILE = "definitions.csv"
MOST_WITH_PROTEINS = 50_000


def is_simulated(folder: Path) -> bool:
    return (folder / "truth" / "diseases.csv").is_file() and (folder / "releases" / RELEASE / "release.toml").is_file()


def write_study(folder: Path, scenario: Scenario) -> None:
    with filling(folder) as staging:
        _write_study(staging, scenario)


def _write_study(folder: Path, scenario: Scenario) -> None:
    streams = iter(np.random.default_rng(scenario.seed).spawn(10))
    planted = plant(scenario.diseases, scenario.biomarker_effects, next(streams))
    people = simulate_people(scenario.participants, next(streams))
    # With no biomarker effects, glucose must not follow diabetes either: that would be an effect.
    blood, own_parts = simulate_blood(people, next(streams), follows_diabetes=scenario.biomarker_effects)
    records = simulate_diagnoses(people, own_parts, planted, next(streams))
    registry = simulate_registry(records, scenario.participants, next(streams))
    for_withdrawals, for_stays, for_proteins, for_repeats, for_linked = streams
    repeats = simulate_repeats(blood, for_repeats)
    registry = registry if scenario.cancer_registry else registry.clear()
    bank = Biobank(people.table, blood, repeats, records, registry, simulate_linked(people, records, for_linked))

    release = folder / "releases" / RELEASE
    release.mkdir(parents=True)
    settings = _write_cohort(release, bank, scenario.layout)
    has_withdrawn = for_withdrawals.random(scenario.participants) < 0.0015
    withdrawn = people.table.select("eid").filter(has_withdrawn)
    withdrawn.write_csv(release / "w12345_20230115.csv", include_header=False)
    n_stays = scenario.participants // 2 if scenario.stays is None else scenario.stays
    if n_stays:
        write_nis(release / "NIS_2016_Core.ASC", n_stays, planted, for_stays)
        settings["validation"] = [{"name": "nis", "format": "nis", "path": "NIS_2016_Core.ASC"}]
    if scenario.exposures:
        proteins = _proteins(people.table["eid"], own_parts, scenario.exposures, for_proteins)
        proteins.write_csv(release / "proteins.csv", float_precision=3)

    _write_truth(folder, planted)
    (folder / DEFINITIONS_FILE).write_text(_definitions(bank, scenario.layout))
    (folder / "study.toml").write_text(_study_settings(scenario))
    (release / "release.toml").write_text(tomlkit.dumps(settings))


def _write_cohort(release: Path, bank: Biobank, layout: str) -> dict[str, Any]:
    """Returns the settings that say how to read it."""
    if layout in UKB_LAYOUTS:
        write_ukb(release, bank, layout)
        write_record_tables(release, bank, layout)
        return {"format": "ukb", "simulated": True, "censoring": CENSORING | LAST_DAYS}
    if layout == "tables":
        write_tables(release, bank)
        return {"format": "tables", "simulated": True}
    return {"format": "omop", "simulated": True, "omop": write_omop(release, bank)}


def _study_settings(scenario: Scenario) -> str:
    min_cases = int(np.clip(round(scenario.participants / 250, -1), 20, 2000))
    settings = {"seed": scenario.seed % 2**31, "biomarkers": {"min_cases": min_cases}}
    if scenario.exposures:
        settings["scan"] = {"exposures": "proteins.csv"}
    if scenario.definitions:
        settings["outcomes"] = {"diseases": DEFINITIONS_FILE}
    return "# A simulated study: no one in it is real.\n" + tomlkit.dumps(settings)


def _definitions(bank: Biobank, layout: str) -> str:
    """Without the rows whose records this release does not hold."""
    is_lacking = {
        "self_report": layout == "omop" or bank.linked.self_reports.is_empty(),
        "registry": bank.registry["is_icd9"].all(),
        "opcs4": bank.linked.operations.is_empty(),
    }
    rows = DEFINITIONS.splitlines(keepends=True)
    return "".join(row for row in rows if not any(is_lacking.get(cell) for cell in row.split(",")))


def _proteins(ids: pl.Series, blood: dict[str, Array], n_exposures: int, random: np.random.Generator) -> pl.DataFrame:
    """Every tenth protein follows a blood test, and so predicts what that test does. The others are noise."""
    n = min(len(ids), MOST_WITH_PROTEINS)
    columns = [ids.head(n)]
    for position in range(n_exposures):
        values = random.standard_normal(n, np.float32)
        if position % 10 == 0:
            test = SEEN_IN_BLOOD[position // 10 % len(SEEN_IN_BLOOD)]
            values = 0.7 * (values + blood[test][:n])
        missing = np.flatnonzero(random.random(n) < 0.05)
        columns.append(pl.Series(f"protein_{position + 1}", values).scatter(missing, None))
    return pl.DataFrame(columns)


def _write_truth(folder: Path, planted: list[Planted]) -> None:
    listed = [
        {"disease": p.disease.name, "codes": p.disease.name, "category": p.disease.category, "sex": p.disease.sex}
        for p in planted
    ]
    tables = {
        "diseases.csv": listed,
        "truth/diseases.csv": [
            {"disease": p.disease.name, "group": p.group, "kind": p.kind, "sex": p.disease.sex} for p in planted
        ],
        "truth/risk_factor_effects.csv": [
            {"disease": p.disease.name, "sex": sex, "term": term, "log_hr": log_hr}
            for p in planted
            for sex, effects in p.effects.items()
            for term, log_hr in effects.items()
            if p.disease.sex in ("both", sex)
        ],
        "truth/biomarker_effects.csv": [
            {"disease": p.disease.name, "biomarker": name, "approximate_log_hr": effect}
            for p in planted
            for name, effect in p.biomarker_effects.items()
        ],
    }
    (folder / "truth").mkdir()
    for name, rows in tables.items():
        pl.DataFrame(rows).write_csv(folder / name)  # type: ignore[arg-type]
