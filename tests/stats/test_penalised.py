from pathlib import Path

import numpy as np
import polars as pl
import pytest
from lifelines import CoxPHFitter
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit
from support import age_spline

from diseasemap_assets.stats import lasso_logistic
from diseasemap_assets.stats.compact import CompactMatrix
from diseasemap_assets.stats.descent import Descent
from diseasemap_assets.stats.lasso_logistic import fit_lasso_logistic
from diseasemap_assets.stats.logistic_loss import IndicatorDesign, LogisticLoss
from diseasemap_assets.stats.partial_likelihood import CoxProblem, Likelihood
from diseasemap_assets.stats.penalised_cox import CoxDesign, Penalty, fit_cox_path
from diseasemap_assets.stats.risk_sets import Timeline, build_risk_sets

SIZES = np.arange(1, 21) / 100
BUT_THE_THIRD = np.array([True, True, False, True])


@pytest.fixture
def arrays(r_data):
    return (
        CoxDesign.of(r_data[:, :4].to_numpy()),
        r_data["time"].to_numpy().astype(float),
        r_data["event"].to_numpy() == 1,
    )


def test_ridge_agrees_with_r(arrays, r_results):
    path = fit_cox_path(*arrays, Penalty(SIZES, BUT_THE_THIRD))
    assert path.converged.all()
    assert_allclose(path.coef[[0, 6, 19]][:, [2, 0, 1, 3]], r_results["ridge"], atol=2e-6)


def test_lasso_cox_agrees_with_glmnet(arrays, r_results):
    path = fit_cox_path(*arrays, Penalty(SIZES, BUT_THE_THIRD, kind="lasso"))
    assert_allclose(path.coef[[19, 4]], r_results["lasso_cox"], atol=1e-5)
    assert path.coef[19, 3] == 0


@pytest.mark.parametrize("position", [0, 8, 19])
def test_the_published_ridge_is_lifelines(position, arrays, r_data):
    path = fit_cox_path(*arrays, Penalty(SIZES, np.ones(4, bool), per="row"))
    frame = r_data.drop("entry", "strata", "died").to_pandas()
    theirs = CoxPHFitter(penalizer=SIZES[position]).fit(
        frame, "time", "event", fit_options={"precision": 1e-12, "r_precision": 0}
    )
    assert_allclose(path.coef[position], theirs.params_, atol=1e-5)


def test_every_penalty_is_at_its_optimum_on_large_skewed_data_with_people_left_out():
    random, n = np.random.default_rng(0), 80_000
    x = np.c_[age_spline(random.uniform(40, 70, n)), np.ones(n), random.lognormal(0, 1, (n, 6))]
    wait = np.ceil(random.exponential(200_000, n) / np.exp(x[:, 3] + 0.3 * np.log(x[:, 5])))
    time, event = np.minimum(wait, 4000) * (random.random(n) < 0.9), wait < 4000
    is_penalised, rows = np.arange(11) > 4, time > 0
    path = fit_cox_path(CoxDesign.of(x), time, event, Penalty(SIZES, is_penalised))
    assert path.converged.all() and not path.coef[:, 4].any()
    x, is_penalised = np.delete(x[rows], 4, axis=1), np.delete(is_penalised, 4)
    problem = CoxProblem.of(CompactMatrix.of(x), build_risk_sets(Timeline.of(time[rows], event[rows])))
    for size, coef in zip(SIZES, np.delete(path.coef, 4, axis=1)):
        at, ridge = Likelihood(problem, coef), event[rows].sum() * size * is_penalised * x.var(axis=0, ddof=1)
        assert (
            np.abs(np.linalg.solve(at.information + np.diag(ridge), at.score - ridge * coef))[is_penalised].max() < 2e-6
        )


def test_comorbidity_agrees_with_cv_glmnet(r_results):
    data = pl.read_csv(Path(__file__).parents[1] / "reference" / "comorbidity.csv")
    design = IndicatorDesign.of(
        sparse.csr_array(data[:, :8].to_numpy()), data[["age"]].to_numpy() * 1.0, data["fold"].to_numpy()
    )
    for outcome, expected in enumerate(r_results["comorbidity"]):
        fit = fit_lasso_logistic(design, outcome)
        assert fit.converged and fit.penalty == pytest.approx(expected["penalty"], rel=1e-3)
        assert_allclose(np.delete(fit.coef, outcome), expected["coef"], atol=1e-3)


