"""Whole runs on simulated data recover what was planted, and find nothing where nothing was."""

import numpy as np
import polars as pl
import pytest
from scipy import stats
from support import FORMULA_NAME, HOSTILE_NAME, QUICK, run, table, write_files, write_tables_study

from diseasemap_assets.analyses.biomarkers.similarity import profiles_in
from diseasemap_assets.analyses.catalogue import STUDY_SETTINGS
from diseasemap_assets.analyses.comorbidity.validation import validate
from diseasemap_assets.analyses.comorbidity.views import null_range
from diseasemap_assets.simulate.scenario import Scenario
from diseasemap_assets.simulate.study_folder import write_study
from diseasemap_assets.stats.embedding import best, continuum_like, grid, search
from diseasemap_assets.stats.partitions import adjusted_rand

pytestmark = pytest.mark.slow


def truth(folder, name="diseases"):
    return pl.read_csv(folder / "truth" / f"{name}.csv").with_columns(
        pl.col("disease").replace({"R07": HOSTILE_NAME, "R10": FORMULA_NAME})
    )


def test_intervals_cover_the_planted_effects(simulated):
    estimates = table(simulated, "risk_factor_estimates").join(
        truth(simulated, "risk_factor_effects"), on=["disease", "sex", "term"]
    )
    estimates = estimates.join(truth(simulated).filter(pl.col("kind") != "non_proportional"), on="disease", how="semi")
    assert len(estimates) > 800
    assert ((estimates["log_hr"] - estimates["log_hr_right"]).abs() < 1.96 * estimates["se"]).mean() == pytest.approx(
        0.95, abs=0.025
    )


def test_each_kind_of_disease_gets_its_status(simulated):
    fits = table(simulated, "disease_selection").join(truth(simulated), on="disease")
    assert set(fits.filter(kind="no_effect")["status"]) <= {"not_significant", "too_few_cases"}
    assert set(fits.filter(status="sex_difference")["kind"]) == {"sex_difference"}
    assert not len(fits.filter(kind="sex_difference", status="clustered"))
    tested = fits.drop_nulls("ph_q")
    proportional, flagged = tested.filter(pl.col("kind") != "non_proportional"), tested.filter("is_non_proportional")
    # Benjamini and Hochberg flag no p-value over this, so each proportional fit is flagged with at most that chance.
    chance = 0.05 * len(flagged) / len(tested)
    n_false = proportional["is_non_proportional"].sum()
    assert n_false <= stats.binom.isf(0.05, len(proportional), chance) < len(flagged)
    assert stats.kstest(proportional["ph_p"], "uniform").pvalue > 0.01


@pytest.mark.parametrize("name", ["risk_factor_clusters", "biomarker_clusters"])
def test_the_planted_clusters_are_found_and_stable(name, simulated):
    found = table(simulated, name).join(truth(simulated).filter(pl.col("group") > 0), on="disease")
    assert adjusted_rand(found["cluster"].fill_null(-1).to_numpy(), found["group"].to_numpy()) > 0.9
    assert (
        table(simulated, "cluster_stability").filter(pl.col("atlas").str.starts_with(name[:4]))["stability"].median()
        > 0.85
    )


def test_the_map_is_validated_and_the_atlases_agree(simulated):
    headline = table(simulated, "validation_scores").filter("is_headline")
    assert (
        headline["source"].to_list() == ["cohort_test", "nis"]
        and (headline["score"] > 2).all()
        and (headline["p"] < 0.01).all()
    )
    assert table(simulated, "map_summary")["is_better_than_null"][0]
    assert (table(simulated, "atlas_agreement")["p"] < 0.01).all()
    assert set(table(simulated, "map_grid")["kind"]) == {"ridge", "lasso"}


def test_the_scan_finds_the_proteins_that_matter(simulated):
    hits = table(simulated, "exposure_scan").filter(pl.col("q") < 0.05)
    assert (
        len(hits) > 10
        and hits["exposure"].is_in(["protein_1", "protein_11"]).mean() > 0.8
        and set(hits["method"]) == {"exact"}
    )


