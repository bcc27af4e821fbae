import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.covariance import graphical_lasso

from diseasemap_assets.analyses.biomarkers.network import cross_validated_network
from diseasemap_assets.modelling.fits import FitKey
from diseasemap_assets.modelling.fitter import Fitter, local_workers
from diseasemap_assets.modelling.profiles import Profiles
from diseasemap_assets.stats.network import fit_precision, partial_correlations, penalty_grid


def grouped(seed, n_observations, n_variables, noise):
    random = np.random.default_rng(seed)
    centres = random.normal(size=(n_observations, 6))
    return centres[:, np.arange(n_variables) % 6] + noise * random.normal(size=(n_observations, n_variables))


def test_two_variables_worked_by_hand():
    # The fitted covariance is r less the penalty, which for two variables is their partial correlation too.
    observations = np.array([[1.0, 1], [2, 3], [3, 2]])  # r = 0.5
    assert partial_correlations(fit_precision(observations, 0.2))[0, 1] == pytest.approx(0.3)
    assert fit_precision(observations, 0.6).tolist() == np.eye(2).tolist()


def test_agrees_with_scikit_learn_on_many_observations():
    observations = grouped(0, 200, 18, 1.0)
    theirs = graphical_lasso(np.corrcoef(observations.T), 0.1, tol=1e-8, enet_tol=1e-10, max_iter=2000)[1]
    assert_allclose(fit_precision(observations, 0.1), theirs, atol=1e-4)


@given(st.integers(0, 10_000), st.integers(1, 7))
def test_the_optimum_is_reached_when_variables_outnumber_observations(seed, position):
    observations = grouped(seed, 12, 40, 0.3)
    observations[:, 1] = observations[:, 0]
    penalty = penalty_grid(observations)[position]
    precision = fit_precision(observations, penalty)
    pull = (np.linalg.inv(precision) - np.corrcoef(observations.T)) / penalty
    is_edge = (precision != 0) & ~np.eye(40, dtype=bool)
    assert np.linalg.eigvalsh(precision)[0] > 0 and np.abs(pull).max() < 1.01 and np.abs(np.diag(pull)).max() < 0.01
    assert_allclose(pull[is_edge], np.sign(precision[is_edge]), atol=0.01)


def test_cross_validation_finds_the_peak_and_the_planted_groups():
    values = grouped(1, 38, 120, 0.25).T
    values[7] = 0  # a scan can leave a disease with no estimate
    profiles = Profiles([FitKey(f"{i:03}") for i in range(120)], [f"b{i:02}" for i in range(38)], values)
    with local_workers() as workers:
        edges, grid, is_at_edge_of_grid = cross_validated_network(Fitter(workers), profiles, seed=1)
    (chosen,) = (position for position, row in enumerate(grid) if row["is_chosen"])
    scores = [row["log_likelihood"] for row in grid]
    assert scores[chosen - 1] < scores[chosen] > scores[chosen + 1] and not is_at_edge_of_grid
    strong = [edge for edge in edges if edge["partial_r"] > 0.1]
    assert len(strong) > 50 and all(int(edge["disease_a"]) % 6 == int(edge["disease_b"]) % 6 for edge in strong)
