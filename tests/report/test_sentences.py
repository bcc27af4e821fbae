# ruff: noqa: E501
"""Each number in the report's sentences, against the atlas's own tables."""

import html
import re

import numpy as np
import polars as pl
import pytest
from support import QUICK, edit, run, table, write_tables_study
from support import results_of as tables_of

from diseasemap_assets import Atlas
from diseasemap_assets.atlas.disclosure import results_of
from diseasemap_assets.atlas.tables import PUBLISHED
from diseasemap_assets.declarations.counts import Disclosure
from diseasemap_assets.declarations.naming import amount
from diseasemap_assets.declarations.text import part_of
from diseasemap_assets.modelling.cluster_names import named_clusters
from diseasemap_assets.report.page import report_page

rounded = Disclosure(10).text
COHORT_TABLES = [
    "provenance",
    "baseline_characteristics",
    "diseases",
    "selected_codes",
    "input_files",
    "input_findings",
]


def words_of(report, address=r"#[a-z-]+"):
    """The text of its views, or of one page."""
    markup = " ".join(re.findall(rf'data-address="{address}"[^>]*>(.*?)</script>', report, re.DOTALL))
    text = " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())
    assert not re.search(r"\b(None|nan|null|inf)\b|\b1 (diseases|clusters|fits)\b", text)
    return text


def report_of(folder):
    return words_of((folder / "results/2020/report.html").read_text())


def people(tables, atlas):
    return rounded(tables["participant_flow"].filter(atlas=atlas)["n"][-1])


def n_stable(tables, atlas):
    stable = (tables["cluster_stability"].filter(atlas=atlas)["stability"] >= 0.75).to_list()
    return "all of which hold" if all(stable) else f"of which {sum(stable) or 'none'} hold"


def test_every_headline_at_full_size(full_size):
    tables, text = full_size[1], words_of(full_size[0].read_text())
    selection, scan, models = tables["disease_selection"], tables["exposure_scan"], tables["biomarker_models"]
    fitted, test = selection.drop_nulls("largest_eigenvalue"), tables["cluster_test"].row(0, named=True)
    risk, mapped = tables["risk_factor_clusters"], tables["biomarker_clusters"]
    twins = tables["identification"].filter(distance="bhattacharyya")
    raised = tables["risk_factor_estimates"].filter(
        pl.col("term") != "entry_age", pl.col("log_hr") > 1.959964 * pl.col("se")
    )
    ages = tables["baseline_characteristics"].filter(variable="entry_age")
    scores = dict(tables["validation_scores"].filter("is_headline")["source", "score"].rows())
    pairs = tables["biomarker_correlations"]
    symptoms = selection.join(tables["diseases"].filter(chapter="R00-R99").select("disease"), on="disease")
    expected = [
        f"The cohort has {people(tables, 'cohort')} of the 25,000 people",
        f"{ages['n'][0] / ages['n'].sum():.0%} are women; on average they entered at age {np.average(ages['mean'], weights=ages['n']):.1f}",
        f"for {fitted['disease'].n_unique()} of the 450 listed diseases, in {people(tables, 'risk_factors')} people: {len(fitted)} fits",
        f"in {raised['term'].value_counts()['count'].max()} of {len(fitted)} fits",
        f"and women and men differ in {selection.filter(status='sex_difference')['disease'].n_unique() or 'none'}.",
        f"For {(twins['rank'] == 1).sum()} of {len(twins)} fits",
        f"the {risk['disease'].n_unique()} selected diseases fall into {risk['cluster'].max()} clusters, {n_stable(tables, 'risk_factors')}",
        f"to put {test['n_fits']} fits into {test['n_clusters']} clusters",
        f"for {len(models)} of the 450 listed diseases, in {people(tables, 'biomarkers')} people",
        f"over {len(models)} diseases is {models['c_index'].mean():.2f} with biomarkers and {models['confounders_c_index'].mean():.2f} without",
        f"In {(pairs['r'] >= 0.5).sum() // 2:,} of {len(pairs) // 2:,} pairs",
        f"{len(mapped)} mapped diseases fall into {mapped['cluster'].max()} clusters, {n_stable(tables, 'biomarkers')}",
        f"3,000 exposures against {scan['disease'].n_unique()} diseases found {(scan['q'] < 0.05).sum():,} associations in {len(scan):,} tests",
        f"The map held against comorbidity in other people: diseases that occur together share a cluster {scores['cohort_test']:.1f} times",
        "Diseases: listed {} {} {} {}".format(
            *(len(own.filter(sex=sex)) for own in (selection, symptoms) for sex in ("female", "male"))
        ),
    ]
    assert [sentence for sentence in expected if sentence not in text] == []


def test_a_clusters_page_and_an_exposures(full_size):
    report, tables = full_size[0].read_text(), full_size[1]
    members = tables["biomarker_clusters"].filter(cluster=1)["disease"]
    stability = tables["cluster_stability"].filter(atlas="biomarkers", cluster=1)["stability"].item()
    text = words_of(report, "#cluster=biomarkers:1")
    assert f"these {len(members)} diseases" in text and f"by {stability:.0%} on average" in text
    assert all(name in text for name in members)
    scan = tables["exposure_scan"].filter(exposure="protein_1")
    assert f"associated with {(scan['q'] < 0.05).sum()} of {len(scan)} diseases" in words_of(
        report, "#exposure=protein_1"
    )


