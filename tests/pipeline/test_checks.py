"""Every blocking check passes on a good run, and fails when its table is spoiled."""

from contextlib import contextmanager

import polars as pl
import pytest
from support import QUICK, assert_same, cli, results_of, write_files

from diseasemap_assets.defs import build
from diseasemap_assets.errors import StudyError
from diseasemap_assets.progress import Progress
from diseasemap_assets.risk_factors import audit, selection
from diseasemap_assets.schemas import TABLES, conform
from diseasemap_assets.study import Study
from diseasemap_assets.variables import column, key
from diseasemap_assets.workspace import open_run

CHECKS = {(stage.name, check.__name__): check for stage in build.all_stages() for check in stage.checks}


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
    ("choose_panel", "panel_is_not_correlated"): (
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
    ("summarise_ensembles", "weights_sum_to_one"): ("biomarker_ensembles", first_row("weight", 0.5)),
    ("model_comorbidity", "participant_flow_adds_up"): ("comorbidity_flow", first_row("n", 1)),
}
AUDIT = ("select_fits", "lifelines_agrees")


@pytest.fixture
def run(_small_done):
    with open_run(Study.at(_small_done), None, Progress()) as opened:
        yield opened


@contextmanager
def spoiled(run, name, spoil):
    good = run.table(TABLES[name])
    run.save_table(TABLES[name], spoil(good))
    try:
        yield
    finally:
        run.save_table(TABLES[name], good)


def test_every_check_has_a_test_in_which_it_fails():
    assert set(CHECKS) == {*SPOILERS, AUDIT}


@pytest.mark.parametrize("key", SPOILERS, ids="-".join)
def test_a_check_fails_on_a_spoiled_table(key, run):
    assert CHECKS[key](run) is None
    with spoiled(run, *SPOILERS[key]):
        assert CHECKS[key](run)


def test_the_audit_fails_on_an_engine_that_ignores_delayed_entry(run, monkeypatch):
    assert CHECKS[AUDIT](run) is None and not run.notes
    fit_cox = audit.fit_cox
    monkeypatch.setattr(
        audit, "fit_cox", lambda x, time, event, entry, strata: fit_cox(x[:, :], time, event, entry - 40, strata)
    )
    monkeypatch.setattr(run.fitter, "folder", None)
    assert "lifelines gives other coefficients" in CHECKS[AUDIT](run)


def test_a_failed_check_stops_the_run_and_leaves_the_atlas(small, monkeypatch):
    before = results_of(small)
    write_files(small, {"study.toml": QUICK.replace("[risk_factors]", "[risk_factors]\nalpha = 1e-200")})
    monkeypatch.setattr(selection, "_exclude_not_significant", lambda rows, settings: None)
    assert "The check is_significant failed" in cli("run", small, ok=False)
    assert_same(before, results_of(small))


def test_a_schema_error_counts_rows_and_quotes_none(run):
    cohort = run.table(TABLES["cohort"]).with_columns(sex=pl.col("person_id"))
    with pytest.raises(StudyError, match=r"sex fails .* in 6,000 rows") as refusal:
        conform(TABLES["cohort"], cohort)
    assert "PLANTED" not in str(refusal.value) and refusal.value.__context__ is None
    with pytest.raises(StudyError, match="log_hr fails finite"):
        conform(TABLES["biomarker_profiles"], [{"disease": "a", "biomarker": "b", "log_hr": float("inf")}])