@pytest.mark.xdist_group("simulated")  # where UMAP is compiled already
def test_comorbidity_without_biomarker_effects_validates_nothing(tmp_path):
    write_study(tmp_path, Scenario(participants=20_000, diseases=50, biomarker_effects=False))
    write_files(
        tmp_path,
        {"study.toml": "[risk_factors]\nenabled = false\n[biomarkers]\nmin_cases = 80\n[stability]\nenabled = false"},
    )
    output = " ".join(run(tmp_path).split())
    headline = table(tmp_path, "validation_scores").filter("is_headline")
    assert table(tmp_path, "comorbidity_pairs").filter(source="nis")["association"].max() > 0.3
    assert len(headline) == 2 and ((headline["null_low"] < 1) & (headline["null_high"] > 1)).all()
    assert all(f"chance alone gives {null_range(row)}" in output for row in headline.to_dicts())
    assert not table(tmp_path, "map_summary")["is_better_than_null"][0] and "form a continuum" in output

    # One map's score is noisy, and rounding can redraw the map. So many maps with nothing to find are judged.
    settings, profiles = (
        STUDY_SETTINGS(),
        profiles_in(table(tmp_path, "biomarker_profiles"), STUDY_SETTINGS().map.without),
    )
    pairs, shuffles, diseases = (table(tmp_path, name) for name in ("comorbidity_pairs", "map_shuffles", "diseases"))
    recipes, random = grid(len(profiles.diseases), [5], [0.0], settings.map.eps, [3]), np.random.default_rng(0)

    def scores_of(copies):
        rows = []
        for seed, values in enumerate(copies):
            labels = best(list(search(values, recipes, seed))).labels
            clusters = pl.DataFrame({"disease": profiles.diseases, "cluster": labels})
            rows += validate(pairs, clusters, shuffles, diseases, settings.comorbidity, seed, ["cohort"]).scores
        return pl.DataFrame(rows).filter("is_headline").drop_nulls("score")

    typical = scores_of([profiles.values] * 9).group_by("source").agg(pl.median("score", "p"))
    assert typical["score"].is_between(0.6, 1.5).all() and (typical["p"] > 0.05).all() and len(typical) == 2
    many = scores_of([continuum_like(profiles.values, random) for _ in range(60)])
    is_inside = pl.col("score").is_between("null_low", "null_high")
    # Each map is outside its range, or significant, with a chance of at most 5%. Two sources share each map.
    most_by_chance = stats.binom.isf(0.005, 60, 0.05)
    misses = many.group_by("source").agg(outside=(~is_inside).sum(), significant=(pl.col("p") <= 0.05).sum())
    assert len(many) > 100 and misses.select(pl.max_horizontal("outside", "significant").max()).item() <= most_by_chance
    assert many["score"].mean() == pytest.approx(1, abs=0.1)


def test_reverse_causation_fades_after_a_landmark_and_a_real_effect_stays(tmp_path):
    write_tables_study(
        tmp_path, QUICK.replace('"smoking"]', '"smoking", "ldl"]\nlandmarks = [2]\nnon_proportional = "flag"'), n=20_000
    )
    release = tmp_path / "releases" / "2020"
    people = pl.read_csv(release / "participants.csv")
    # Disease that will be diagnosed within two years has already raised LDL, which itself does nothing.
    early = (
        pl.read_csv(release / "diagnoses.csv")
        .filter(code="I21")
        .join(people, on="person_id")
        .filter(pl.col("age") < pl.col("entry_age") + 2)
    )
    people.with_columns(pl.col("ldl") + 2 * pl.col("person_id").is_in(early["person_id"].implode())).write_csv(
        release / "participants.csv"
    )
    run(tmp_path)
    estimates = table(tmp_path, "sensitivity_estimates").filter(analysis="landmark_2", disease="I21")
    reverse, real = estimates.filter(term="ldl"), estimates.filter(term="bmi")
    assert (reverse["main_log_hr"] > 0.2).all() and (reverse["log_hr"].abs() < 2.5 * reverse["se"]).all()
    assert np.allclose(real["log_hr"], 0.6, atol=0.1) and len(real) == 2
