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

from diseasemap_assets import Atlas
from diseasemap_assets.analyses.biomarkers.steps import outcome_rule, penalised_model
from diseasemap_assets.analyses.catalogue import open_study
from diseasemap_assets.analyses.comorbidity.settings import ComorbiditySettings
from diseasemap_assets.analyses.comorbidity.sources import cohort_source
from diseasemap_assets.analyses.risk_factors import population
from diseasemap_assets.analyses.risk_factors.outcome_rule import ChapterRule
from diseasemap_assets.analyses.risk_factors.settings import RiskFactorSettings
from diseasemap_assets.defs.workspace import open_workspace
from diseasemap_assets.modelling.fits import FitKey
from diseasemap_assets.modelling.inputs import Inputs
from diseasemap_assets.modelling.population import select_population
from diseasemap_assets.modelling.settings import AdjustedSettings
from diseasemap_assets.plumbing.progress import Progress
from diseasemap_assets.report.publication import GRAPH
from diseasemap_assets.stats.partitions import adjusted_rand

N_SAMPLED = 3


def stage_seconds(output: str) -> dict[str, float]:
    return {name: float(seconds) for name, seconds in re.findall(r"^(\w+) +([\d.]+) s", output, re.MULTILINE)}


def spread(frame: pl.DataFrame) -> pl.DataFrame:
    """A few rows, from few cases to many."""
    return frame.sort("n_cases")[((np.arange(N_SAMPLED) + 0.5) * len(frame) / N_SAMPLED).astype(int)]


def r_cox(inputs: Inputs) -> list[object]:
    """R's seconds for one model, on the run's own matrices, and the number of such models."""
    settings, people = inputs.settings(RiskFactorSettings), inputs.table("risk_factor_population")
    models = population.models_by_sex(people, population.learn_design(people, settings, {}))
    tables = map(inputs.table, ("cohort", "diagnoses", "diseases", "disease_codes"))
    rule = ChapterRule(*tables, settings, inputs.vocabulary)
    fitted, seconds = inputs.table("disease_selection").drop_nulls("wald_p"), []
    keys = [FitKey(*row) for row in spread(fitted).select("disease", "sex").rows()]
    for key, follow_up in rule.follow_ups(keys, models):
        model, rows = models[key.sex], np.flatnonzero(follow_up.is_at_risk)
        with problem_files(
            x=model.x.rows(rows),
            time=(model.entry + follow_up.days)[rows],
            event=follow_up.event[rows],
            entry=model.entry[rows],
            strata=model.strata[rows],
        ) as folder:
            result = peer("r_coxph", folder)
        ours = dict(inputs.table("risk_factor_estimates").filter(**key._asdict()).select("term", "log_hr").rows())
        agrees = np.allclose([ours[term] for term in model.terms], result["coef"], atol=1e-6)
        require(agrees, f"the Cox fit of {key.disease}")
        seconds.append(result["seconds"])
    return ["Cox fit and test", len(fitted), float(np.mean(seconds))]


def sampled_diseases(inputs: Inputs) -> pl.Series:
    return spread(inputs.table("biomarker_models").join(inputs.table("diseases").filter(sex="both"), on="disease"))[
        "disease"
    ]


def r_ridge(inputs: Inputs) -> list[object]:
    model, rule, seconds = penalised_model(inputs), outcome_rule(inputs), []
    for disease in sampled_diseases(inputs):
        follow_up = rule.follow_up(disease)
        time, event = follow_up.time_and_event(~model.is_test)
        test_time, test_event = follow_up.time_and_event(model.is_test)
        rows, test_rows = time > 0, test_time > 0
        x = model.training.x[rows].astype(float)
        with problem_files(
            x=np.c_[problems.orthogonal(x[:, : model.n_confounders]), x[:, model.n_confounders :]],
            times=time[rows, None],
            events=event[rows, None],
            test_x=model.test[test_rows] / model.training.scale,
            test_time=test_time[test_rows],
            test_event=test_event[test_rows],
            sizes=model.penalty.sizes,
            is_penalised=model.penalty.is_penalised,
        ) as folder:
            seconds.append(peer("r_ensemble", folder)["seconds"])
    return ["Ridge ensemble with its C-indexes", len(inputs.table("biomarker_models")), float(np.mean(seconds))]


def r_lasso(inputs: Inputs) -> list[object]:
    names, settings = inputs.table("biomarker_models")["disease"].to_list(), inputs.settings(ComorbiditySettings)
    confounders = settings.confounders_beside(inputs.settings(AdjustedSettings))
    people = select_population("", "", inputs.table("cohort"), inputs.table("variables"), confounders).people
    source = cohort_source(people, inputs.outcomes(), names, confounders, settings.folds)
    rows, columns = source.present.nonzero()
    with problem_files(
        rows=rows,
        columns=columns,
        dense=problems.orthogonal(source.confounders),
        fold=source.fold,
        outcomes=[names.index(name) for name in sampled_diseases(inputs)],
    ) as folder:
        each = peer("r_cv_glmnet", folder)["seconds"] / N_SAMPLED
    # The test set and the discharge file are smaller, so their models count in proportion to their rows.
    n_models = inputs.table("comorbidity_models").filter(status="modelled")["n_rows"].sum() / len(source.fold)
    return ["Comorbidity model, in cohort-sized units", round(n_models), each]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    simulating = diseasemap("simulate", folder, "--participants", 500_000, "--diseases", 450)[0]
    seconds, peak, output = diseasemap("run", folder)
    again, _, second_output = diseasemap("run", folder)
    require(not re.search(r"[1-9]\d* computed", second_output), "the rerun refitted something")
    stages = stage_seconds(output)
    study = open_study(folder)
    atlas = Atlas(study.atlas(study.release().name))
    with open_workspace(study, None, Progress()) as workspace:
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
        inputs = Inputs(workspace.context, workspace.storage, GRAPH)
        baseline = [r_cox(inputs), r_ridge(inputs), r_lasso(inputs)]
    total = sum(n * each for _, n, each in baseline)
    show(f"R on one core, from {N_SAMPLED} models of each kind", ["Model", "Models", "Seconds each"], baseline)
    print(f"\nR would take {total / 3600:.2f} h, which is {total / seconds:.1f} times the run.")

    shutil.rmtree(study.private())
    alone = stage_seconds(diseasemap("run", folder, cores="0")[2])
    rows = [[name, two, alone[name], alone[name] / two] for name, two in stages.items() if two > 3]
    show("Stages over 3 s", ["Stage", "Two cores (s)", "One core (s)", "Ratio"], rows)
