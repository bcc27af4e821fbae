"""Every blocking check passes on a good run, and fails when its table is spoiled."""

from dataclasses import replace

import polars as pl
import pytest
from support import QUICK, assert_same, cli, results_of, write_files

from diseasemap_assets.analyses.catalogue import open_study
from diseasemap_assets.analyses.risk_factors import audit, selection
from diseasemap_assets.cohort.tables import COHORT
from diseasemap_assets.cohort.variables import column, key
from diseasemap_assets.defs.workspace import open_workspace
from diseasemap_assets.modelling.inputs import Inputs
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.plumbing.progress import Progress
from diseasemap_assets.report.publication import GRAPH

CHECKS = {
    (stage.name, check.__name__): check for stage in GRAPH.steps for check in [*stage.blocking_checks, *stage.warnings]
}


def first_row(column, value):
    return lambda frame: frame.with_columns(frame[column].scatter(0, value))


def with_a_wild_fit(frame):
    copies = pl.concat([frame] * 3)
    return first_row("largest_eigenvalue", 1e9)(copies)


SPOILERS = {
    ("read_cohort", "participant_flow_adds_up"): ("cohort_flow", first_row("n", 1)),
    ("select_risk_population", "participant_flow_adds_up"): ("risk_factor_population", lambda frame: frame[1:]),
    ("select_fits", "has_enough_cases"): ("disease_selection", first_row("n_cases", 49)),
    ("select_fits", "has_successful_fit"): ("disease_selection", first_row("smallest_eigenvalue", 0.0)),
    ("select_fits", "has_stable_covariance"): ("disease_selection", with_a_wild_fit),
    ("select_fits", "is_significant"): ("disease_selection", first_row("wald_p", 0.02)),
    ("select_fits", "has_proportional_hazards"): ("disease_selection", first_row("ph_p", 1e-9)),
    ("select_fits", "is_in_both_sexes"): ("disease_selection", lambda frame: frame[1:]),
    ("select_fits", "has_no_sex_difference"): ("sex_differences", first_row("p", 1e-9)),
    ("choose_panel", "is_not_correlated"): (
        "variables",
        lambda frame: frame.with_columns((-column("crp")).alias(key("ldl"))),
    ),
    ("select_biomarker_population", "participant_flow_adds_up"): (
        "biomarker_flow",
        lambda frame: frame.with_columns(n=pl.col("n") + ~pl.col("is_exclusion")),
    ),
    ("select_biomarker_population", "sets_do_not_overlap"): (
        "biomarker_population",
        lambda frame: pl.concat([frame, frame[:1].with_columns(~pl.col("is_test"))]),
    ),
    ("summarise_ensembles", "has_minimum_cases"): ("biomarker_models", first_row("n_cases", 99)),
    ("summarise_ensembles", "has_successful_fit"): ("biomarker_ensembles", first_row("weight", 0.5)),
    ("select_fits", "is_comparable"): ("diseases", first_row("is_comparable", False)),
    ("select_fits", "has_something_to_compare"): ("disease_selection", pl.DataFrame.clear),
    ("choose_panel", "is_seldom_missing"): (
        "variables",
        lambda frame: frame.with_columns(pl.when(column("crp") > 0).then(column("ldl")).alias(key("ldl"))),
    ),
    ("summarise_ensembles", "is_comparable"): ("diseases", first_row("is_comparable", False)),
    ("summarise_ensembles", "has_a_model"): ("biomarker_models", pl.DataFrame.clear),
    ("model_comorbidity", "participant_flow_adds_up"): ("comorbidity_flow", first_row("n", 1)),
}
AUDIT, CLINICAL = ("select_fits", "lifelines_agrees"), ("count_codes", "is_clinically_eligible")


@pytest.fixture
def run(_small_done):
    with open_workspace(open_study(_small_done), None, Progress()) as workspace:
        yield Inputs(workspace.context, workspace.storage, GRAPH)


def test_every_check_has_a_test_in_which_it_fails():
    assert set(CHECKS) == {*SPOILERS, AUDIT, CLINICAL}


@pytest.mark.parametrize("key", SPOILERS, ids="-".join)
def test_a_check_fails_on_a_spoiled_table(key, run):
    assert CHECKS[key](run) is None
    name, spoil = SPOILERS[key]
    run.made[name] = spoil(run.table(name))
    assert CHECKS[key](run)


def test_a_check_fails_if_a_disease_that_the_list_excludes_is_studied(run):
    assert CHECKS[CLINICAL](run) is None
    run.lists["risk_factors"][0] = replace(run.lists["risk_factors"][0], category="excluded")
    assert "excluded but were kept: I21" in CHECKS[CLINICAL](run)


def test_the_audit_fails_on_an_engine_that_ignores_delayed_entry(run, monkeypatch):
    assert CHECKS[AUDIT](run) is None and not run.notes
    fit_cox = audit.fit_cox
    monkeypatch.setattr(
        audit, "fit_cox", lambda x, time, event, entry, strata: fit_cox(x[:, :], time, event, entry - 40, strata)
    )
    monkeypatch.setattr(run.fitter, "folder", None)
    assert "lifelines gives other coefficients" in CHECKS[AUDIT](run)


def test_the_audit_fails_if_it_refits_nothing(run, monkeypatch):
    monkeypatch.setattr(audit, "N_CASES", 1)
    monkeypatch.setattr(audit, "N_CONTROLS", 0)
    monkeypatch.setattr(run.fitter, "folder", None)
    assert "could refit none" in CHECKS[AUDIT](run)


def test_a_misspelt_column_fails():
    row = {"disease": "a", "n_participants": 9, "n_cases": 1, "c_indx": 0.7}
    for rows in ([row], pl.DataFrame([row])):
        with pytest.raises(TypeError, match="biomarker_models has no column c_indx"):
            GRAPH.schemas["biomarker_models"].typed(rows)


def test_a_failed_check_stops_the_run_and_leaves_the_atlas(small, monkeypatch):
    before = results_of(small)
    write_files(small, {"study.toml": QUICK.replace("[risk_factors]", "[risk_factors]\nalpha = 1e-200")})
    monkeypatch.setattr(selection, "_exclude_not_significant", lambda rows, settings: None)
    assert "The check is_significant failed" in cli("run", small, ok=False)
    assert_same(before, results_of(small))


def test_a_schema_error_counts_rows_and_quotes_none(run):
    cohort = run.table(COHORT).with_columns(sex=pl.col("person_id"))
    with pytest.raises(StudyError, match=r"sex fails .* in 6,000 rows") as refusal:
        COHORT.validate(cohort)
    assert "PLANTED" not in str(refusal.value) and refusal.value.__context__ is None
    profiles = GRAPH.schemas["biomarker_profiles"]
    with pytest.raises(StudyError, match="log_hr fails finite"):
        profiles.validate(profiles.typed([{"disease": "a", "biomarker": "b", "log_hr": float("inf")}]))
