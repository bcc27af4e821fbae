import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from diseasemap_assets.stats import compact, fit_cox
from diseasemap_assets.stats.compact import CompactMatrix
from diseasemap_assets.stats.kernels.linear_algebra import partial_inverse
from diseasemap_assets.stats.ranks import count_at_most

seeds = st.integers(0, 10_000)


def mixed(random, n, n_numbers, n_flags):
    x = np.c_[random.normal(3, 1, (n, n_numbers)), random.random((n, n_flags)) < 0.3]
    return x[:, random.permutation(x.shape[1])]


@given(seeds, st.sampled_from([1, 3, 130, 2501]), st.integers(0, 10), st.integers(1, 20), st.sampled_from("CF"))
def test_products_equal_those_of_the_plain_matrix(seed, n, n_numbers, n_flags, order):
    random = np.random.default_rng(seed)
    x = np.array(mixed(random, n, n_numbers, n_flags), order=order)
    matrix, rows = CompactMatrix.of(x), np.arange(n)
    assert (matrix.rows(rows) == x).all() and (matrix.take(rows[::2]).rows(rows[: (n + 1) // 2]) == x[::2]).all()

    matrix = matrix.centred_on(rows)
    centred, coef, weight = matrix.rows(rows), random.normal(size=x.shape[1]), random.random(n)
    assert np.ptp(centred - x, axis=0).max() < 1e-14
    assert_allclose(matrix.exp_product(coef), np.exp(centred @ coef), rtol=1e-13)
    assert_allclose(matrix.weighted_sum(weight), weight @ centred, atol=1e-10)
    assert_allclose(matrix.gram(weight), (centred.T * weight) @ centred, atol=1e-10)
    left, right = random.integers(0, 5, (2, n), np.uint32)
    membership = np.eye(5)[left] + np.eye(5)[right]
    assert_allclose(matrix.group_sums(weight, left, right, 5), (membership.T * weight) @ centred, atol=1e-10)


@pytest.mark.parametrize("stray", [2.0, -1.0, 0.5, 1e-300, 1 + 2**-52])
def test_one_other_value_keeps_a_column_out_of_the_patterns(stray):
    x = mixed(np.random.default_rng(0), 5000, 0, 8)
    x[4321, 2] = stray
    matrix = CompactMatrix.of(x)
    assert (matrix.rows(np.arange(5000)) == x).all() and len(matrix.table) > 1


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("column", [0, 5])
def test_a_missing_value_among_indicators_is_refused(bad, column):
    random = np.random.default_rng(0)
    x = np.c_[random.normal(size=5000), random.random((5000, 6)) < 0.3]
    x[4321, column] = bad
    with pytest.raises(ValueError, match="x has 1 NaN"):
        fit_cox(x, random.random(5000), np.ones(5000))


@pytest.mark.parametrize("n", [3000, 60_000])
def test_patterns_change_no_fit(n, monkeypatch):
    random = np.random.default_rng(n)
    x, entry = mixed(random, n, 3, 7), random.integers(0, 500, n)
    x = np.c_[x, 1 - x[:, [np.flatnonzero(x.max(axis=0) == 1)[0]]], np.ones(n)]  # both aliased
    time = entry + np.ceil(random.exponential(300, n) / np.exp(0.3 * x[:, :4].sum(axis=1) - 2))
    data = (x, time, random.random(n) < 600 / n, entry, random.integers(0, 3, n))
    with_patterns = fit_cox(*data)
    monkeypatch.setattr(compact, "FEWEST_PATTERN_BITS", 99)
    plain = fit_cox(*data)
    assert with_patterns.aliased.tolist() == plain.aliased.tolist() == [False] * 10 + [True] * 2
    assert_allclose(with_patterns.coef, plain.coef, atol=1e-10)
    assert_allclose(with_patterns.cov, plain.cov, rtol=1e-5, atol=1e-9)
    assert_allclose(with_patterns.ph_test().term_chisq, plain.ph_test().term_chisq, rtol=1e-5, atol=1e-7)


@pytest.mark.parametrize("baseline_has_cases", [True, False])
def test_a_level_with_no_case_diverges_among_patterns(baseline_has_cases):
    random, n = np.random.default_rng(0), 40_000
    x, event = mixed(random, n, 2, 5), random.random(n) < 0.02
    is_caseless = ~event & (np.arange(n) % 9 == 0)
    fit = fit_cox(np.c_[x, is_caseless == baseline_has_cases], random.random(n), event)
    assert not fit.converged and fit.diverged.tolist() == [False] * 7 + [True]


@given(seeds)
def test_the_inverse_of_the_independent_columns(seed):
    x = np.random.default_rng(seed).normal(size=(30, 6)) * [1e-6, 1, 1e6, 1, 1, 1]
    x[:, 3] = 2 * x[:, 1]
    gram = x.T @ x
    is_kept, inverse = partial_inverse(gram, np.diag(gram) * [1, 1, 1, 1, np.inf, 1])
    assert is_kept.tolist() == [True, True, True, False, False, True] and not inverse[~is_kept].any()
    assert_allclose(inverse[np.ix_(is_kept, is_kept)], np.linalg.inv(gram[np.ix_(is_kept, is_kept)]), rtol=1e-6)


@given(seeds, st.sampled_from([10, 10**9]), st.sampled_from([np.int32, np.int64]))
def test_ranks_of_whole_numbers_match_numpy(seed, span, dtype):
    values = np.random.default_rng(seed).integers(-span, span, 200, dtype)
    ordered = np.unique(values[:4])
    assert count_at_most(ordered, values).tolist() == np.searchsorted(ordered, values, "right").tolist()
