import numpy as np
import polars as pl
import pytest
from in_memory import in_memory
from numpy.testing import assert_allclose
from scipy import integrate, linalg, stats

from diseasemap_assets.analyses.biomarkers.mapping import map_profiles
from diseasemap_assets.analyses.biomarkers.settings import MapSettings
from diseasemap_assets.analyses.biomarkers.similarity import profiles_in
from diseasemap_assets.analyses.overview.incidence import incidence_curves
from diseasemap_assets.modelling.fitter import Fitter, local_workers
from diseasemap_assets.stats.distances import Bhattacharyya
from diseasemap_assets.stats.embedding import silhouette
from diseasemap_assets.stats.hierarchy import Curve, cluster_curve, cochran_q, cut, ward
from diseasemap_assets.stats.match_rate import MatchRate
from diseasemap_assets.stats.partitions import adjusted_rand, shared_pairs, stability


def random_fits(n, seed):
    random = np.random.default_rng(seed)
    roots = random.normal(0, 0.1, (n, 3, 5))
    return random.normal(0, 0.3, (n, 3)), roots @ roots.transpose(0, 2, 1)


def test_bhattacharyya_is_minus_the_log_overlap():
    overlap = integrate.quad(lambda v: np.sqrt(stats.norm.pdf(v, 0, 1) * stats.norm.pdf(v, 1.5, 2)), -30, 30)[0]
    assert Bhattacharyya(np.array([[[1.0]], [[4.0]]])).distance(np.array([[0.0], [1.5]])) == pytest.approx(
        [-np.log(overlap)]
    )


def test_ward_agrees_with_r(r_results):
    tree = ward(np.array(r_results["ward"]["distances"]))
    assert_allclose(tree[:, 2], r_results["ward"]["heights"])
    assert adjusted_rand(cut(tree, 4), np.array(r_results["ward"]["labels"])) == 1


def test_tied_heights_still_give_the_number_asked_for():
    assert [cut(ward(np.ones(15)), k).max() for k in range(1, 7)] == [1, 2, 3, 4, 5, 6]


def test_the_curve_matches_the_joint_normal_density_and_eq_1():
    means, covs = random_fits(7, seed=0)
    metric = Bhattacharyya(covs)
    tree = ward(metric.distance(means))
    curve = cluster_curve(tree, metric.mean_term(means), means, covs, prior_sd=0.5, max_spread=0.2)
    for k in range(1, 8):
        together = cut(tree, k)[:, None] == cut(tree, k)
        joint = linalg.block_diag(*covs) + curve.spread[k - 1] ** 2 * np.eye(21) + np.kron(together, 0.25 * np.eye(3))
        assert curve.log_likelihood[k - 1] == pytest.approx(stats.multivariate_normal(cov=joint).logpdf(means.ravel()))
        pairs = np.argwhere(np.triu(together, 1))
        chisq = sum((means[i] - means[j]) @ np.linalg.solve(covs[i] + covs[j], means[i] - means[j]) for i, j in pairs)
        assert (curve.chisq[k - 1], curve.df[k - 1]) == (pytest.approx(chisq), 3 * len(pairs))


def test_the_elbow_is_where_the_log_curve_bends():
    chisq = np.exp(np.r_[9, 7, 5, 3, np.linspace(2.9, 0, 16)])
    assert Curve(chisq, chisq, chisq, chisq, chisq).elbow == 4


def test_cochrans_q_is_calibrated():
    covs, labels, random = random_fits(12, seed=1)[1], np.arange(12) % 3, np.random.default_rng(2)
    draws = np.einsum("ijk,dik->dij", np.linalg.cholesky(covs), random.normal(size=(500, 12, 3))) + labels[:, None]
    assert stats.kstest([cochran_q(labels, means, covs)[2] for means in draws], "uniform").pvalue > 0.01


