import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from diseasemap_assets.stats import concordance, cox, fit_cox
from diseasemap_assets.stats.compact import CompactMatrix
from diseasemap_assets.stats.partial_likelihood import CoxProblem, Likelihood
from diseasemap_assets.stats.ranks import count_at_most
from diseasemap_assets.stats.risk_sets import Timeline, build_risk_sets

seeds = st.integers(0, 10_000)


def sample(seed, n=120, p=3, share=0.6):
    random = np.random.default_rng(seed)
    x, entry = random.normal(size=(n, p)), random.integers(0, 15, n).astype(float)
    wait = np.ceil(random.exponential(10, n) / np.exp(0.5 * x[:, 0]))
    return {
        "x": x,
        "time": entry + wait,
        "event": random.random(n) < share,
        "entry": entry,
        "strata": random.integers(0, 3, n),
    }


def plain_loglik(coef, x, time, event, entry, strata):
    """Efron's likelihood, straight from its definition."""
    eta, total = x @ coef, 0.0
    for stratum, t in set(zip(strata[event], time[event])):
        at_risk = (strata == stratum) & (entry < t) & (time >= t)
        dies = (event & (time == t))[at_risk]
        for j in range(dies.sum()):
            total += eta[at_risk][dies][j] - logsumexp(eta[at_risk], b=1 - dies * j / dies.sum())
    return total


def likelihood_at(coef, x, time, event, entry, strata):
    return Likelihood(
        CoxProblem.of(CompactMatrix.of(x), build_risk_sets(Timeline.of(time, event, entry), strata)), coef
    )


def assert_same_fit(first, second):
    assert first.converged and second.converged
    assert_allclose(first.coef, second.coef, atol=1e-8)
    assert_allclose(first.cov, second.cov, rtol=1e-4, atol=1e-8)
    assert_allclose(first.ph_test().chisq, second.ph_test().chisq, rtol=1e-4)


def test_three_people_worked_by_hand():
    # With r = exp(b): L = r / (2r + 1) * 1 / (r + 1), which peaks at r = 1 / sqrt(2).
    fit, r = fit_cox([1, 0, 1], [1, 2, 3], [1, 1, 0]), 2**-0.5
    assert fit.coef == pytest.approx([np.log(r)])
    assert fit.loglik == pytest.approx(np.log(r / (2 * r + 1) / (r + 1)))
    assert 1 / fit.cov[0, 0] == pytest.approx(2 * r / (2 * r + 1) ** 2 + r / (r + 1) ** 2, rel=1e-5)


def test_efrons_tie_worked_by_hand():
    # L = r / ((r + 2) ((r + 1) / 2 + 1)), which peaks at r = sqrt(6). Breslow's rule would give 2.
    assert fit_cox([1, 0, 0], [1, 1, 2], [1, 1, 0]).coef == pytest.approx([np.log(6) / 2])


def test_someone_who_enters_on_an_events_day_is_not_at_risk_of_it():
    # The last row joins only the second risk set: L = r / (2r + 1) * 1 / (r + 2), which peaks at r = 1.
    fit = fit_cox([1, 0, 1, 0], [1, 2, 3, 3], [1, 1, 0, 0], entry=[0, 0, 0, 1])
    assert fit.coef == pytest.approx([0], abs=1e-9)


def test_ph_test_worked_by_hand():
    # g is 0 and then 1/3. The score for x * g is -p2 / 3, and its variance given b is v1 v2 / (9 (v1 + v2)).
    r = 2**-0.5
    p1, p2 = 2 * r / (2 * r + 1), r / (r + 1)
    v1, v2 = p1 * (1 - p1), p2 * (1 - p2)
    test = fit_cox([1, 0, 1], [1, 2, 3], [1, 1, 0]).ph_test()
    assert (test.chisq, test.df) == (pytest.approx(p2**2 * (v1 + v2) / (v1 * v2), rel=1e-5), 1)