def test_a_map_that_fails_or_is_a_continuum_says_so(simulated):
    tables = {name: table(simulated, name) for name in PUBLISHED}
    tables["validation_scores"] = tables["validation_scores"].with_columns(
        p=pl.when(source="nis").then(0.3).otherwise("p")
    )
    tables["map_summary"] = tables["map_summary"].with_columns(
        is_better_than_null=False, verdict=pl.lit("A continuum.")
    )
    text = words_of(report_page(results_of(tables.get)), "#overview")
    assert "The map held only in part" in text and "In nis that is no more than chance." in text
    assert "share a region" in text and "A continuum." in text


@pytest.mark.slow
def test_one_sex_and_two_diseases(tmp_path):
    write_tables_study(tmp_path, QUICK + '[variables.bmi]\ntitle = "Build"\nunit = "stone"')
    people_file = tmp_path / "releases/2020/participants.csv"
    people_file.write_text(people_file.read_text().replace(",M,", ",F,"))
    (tmp_path / "diseases.csv").write_text("disease,codes\nI21,I21\nK80,K80\n")
    run(tmp_path)
    text, tables = report_of(tmp_path), tables_of(tmp_path)
    assert "The cohort has 6,000 people, everyone in release 2020. All are women;" in text
    assert "for both listed diseases, in 6,000 people: 2 fits" in text and "is build, in both fits" in text
    assert f"the 2 selected diseases fall into {tables['cluster_choice']['n_clusters'][0]} cluster" in text
    assert "both sexes, and" not in text and "Men (" not in text and "The map held" not in text
    sd = tables["risk_factor_terms"].filter(term="bmi")["sd"].item()
    drawn = Atlas(tmp_path / "results/2020").figure("hazard_ratios").datasets["rows"]
    assert f"Build, per SD of {sd:.2f} stone" in [row["term"] for row in drawn]


def test_no_share_is_given_of_two_fits_and_a_few_exclusions_are_not_hidden_by_rounding(small):
    (small / "diseases.csv").write_text("disease,codes\nI21,I21\n")
    (small / "withdrawals.csv").write_text("PLANTED00007\n")
    run(small)
    text = report_of(small)
    assert "The cohort has 6,000 people, nearly everyone in release 2020." in text
    assert (
        "for the one listed disease" in text
        and "nearest other fit" not in text
        and "100%" not in words_of((small / "results/2020/report.html").read_text(), "#overview")
    )


def test_no_clusters_and_no_models(small):
    edit(small / "study.toml", "min_cases = 100", "min_cases = 5000")
    edit(small / "study.toml", "[risk_factors]", "[risk_factors]\nalpha = 1e-300")
    run(small)
    text = report_of(small)
    assert "Too few diseases passed every test to be clustered" in text and "fall into" not in text
    assert "were fitted for none of the 4 listed diseases" in text and "A model needs 5,000 cases" in text


def test_an_atlas_in_which_no_analysis_ran_has_its_cohort_and_no_finding(small):
    whole = Atlas(small / "results/2020")
    tables = {
        name: whole.table(name) if name in COHORT_TABLES else schema.empty() for name, schema in PUBLISHED.items()
    }
    tables["participant_flow"] = whole.table("participant_flow").filter(atlas="cohort")
    report = report_page(results_of(tables.get))
    overview = words_of(report, "#overview")
    assert overview.endswith("were followed for 12.0 years.") and 'data-figure="participant_flow"' in report
    assert "Cases" not in words_of(report, "#disease=I21")


def test_a_cluster_is_named_by_what_its_members_share(small):
    effects = {"I21": (0.5, -0.3, 0.4), "J44": (0.6, -0.2, -0.1), "K80": (0.01, 0.0, 0.02), "M17": (0.02, 0.01, -0.01)}
    members = pl.DataFrame({"disease": list(effects), "cluster": [1, 1, 2, 2]})
    rows = members.with_columns(term=["bmi", "crp", "ldl"], log_hr=pl.Series(effects.values())).explode(
        "term", "log_hr"
    )
    clusters = named_clusters(results_of(Atlas(small / "results/2020").table), "none", members, rows)
    assert [each.name for each in clusters.values()] == ["↑\u00a0BMI, ↓\u00a0CRP", "No strong shared effect"]


@pytest.mark.parametrize(
    ("size", "text"), [(17.27, "17.3"), (0.09, "0.0900"), (268.4, "268"), (999.7, "1,000"), (-1.358, "-1.36")]
)
def test_an_amount_has_three_digits(size, text):
    assert amount(size) == text


def test_a_percentage_needs_a_base():
    assert [part_of(*counts, "fit") for counts in ((1, 2), (2, 2), (5, 20), (1, 300), (299, 300))] == [
        "1 of 2 fits",
        "both fits",
        "5 of 20 fits (25%)",
        "1 of 300 fits",
        "299 of 300 fits",
    ]
