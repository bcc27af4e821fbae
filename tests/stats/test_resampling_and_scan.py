import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from diseasemap_assets.modelling.stability import multipliers
from diseasemap_assets.stats import fit_cox
from diseasemap_assets.stats.distances import Bhattacharyya
from diseasemap_assets.stats.hierarchy import cut, ward
from diseasemap_assets.stats.partitions import stability
from diseasemap_assets.stats.penalised_cox import CoxDesign, Penalty, fit_cox_path, ridge_shifts
from diseasemap_assets.stats.scan import Exposures, scan


def outcome(predictor, luck, share):
    wait = luck / np.exp(predictor)
    end = np.quantile(wait, share)
    return np.minimum(wait, end), wait < end


def stabilities(effects, n_clusters, with_bootstrap=False):
    random, n = np.random.default_rng(0), 1500
    x, frailty = random.normal(size=(n, 4)), random.normal(size=n)
    outcomes = [outcome(x @ effect + 0.7 * frailty, random.exponential(size=n), 0.2) for effect in effects]
    fits = [fit_cox(x, *each) for each in outcomes]
    means, metric = np.array([fit.coef for fit in fits]), Bhattacharyya(np.array([fit.cov for fit in fits]))
    draws = multipliers(n, 300, [1])
    resamples = [means + np.stack([fit.shifts(draws) for fit in fits], axis=1)]
    if with_bootstrap:
        rows = random.integers(0, n, (300, n))
        resamples.append(np.array([[fit_cox(x[r], time[r], event[r]).coef for time, event in outcomes] for r in rows]))
    labels = cut(ward(metric.distance(means)), n_clusters)
    return [
        stability(labels, np.array([cut(ward(metric.distance(m)), n_clusters) for m in each])) for each in resamples
    ]


def test_stabilities_agree_with_a_bootstrap_with_refits():
    ours, bootstrap = stabilities(0.15 * np.eye(4)[np.arange(9) % 3], 3, with_bootstrap=True)
    assert ((ours.pairs > 0.15) & (ours.pairs < 0.85)).any()  # the case is not a trivial one
    assert_allclose(ours.pairs, bootstrap.pairs, atol=0.13)
    assert_allclose(list(ours.clusters.values()), list(bootstrap.clusters.values()), atol=0.06)


def test_planted_clusters_are_stable_and_noise_is_not():
    (planted,), (noise,) = stabilities(0.6 * np.eye(4)[np.arange(24) % 4], 4), stabilities(np.zeros((24, 4)), 4)
    assert min(planted.clusters.values()) > 0.95 and np.mean(list(noise.clusters.values())) < 0.6


def test_ridge_shifts_predict_what_dropping_people_does():
    random, n = np.random.default_rng(1), 20_000
    x = random.normal(size=(n, 4)) * [1, 2, 3, 4]
    time, event = outcome(0.3 * x[:, 1], random.exponential(size=n), 0.1)
    design, penalty, weights = CoxDesign.of(x), Penalty(np.array([0.05, 0.2]), np.arange(4) > 0), np.array([0.5, 0.5])
    is_dropped = random.random(n) < 0.05
    before, after = (weights @ fit_cox_path(design, t, event, penalty).coef for t in (time, time * ~is_dropped))
    shift = ridge_shifts(
        design, time, event, penalty, weights, before, (is_dropped.mean() - is_dropped)[:, None] / 0.95
    )[0]
    assert np.abs((after - before - shift) * design.scale).max() < 0.3 * np.abs((after - before) * design.scale).max()


def scanned(draw, n_cases, missing, n_exposures, effect=0.0):
    random, n = np.random.default_rng(5), 4000
    confounders = random.normal(size=(n, 3))
    values = draw(random, (n_exposures, n)) + 0.5 * confounders[:, 0]
    time, event = outcome(
        0.6 * confounders[:, 0] + effect * values[:40].sum(axis=0), random.exponential(size=n), n_cases / n
    )
    values[random.random(values.shape) < missing] = np.nan
    return values, confounders, time, event, scan(Exposures.of(values, confounders), time, event)


def normal(random, size):
    return random.normal(size=size)


def skewed(random, size):
    return random.lognormal(size=size)


@pytest.mark.parametrize(
    ("draw", "n_cases", "missing"), [(normal, 400, 0), (skewed, 50, 0), (normal, 400, 0.2), (skewed, 50, 0.2)]
)
def test_p_values_are_uniform_under_the_null(draw, n_cases, missing):
    p = scanned(draw, n_cases, missing, 4000)[-1].p
    assert stats.kstest(p, "uniform").statistic < 0.03
    for level in (0.05, 0.005):
        assert stats.binomtest(int((p < level).sum()), len(p), level).pvalue > 0.002


@pytest.mark.parametrize(("draw", "n_cases", "effect"), [(normal, 400, 0.1), (skewed, 50, 0.03)])
def test_no_significant_pair_is_missed_and_refits_are_fit_cox(draw, n_cases, effect):
    values, confounders, time, event, result = scanned(draw, n_cases, 0.2, 400, effect)
    for row, exposure in enumerate(values):
        has = ~np.isnan(exposure)
        exact = fit_cox(np.c_[stats.zscore(exposure[has], ddof=1), confounders[has]], time[has], event[has])
        assert result.n_cases[row] == event[has].sum()
        assert result.is_exact[row] or abs(exact.coef[0] / exact.se[0]) < 1.96
        if result.is_exact[row]:
            assert_allclose([result.log_hr[row], result.se[row]], [exact.coef[0], exact.se[0]], atol=2e-6)
    assert 20 < result.is_exact.sum() < 200


def test_constant_and_unmeasured_exposures_get_no_result():
    values, confounders, time, event, _ = scanned(normal, 200, 0, 4)
    values[0], values[1], values[2] = 7.0, np.nan, confounders[:, 1]
    assert np.isnan(scan(Exposures.of(values, confounders), time, event).p).tolist() == [True, True, True, False]
