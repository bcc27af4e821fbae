"""What is said about a map and its validation is no more than the data show."""

from collections import Counter

import numpy as np
import polars as pl
import pytest

from diseasemap_assets.analyses.biomarkers.mapping import map_profiles
from diseasemap_assets.analyses.biomarkers.settings import MapSettings
from diseasemap_assets.analyses.comorbidity.settings import ComorbiditySettings
from diseasemap_assets.analyses.comorbidity.validation import pair_table, similarity_summary, sources_behind
from diseasemap_assets.modelling.fits import FitKey
from diseasemap_assets.modelling.fitter import Fitter, local_workers
from diseasemap_assets.modelling.profiles import Profiles
from diseasemap_assets.plumbing.progress import Progress
from diseasemap_assets.stats.embedding import continuum_like


def has_clusters(values, folder):
    profiles = Profiles(
        [FitKey(f"d{i:03}") for i in range(len(values))], [f"b{j}" for j in range(values.shape[1])], values
    )
    with local_workers(1) as workers:
        fitter, settings = Fitter(workers, folder, Progress(), Counter()), MapSettings(n_neighbors=[10], seeds=1)
        return map_profiles(fitter, {"ridge": profiles}, settings, 1, with_shuffles=False).summary[
            "is_better_than_null"
        ]


@pytest.mark.xdist_group("simulated")  # where UMAP is compiled already
@pytest.mark.slow
def test_a_correlated_cloud_is_a_continuum_and_planted_clusters_are_clusters(tmp_path):
    random = np.random.default_rng(0)
    clouds = [
        random.normal(size=(80, 2)) @ random.normal(size=(2, 30)) + random.normal(0, 0.3, (80, 30)) for _ in range(4)
    ]
    assert sum(has_clusters(cloud, tmp_path) for cloud in clouds) <= 1  # one map in 20 beats its draws by chance
    assert has_clusters(np.repeat(random.normal(size=(5, 30)), 16, axis=0) + random.normal(0, 0.5, (80, 30)), tmp_path)


def test_the_continuum_has_the_profiles_covariance():
    random = np.random.default_rng(0)
    profiles = random.normal(size=(10, 3)) @ random.normal(size=(3, 3))
    draws = np.concatenate([continuum_like(profiles, random) for _ in range(5000)])
    assert np.cov(draws.T) == pytest.approx(np.cov(profiles.T), abs=0.08)


def test_a_discordant_pair_is_comorbid_in_no_source_and_is_not_one_category():
    others = {"elsewhere": 0.5, "nowhere": 0.0, "sibling": 0.0}
    rows = [
        {"source": source, "disease": "a", "predictor": other, "log_or": log_or * (source == "nis")}
        for source in ("cohort_test", "nis")
        for other, log_or in others.items()
    ]
    correlations = pl.DataFrame({"disease_a": "a", "disease_b": list(others), "r": 0.9})
    categories = pl.DataFrame({"disease": ["a", *others], "category": ["M23", "I21", "K80", "M23"]})
    pairs = pair_table(pl.DataFrame(rows), correlations, categories, ComorbiditySettings())
    assert pairs.filter("is_discordant")["disease_b"].to_list() == ["nowhere"] * 2

    for has_test_set, independent in ((False, ["cohort_test", "nis"]), (True, ["nis"])):
        summary = similarity_summary(pairs, ComorbiditySettings(), sources_behind(has_test_set))
        assert sorted(summary.filter("is_independent")["source"]) == independent