@pytest.mark.parametrize("case", ["plain", "entry", "strata", "entry_strata"])
def test_agrees_with_r(case, r_data, r_results):
    options = {name: r_data[name] for name in ("entry", "strata") if name in case}
    fit, expected = fit_cox(r_data[:, :4], r_data["time"], r_data["event"], **options), r_results[case]
    test = fit.ph_test()
    assert_allclose(fit.coef, expected["coef"], atol=1e-9)
    assert_allclose(fit.cov, expected["cov"], rtol=1e-5, atol=1e-9)
    assert_allclose(fit.loglik, expected["loglik"], rtol=1e-11)
    assert_allclose([*test.term_chisq, test.chisq], expected["chisq"], rtol=1e-4)
    assert_allclose([*test.term_p, test.p], expected["p"], rtol=1e-4)
    assert_allclose(fit.shifts(np.eye(len(r_data))[:, :25]), expected["dfbeta"], atol=1e-7)


@given(seeds)
def test_likelihood_and_derivatives_match_the_definition(seed):
    data, coef = sample(seed, n=40), np.random.default_rng(seed).normal(size=3)
    at, steps = likelihood_at(coef, **data), 1e-5 * np.eye(3)
    assert_allclose(at.loglik, plain_loglik(coef, **data))
    assert_allclose(
        at.score, [(plain_loglik(coef + h, **data) - plain_loglik(coef - h, **data)) / 2e-5 for h in steps], atol=1e-6
    )
    slopes = [(likelihood_at(coef - h, **data).score - likelihood_at(coef + h, **data).score) / 2e-5 for h in steps]
    assert_allclose(at.information, slopes, atol=1e-6)


@given(seeds)
def test_row_order_and_the_scale_of_time_change_nothing(seed):
    data, order = sample(seed), np.random.default_rng(seed).permutation(120)
    other = {name: values[order] for name, values in data.items()}
    other |= {name: np.exp(other[name] / 7) - 50 for name in ("time", "entry")} | {
        "strata": np.array(["a", "b", "c"])[other["strata"]]
    }
    assert_same_fit(fit_cox(**data), fit_cox(**other))


@given(seeds)
def test_splitting_follow_up_changes_nothing(seed):
    data = sample(seed)
    cut = data["entry"] + np.random.default_rng(seed).uniform(0.01, 0.99, 120) * (data["time"] - data["entry"])
    halves = data | {"time": cut, "event": np.zeros(120, bool)}, data | {"entry": cut}
    assert_same_fit(
        fit_cox(**data), fit_cox(**{name: np.concatenate([half[name] for half in halves]) for name in data})
    )


@given(seeds, st.sampled_from([1e-6, 1.0, 1e7]), st.sampled_from([0.0, 1e6]))
def test_shifting_and_rescaling_a_covariate(seed, scale, shift):
    data = sample(seed)
    fit, moved = fit_cox(**data), fit_cox(**data | {"x": (data["x"] + [shift, 0, 0]) * [scale, 1, 1]})
    assert_allclose(moved.coef * [scale, 1, 1], fit.coef, atol=1e-7)
    assert_allclose(moved.se * [scale, 1, 1], fit.se, rtol=1e-4)
    assert_allclose(moved.ph_test().p, fit.ph_test().p, rtol=1e-3)


@pytest.mark.parametrize("value", [1e2, 1e3, 1e5])
def test_one_extreme_row_costs_the_others_no_digits(value):
    # It is at risk only at its own event, which it owns outright, so the fit must be that without it.
    data = sample(1, n=2000)
    extreme = {"x": [[value, 0, 0]], "time": [9.5], "event": [True], "entry": [9.25], "strata": [0]}
    fit, expected = fit_cox(**{name: np.concatenate([data[name], extreme[name]]) for name in data}), fit_cox(**data)
    assert fit.converged
    assert_allclose(fit.coef, expected.coef, atol=1e-7)
    assert_allclose(fit.se, expected.se, rtol=1e-5)


def test_weights_that_span_many_magnitudes_over_time():
    data = sample(2, n=300)
    data["x"][:, 0] += data["entry"] * 20
    assert_allclose(
        likelihood_at(np.array([1.0, 0, 0]), **data).loglik, plain_loglik(np.array([1.0, 0, 0]), **data), rtol=1e-12
    )