def test_noise_points_share_no_cluster_in_the_rand_index():
    # One pair is together in both, of 1 and 2 that are together in each, and of 6 in all.
    expected = (1 - 1 * 2 / 6) / ((1 + 2) / 2 - 1 * 2 / 6)
    assert adjusted_rand(np.array([1, 1, -1, -1]), np.array([1, 1, 2, 2])) == pytest.approx(expected)


def test_shared_pairs_and_stability_by_hand():
    main, other = np.array([1, 1, 1, 2, 2]), np.array([1, 1, 2, 2, 2])
    assert shared_pairs(main, other) == 2 / 4
    result = stability(main, np.array([main, other]))
    assert (result.pairs[0, 1], result.pairs[0, 2], result.pairs[2, 3]) == (1, 0.5, 0.5)
    assert result.clusters == pytest.approx({1: (1 + 2 / 3) / 2, 2: (1 + 2 / 3) / 2})
    assert result.items == pytest.approx([0.75, 0.75, 0.5, 0.75, 0.75])


def test_match_rate_counts_pairs_above_each_threshold_and_never_noise():
    first, second = np.triu_indices(10, 1)
    association, labels = np.linspace(-0.1, 1, 45), np.array([-1, -1, -1, 0, 0, 0, -1, -1, 1, 1])
    rate = MatchRate.of(first, second, association)
    is_match = (labels[first] == labels[second]) & (labels[first] >= 0)
    expected = [is_match[association > threshold].mean() for threshold in rate.thresholds]
    assert (association > rate.thresholds[-1]).sum() == 20
    assert_allclose(rate.curve(labels), expected)
    assert rate.area(labels) == pytest.approx(np.trapezoid(expected, rate.thresholds) / rate.thresholds[-1])
    assert MatchRate.of(first, second, association - 0.9) is None


def test_noise_points_score_zero():
    points = np.array([[0.0], [0], [9], [9], [5], [4]])
    assert silhouette(points, np.array([0, 0, 1, 1, -1, -1])) == pytest.approx(4 / 6)


def mapped(values, shuffle_rows=False):
    rows = pl.DataFrame(
        [(f"d{i}", f"b{j}", value) for (i, j), value in np.ndenumerate(values)],
        ["disease", "biomarker", "log_hr"],
        orient="row",
    )
    with local_workers(1) as workers:
        profiles = profiles_in(rows.sample(fraction=1, shuffle=shuffle_rows, seed=0))
        return map_profiles(
            Fitter(workers),
            {"ridge": profiles},
            MapSettings(n_neighbors=[5], eps=[0.5], seeds=1),
            seed=1,
            with_shuffles=False,
        )


@pytest.mark.slow
def test_a_map_of_noise_says_so_whatever_the_order_of_its_input():
    noise = [np.random.default_rng(seed).normal(size=(40, 12)) for seed in range(5)]
    atlases = [mapped(values) for values in noise]
    assert sum(not atlas.summary["is_better_than_null"] for atlas in atlases) >= 4  # one in twenty passes by chance
    assert atlases[0].clusters.equals(mapped(noise[0], shuffle_rows=True).clusters)


def test_cumulative_incidence_agrees_with_r(r_data, r_results):
    ages = r_data.with_row_index("member").with_columns(
        entry_age_days=14610 + 100 * pl.col("entry"), age_days=14610 + 100 * pl.col("time")
    )
    # Cases are followed on after their diagnosis, and some die later, which must not count against them.
    cohort = ages.with_columns(
        sex=pl.lit("male"),
        exit_age_days=pl.col("age_days") + 300 * pl.col("event"),
        has_died=(pl.col("died") == 1) | (pl.col("event") * pl.col("x.3") == 1),
    )
    records = [(member, "I21", day, "primary") for member, day in ages.filter(event=1)["member", "age_days"].rows()]
    found = in_memory(cohort.drop("member"), records, a="I21")
    curve = pl.DataFrame(incidence_curves(found.frames[0], found.outcomes(), found.diseases, 50))
    assert curve["age"][0] == 42
    assert_allclose(curve.filter(pl.col("age").is_in([45, 50, 53]))["incidence"], r_results["incidence"])