def correlated_design(n, seed):
    random = np.random.default_rng(seed)
    age, shared = random.uniform(20, 85, n), random.normal(size=(3, n))
    present = np.array(
        [random.random(n) < expit(-4.5 + j / 6 + 0.6 * shared[j % 3] + 0.03 * (age - 55)) for j in range(12)]
    ).T
    return present, np.c_[age_spline(age), random.random(n) < 0.5], random.integers(0, 5, n), age


@pytest.mark.parametrize("n", [3_000, 100_000])
def test_ruling_penalties_out_chooses_what_solving_all_of_them_does(n, monkeypatch):
    present, confounders, fold, _ = correlated_design(n, seed=n)
    design = IndicatorDesign.of(sparse.csr_array(present), confounders, fold)
    quick = [fit_lasso_logistic(design, outcome) for outcome in range(12)]
    monkeypatch.setattr(lasso_logistic, "DEVIANCE_MARGIN", np.inf)
    monkeypatch.setattr(lasso_logistic, "HOPELESS", np.inf)
    for outcome, fit in enumerate(quick):
        assert_allclose(fit.coef, fit_lasso_logistic(design, outcome).coef, atol=2e-3)


def test_separation_does_not_stop_the_solvers():
    present, confounders, fold, age = correlated_design(20_000, seed=1)
    present[:, 11] &= age > 75  # the spline runs off
    present[:, 1] = present[:, 10] & present[:, 9]  # nested
    present[:, 2] &= ~present[:, 8]  # exclusive
    design = IndicatorDesign.of(sparse.csr_array(present), confounders, fold)
    fits = [fit_lasso_logistic(design, outcome) for outcome in (11, 1, 2)]
    assert all(fit.converged for fit in fits) and fits[1].coef[10] > 3 and fits[2].coef[8] < -1
    cox = CoxDesign.of(np.c_[confounders, present[:, 5]])
    assert fit_cox_path(
        cox, 1.0 + np.arange(20_000) % 999, present[:, 11], Penalty(SIZES, np.arange(6) == 5)
    ).converged.all()


def assert_is_the_best_of_the_whole_path(fit, design, outcome):
    """Solves every penalty tightly, with exact Hessians."""
    loss, share, deviances, path = LogisticLoss(design, outcome), design.counts / design.n_rows, [], []
    loss.rate, n_dense = np.inf, design.rows.dense.shape[1]
    spread = np.where(np.arange(len(share)) == outcome, np.inf, np.sqrt(share * (1 - share)))
    unit = np.outer(loss.trains_on @ np.diff(design.first_of_fold), np.r_[np.zeros(n_dense), spread])
    coef = np.zeros_like(unit)
    for penalty in fit.penalties:
        coef, _ = Descent(loss, coef).solve(penalty * unit, np.zeros_like(unit), 1e-6)
        loss.evaluate(coef)
        deviances.append(loss.held_out()[0])
        path.append(coef[0, n_dense:])
    assert fit.converged and fit.penalty == fit.penalties[np.argmin(deviances)]
    assert_allclose(fit.coef, path[np.argmin(deviances)], atol=0.01)


@pytest.mark.parametrize("seed", [2, 6, 7, 8])
def test_the_best_penalty_is_found_with_an_exclusive_predictor_and_rare_ones(seed):
    # The exclusive predictor's curvature falls at every penalty, and a sample of rows can miss the rare ones.
    random, n = np.random.default_rng(seed), 150_000
    present = random.random((n, 8)) < [0.02, 0.2, 0.4, 0.02, 1e-4, 1e-4, 1e-4, 1e-4]
    present[:, 1] &= ~present[:, 0]
    design = IndicatorDesign.of(sparse.csr_array(present), random.normal(size=(n, 1)), random.integers(0, 5, n))
    assert_is_the_best_of_the_whole_path(fit_lasso_logistic(design, 0), design, 0)


@pytest.mark.parametrize(("n", "seed"), [(1000, 0), (1000, 3), (2000, 13), (2000, 16), (3000, 3000)])
def test_the_best_penalty_is_found_with_few_cases(n, seed):
    # The held-out deviance then has several dips, and the age spline nearly separates some folds.
    present, confounders, fold, _ = correlated_design(n, seed)
    design = IndicatorDesign.of(sparse.csr_array(present), confounders, fold)
    for outcome in np.flatnonzero(design.counts >= 10):
        assert_is_the_best_of_the_whole_path(fit_lasso_logistic(design, outcome), design, outcome)