def test_starting_from_a_sample_gives_the_same_fit(monkeypatch):
    data = sample(3, n=60_000, share=0.02)
    from_sample = fit_cox(**data)
    monkeypatch.setattr(cox, "SAMPLE_CONTROLS", 10**9)
    assert_same_fit(from_sample, fit_cox(**data))


@pytest.mark.parametrize("n", [200, 60_000])
def test_the_later_of_aliased_columns_is_dropped(n):
    data = sample(4, n=n, share=0.3 if n < 1000 else 0.02)
    x = np.c_[data["x"], data["x"] @ [1, -2, 0.1], np.full(n, 0.1), data["strata"]]
    fit = fit_cox(**data | {"x": x})
    assert fit.converged and fit.aliased.tolist() == [False] * 3 + [True] * 3 and np.isnan(fit.coef[3:]).all()
    assert_allclose(fit.coef[:3], fit_cox(**data).coef, atol=1e-8)
    assert fit.ph_test().df == 3


@pytest.mark.parametrize("n", [200, 60_000])
@pytest.mark.parametrize("scale", [1, 1e-4, 1e4])
def test_a_level_with_no_case_is_reported_as_diverging(n, scale):
    data = sample(5, n=n, share=0.3 if n < 1000 else 0.02)
    fit = fit_cox(**data | {"x": np.c_[data["x"], scale * (~data["event"] & (np.arange(n) % 9 == 0))]})
    assert not fit.converged and fit.diverged.tolist() == [False, False, False, True] and np.isnan(fit.coef[3])
    with pytest.raises(ValueError, match="did not converge"):
        fit.ph_test()


@pytest.mark.parametrize("has_case", [False, True])
def test_a_very_rare_level_diverges_only_if_it_has_no_case(has_case):
    data, level = sample(5, n=60_000, share=0.02), np.zeros(60_000)
    level[np.flatnonzero(~data["event"])[1:4]] = 1
    level[np.flatnonzero(data["event"])[-1]] = has_case
    fit = fit_cox(**data | {"x": np.c_[data["x"], level]})
    assert fit.converged == has_case and fit.diverged.tolist() == [False, False, False, not has_case]


def test_a_perfect_predictor_is_reported_as_diverging():
    fit = fit_cox(-np.arange(30.0), np.arange(1.0, 31), np.ones(30))
    assert not fit.converged and np.isnan(fit.coef).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": [1, np.nan, 3]}, "x has 1 NaN"),
        ({"x": [1, np.inf, 3]}, "x has 1 NaN or infinite"),
        ({"x": ["a", "b", "c"]}, "x must hold numbers"),
        ({"time": [1, 2]}, "time has length 2"),
        ({"time": [1, np.nan, 2]}, "time has 1 NaN"),
        ({"event": [1, 2, 0]}, "only 0 and 1"),
        ({"event": [0, 0, 0]}, "no event"),
        ({"entry": [0, 2, 4]}, "2 rows exit on or before"),
        ({"strata": [1, 2]}, "strata has length 2"),
        ({"strata": ["a", None, "b"]}, "missing labels"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        fit_cox(**{"x": [1, 0, 1], "time": [1, 2, 3], "event": [1, 1, 0]} | change)


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=30),
    st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=30),
)
def test_ranks_match_numpy(ordered, others):
    ordered, values = np.unique(np.array(ordered, float)), np.array(ordered + others, float)
    assert count_at_most(ordered, values).tolist() == np.searchsorted(ordered, values, "right").tolist()


@given(seeds, st.sampled_from([0, 3]))
def test_concordance_counts_every_comparable_pair(seed, digits):
    data = sample(seed, n=300)
    risk, time, event = data["x"][:, 0].round(digits), data["time"], data["event"]
    is_comparable = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    assert concordance(risk, time, event) == pytest.approx(
        (np.sign(risk[:, None] - risk)[is_comparable].mean() + 1) / 2
    )


def test_concordance_agrees_with_r(r_data, r_results):
    assert concordance(np.round(r_data["x.1"].to_numpy()), r_data["time"], r_data["event"]) == pytest.approx(
        r_results["concordance"]
    )
    assert np.isnan(concordance([1, 2], [5, 5], [1, 1]))
