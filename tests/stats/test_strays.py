"""Codes and stray values are found, and true values raise no alarm."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from diseasemap_assets.stats.strays import find_strays

TRUE_VALUES = {
    "BMI": lambda random, n: random.lognormal(3.3, 0.17, n).round(1),
    "CRP": lambda random, n: random.lognormal(0.3, 1.1, n).round(2),
    "GGT": lambda random, n: (5 + random.lognormal(3, 0.9, n)).round(),
    "pack-years, with a spike at zero": lambda random, n: random.gamma(1.5, 14, n).round(1) * (random.random(n) < 0.4),
    "a pulse, with a true 99": lambda random, n: random.normal(80, 12, n).round(),
    "a deprivation score": lambda random, n: random.gamma(2, 2, n) - 5,
    "a count": lambda random, n: random.poisson(2, n).astype(float),
    "a score from -2 to 2": lambda random, n: random.integers(-2, 3, n).astype(float),
    "a hormone that reaches zero": lambda random, n: np.maximum(random.normal(21, 6, n), 0).round(2),
    "a dose in two sexes": lambda random, n: random.lognormal(np.where(random.random(n) < 0.5, 0, 2.5), 0.4),
    "eosinophils, to one decimal": lambda random, n: random.lognormal(-1.8, 0.7, n).round(1),
    "a rare yes": lambda random, n: (random.random(n) < 0.01).astype(float),
}


@pytest.mark.parametrize("kind", TRUE_VALUES)
@pytest.mark.parametrize("n", [300, 5000, 100_000])
def test_true_values_raise_no_alarm(kind, n):
    for seed in range(20):
        found = find_strays(TRUE_VALUES[kind](np.random.default_rng(seed), n))
        assert (found.codes, found.n_beyond) == ([], 0), seed


@given(st.sampled_from([999, 9999, 888, 999.9, -1, -9, -99, -818]), st.integers(1, 600), st.integers(0, 99))
def test_a_code_among_measurements_is_found(code, n_coded, seed):
    values = np.r_[TRUE_VALUES["BMI"](np.random.default_rng(seed), 2000), [code] * n_coded]
    found = find_strays(values)
    assert found.n_coded + found.n_beyond == n_coded


@pytest.mark.parametrize("codes", [[9], [7, 9], [8], [99], [-1], [-3, -1]])
def test_a_code_among_answers_is_found(codes):
    assert find_strays(np.r_[[0.0] * 800, [1.0] * 200, codes * 3]).codes == codes


@pytest.mark.parametrize(("mean", "sd", "stray"), [(5.7, 1.1, 220), (220, 40, 5.7), (170, 9, 1.7), (27, 4, 0)])
def test_one_value_in_another_unit_is_found(mean, sd, stray):
    found = find_strays(np.r_[np.random.default_rng(0).normal(mean, sd, 2000), stray])
    assert found.n_beyond == 1 and not found.limits[0] <= stray <= found.limits[1]


def test_a_value_in_another_unit_is_found_beyond_a_long_tail():
    assert find_strays(np.r_[TRUE_VALUES["CRP"](np.random.default_rng(0), 3000), [25_000] * 3]).n_beyond == 3


@given(st.lists(st.tuples(st.floats(-1e30, 1e30) | st.integers(-9, 999), st.integers(1, 60)), max_size=30))
def test_no_values_break_it(tally):
    values = np.array([value for value, n in tally for _ in range(n)], float)
    found = find_strays(values)
    assert found.n_coded + found.n_beyond < max(len(values), 1)
