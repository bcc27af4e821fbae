"""The default run on 500,000 people and 450 diseases, from CSV to report, against R on a sample of its models.

Usage: whole_run.py FOLDER. The study is simulated there and kept. It is then run again on one core.
"""

import re
import shutil
import sys
from pathlib import Path

import numpy as np
import polars as pl
import problems
from harness import diseasemap, peer, problem_files, require, show

from diseasemap_assets.atlas.file import AtlasFile
from diseasemap_assets.biomarkers import ensembles, outcomes
from diseasemap_assets.comorbidity.sources import cohort_sources
from diseasemap_assets.outcomes.vocabularies import VOCABULARIES
from diseasemap_assets.risk_factors import population
from diseasemap_assets.risk_factors.outcomes import Outcomes
from diseasemap_assets.stats.partitions import adjusted_rand
from diseasemap_assets.study import Study

N_SAMPLED = 3


def stage_seconds(output: str) -> dict[str, float]:
    return {name: float(seconds) for name, seconds in re.findall(r"^(\w+) +([\d.]+) s", output, re.MULTILINE)}


def spread(frame: pl.DataFrame) -> pl.DataFrame:
    """A few rows, from few cases to many."""
    return frame.sort("n_cases")[((np.arange(N_SAMPLED) + 0.5) * len(frame) / N_SAMPLED).astype(int)]


def r_baseline(study: Study, atlas: AtlasFile) -> list[list[object]]:
    """R's seconds for one model of each kind, on the run's own matrices, times the number of such models."""
    settings, working = study.settings, study.private("releases", study.release().name)
    cohort, diagnoses, diseases, codes, firsts, variables, risk_people, blood_people = (
        pl.read_parquet(working / f"{name}.parquet")
        for name in "cohort diagnoses diseases disease_codes first_records variables risk_factor_population "
        "biomarker_population".split()
    )
    fitted, models = atlas.table("disease_selection").drop_nulls("wald_p"), atlas.table("biomarker_models")
    designs, seconds = population.designs(risk_people, settings.risk_factors, {}), []
    keys = spread(fitted).select("disease", "sex").rows()
    follow_up = Outcomes(cohort, diagnoses, diseases, codes, settings.risk_factors, VOCABULARIES["icd10"])
    for (disease, sex), outcome in follow_up.of(keys, designs):
        design = designs[sex]
        rows, event = outcome.exit > design.entry, np.isin(np.arange(len(design.x)), outcome.cases)
        with problem_files(
            x=design.x.rows(np.flatnonzero(rows)),
            time=outcome.exit[rows],
            event=event[rows],
            entry=design.entry[rows],
            strata=design.strata[rows],
        ) as folder:
            result = peer("r_coxph", folder)
        ours = dict(
            atlas.table("risk_factor_estimates").filter(disease=disease, sex=sex).select("term", "log_hr").rows()
        )
        require(
            np.allclose([ours[term] for term in design.terms], result["coef"], atol=1e-6), f"the Cox fit of {disease}"
        )
        seconds.append(result["seconds"])
    table: list[list[object]] = [["Cox fit and test", len(fitted), float(np.mean(seconds))]]

    panel = atlas.table("biomarker_panel").filter("is_kept")["biomarker"].to_list()
    blood, seconds = ensembles.Design.of(blood_people, panel, settings.biomarkers, {}), []
    sampled = spread(models.join(diseases.filter(sex="both"), on="disease"))["disease"]
    for disease in sampled:
        outcome = outcomes.Outcomes(blood_people, firsts, diseases, settings.biomarkers).of(disease)
        (time, event), (test_time, test_event) = outcome.arrays(~blood.is_test), outcome.arrays(blood.is_test)
        rows, test_rows = time > 0, test_time > 0
        x = blood.training.x[rows].astype(float)
        training = {
            "x": np.c_[problems.orthogonal(x[:, : blood.n_confounders]), x[:, blood.n_confounders :]],
            "times": time[rows, None],
            "events": event[rows, None],
        }
        test = {
            "test_x": blood.test[test_rows] / blood.training.scale,
            "test_time": test_time[test_rows],
            "test_event": test_event[test_rows],
        }
        with problem_files(
            **training, **test, sizes=blood.penalty.sizes, is_penalised=blood.penalty.is_penalised
        ) as folder:
            seconds.append(peer("r_ensemble", folder)["seconds"])
    table.append(["Ridge ensemble with its C-indexes", len(models), float(np.mean(seconds))])

    names = models["disease"].to_list()
    source = cohort_sources(cohort, variables, firsts, names, settings.comorbidity_confounders, 5, 0.3)[0]["cohort"]
    rows, columns = source.present.nonzero()
    with problem_files(
        rows=rows,
        columns=columns,
        dense=problems.orthogonal(source.confounders),
        fold=source.fold,
        outcomes=[names.index(name) for name in sampled],
    ) as folder:
        each = peer("r_cv_glmnet", folder)["seconds"] / N_SAMPLED
    # The test set and the discharge file are smaller, so their models count in proportion to their rows.
    n_models = atlas.table("comorbidity_models").filter(status="modelled")["n_rows"].sum() / len(source.fold)
    return [*table, ["Comorbidity model, in cohort-sized units", round(n_models), each]]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    simulating = diseasemap("simulate", folder, "--participants", 500_000, "--diseases", 450)[0]
    seconds, peak, output = diseasemap("run", folder)
    again, _, second_output = diseasemap("run", folder)
    require(not re.search(r"[1-9]\d* computed", second_output), "the rerun refitted something")
    stages = stage_seconds(output)
    study = Study.at(folder)
    with AtlasFile(study.atlas(study.release().name)) as atlas:
        truth = pl.read_csv(folder / "truth" / "diseases.csv")
        found = [atlas.table(name).join(truth, on="disease") for name in ("risk_factor_clusters", "biomarker_clusters")]
        recovery = [adjusted_rand(each["cluster"].fill_null(-1).to_numpy(), each["group"].to_numpy()) for each in found]
        figures = {
            "Simulating (s)": simulating,
            "The run (s)": seconds,
            "Its peak memory (GB)": peak,
            "Outside the stages (s)": seconds - sum(stages.values()),
        }
        figures |= {
            "The unchanged rerun (s)": again,
            "Risk-factor clusters against the truth (ARI)": recovery[0],
            "The map against the truth (ARI)": recovery[1],
        }
        show("The whole run", ["Measure", "Value"], figures.items())
        baseline = r_baseline(study, atlas)
    total = sum(n * each for _, n, each in baseline)
    show(f"R on one core, from {N_SAMPLED} models of each kind", ["Model", "Models", "Seconds each"], baseline)
    print(f"\nR would take {total / 3600:.2f} h, which is {total / seconds:.1f} times the run.")

    shutil.rmtree(study.private())
    alone = stage_seconds(diseasemap("run", folder, cores="0")[2])
    rows = [[name, two, alone[name], alone[name] / two] for name, two in stages.items() if two > 3]
    show("Stages over 3 s", ["Stage", "Two cores (s)", "One core (s)", "Ratio"], rows)
