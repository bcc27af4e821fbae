import re
import zipfile

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from support import FORMULA_NAME, QUICK, atlas_path, cli, run, table, write_files

from diseasemap_assets.atlas.disclosure import opened
from diseasemap_assets.atlas.tables import PUBLISHED
from diseasemap_assets.declarations.bases import age_bands
from diseasemap_assets.declarations.counts import Disclosure
from diseasemap_assets.report.catalogue import EVERY_FIGURE, drawn
from diseasemap_assets.report.methods_text import methods_markdown

# Columns that start with n_ and do not count people.
NOT_PEOPLE = (
    "n_bytes n_fits n_clusters n_raised n_lowered n_neighbors n_pairs n_similar n_discordant n_without_mate n_diseases"
).split()


@given(st.integers(0, 40) | st.integers(0, 10**7), st.sampled_from([10, 20]))
def test_a_count_is_hidden_or_rounded(count, threshold):
    text = Disclosure(threshold).text(count)
    if 0 < count <= threshold:
        assert text == f"{threshold} or fewer"
    else:
        shown = int(text.replace(",", ""))
        assert shown % 10 == 0 and not 0 < shown <= threshold
        assert abs(shown - count) <= 5 or (count < threshold + 5 and shown == threshold + 10)


def test_every_count_of_people_is_marked_for_protection():
    unmarked = {
        column
        for schema in PUBLISHED.values()
        for column in schema.columns
        if re.search("(^|_)n(_|$)", column) and column not in schema.count_columns
    }
    assert unmarked == set(NOT_PEOPLE)


def test_curves_use_bands_with_enough_people():
    curve = pl.DataFrame(
        {"age": [43, 45, 48, 50, 55, 60, 65], "n_cases": [0, 10, 11, 12, 22, 23, 99], "n_at_risk": [500] * 6 + [10]}
    )
    curve = curve.with_columns(disease=pl.lit("a"), sex=pl.lit("male"), incidence=pl.col("n_cases") / 517)
    assert age_bands(curve, None, 10).select("age", "incidence").rows() == [
        (43, 0),
        (50, 0.023),
        (60, 0.044),
    ]


@pytest.fixture(scope="module")
def exported(simulated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    cli("export", simulated, folder, "--disease", "k80", "--disease", FORMULA_NAME, "--exposure", "protein_1")
    return folder


def test_every_exported_count_is_protected(exported, simulated):
    counts = {
        cell
        for path in exported.glob("tables/*.csv")
        for column in PUBLISHED[path.stem].count_columns
        for cell in pl.read_csv(path, infer_schema=False)[column].drop_nulls()
    }
    assert len(counts) > 100 and {cell for cell in counts if not cell.endswith("0")} <= {"10 or fewer"}
    exact = table(simulated, "disease_selection")["n_cases"]
    assert (exact % 10 > 0).any() and (
        pl.read_csv(exported / "tables" / "disease_selection.csv")["n_cases"] - exact
    ).abs().max() <= 5
    files = pl.read_csv(exported / "tables" / "input_files.csv")
    is_withheld = files["sha256"].is_null()
    assert 0 < is_withheld.sum() < len(files)
    assert files["n_bytes"].null_count() == len(files) and is_withheld.equals(
        table(simulated, "input_files")["n_bytes"] < 512
    )


def test_a_name_like_a_formula_stays_text(exported):
    assert f"\n'{FORMULA_NAME}," in (exported / "tables" / "diseases.csv").read_text()
    with zipfile.ZipFile(exported / "supplementary_tables.xlsx") as book:
        sheets = b"".join(book.read(name) for name in book.namelist())
    assert FORMULA_NAME.encode() in sheets and b"<f>" not in sheets


def test_every_figure_is_exported_and_says_that_it_is_simulated(exported, simulated):
    drawings = list(exported.glob("figures/*.svg"))
    assert all(
        "Simulated data" in path.read_text() and path.with_suffix(".pdf").read_bytes()[:4] == b"%PDF"
        for path in drawings
    )
    with opened(atlas_path(simulated)) as results:
        assert set(EVERY_FIGURE) - set(drawn(results)) <= {"sex_differences_without_bmi"}
    assert len(drawings) > 60 and "not empty" in cli("export", simulated, exported, ok=False)


def test_every_figure_fits_a_journal_and_has_its_caption_and_data(exported):
    for path in exported.glob("figures/*.svg"):
        svg = path.read_text()
        width, height, drawn_width = map(
            float, re.search(r'"([\d.]+)mm" height="([\d.]+)mm" viewBox="0 0 (\S+)', svg).groups()
        )
        smallest_points = min(map(float, re.findall(r'font-size="([\d.]+)px', svg))) * width / drawn_width / 25.4 * 72
        assert round(width) in (89, 183) and height <= 247 and smallest_points >= 6, path.name
        assert Image.open(path.with_suffix(".png")).width == pytest.approx(width / 25.4 * 300, abs=4)
        assert path.with_suffix(".txt").read_text().endswith("Simulated data.\n")
        assert pl.read_csv(path.with_suffix(".csv"), infer_schema=False).width > 2


def test_a_diseases_own_figures_come_on_request_with_units_and_their_numbers(exported, simulated, tmp_path):
    names = {path.stem for path in exported.glob("figures/*.svg")}
    assert {f"{name}_k80" for name in ("hazard_ratios", "biomarker_profile", "volcano", "incidence")} <= names
    assert [name for name in names if "_i21" in name or "exposure_scan" in name] == ["exposure_scan_protein_1"]
    sd = table(simulated, "risk_factor_terms").filter(term="sbp")["sd"].item()
    label = f"Systolic blood pressure, per SD of {sd:.1f} mmHg"
    assert label in (exported / "figures/hazard_ratios_k80.svg").read_text()
    source = pl.read_csv(exported / "figures/hazard_ratios_k80.csv").filter(pl.col("Risk factor") == label)
    exact = table(simulated, "risk_factor_estimates").filter(disease="K80", term="sbp")["log_hr"].exp()
    assert source["Hazard ratio"].to_list() == pytest.approx(exact.to_list(), rel=1e-3)
    assert f"\n'{FORMULA_NAME}" in (exported / "figures/concordance.csv").read_text()
    assert "Did you mean K80?" in cli("export", simulated, tmp_path / "out", "--disease", "K800", ok=False)
    assert not (tmp_path / "out").exists()


def test_the_papers_tables_are_exported_as_they_are_shown(exported, simulated):
    selection, baseline, repeats = (
        pl.read_csv(exported / f"paper_tables/{name}.csv", infer_schema=False)
        for name in ("selection_of_diseases", "baseline_by_sex", "biomarker_repeats")
    )
    women = table(simulated, "episode_counts").filter(sex="female").row(0)[1:]
    assert selection["Women"][:2].to_list() == [Disclosure(10).text(n) for n in women]
    assert (
        "Body mass index (kg/m²)" in baseline["Characteristic"]
        and not baseline["Characteristic"].str.contains("repeat").any()
    )
    assert "C-reactive protein (mg/L)" in repeats["Biomarker"] and repeats["People"].str.ends_with("0").all()


def test_the_methods_follow_the_settings_and_the_threshold_is_a_setting(small):
    settings = QUICK.replace(
        "[risk_factors]", '[risk_factors]\nmin_cases = 77\ncensor_at_cancer = false\nnon_proportional = "flag"'
    )
    run(write_files(small, {"study.toml": settings + "[disclosure]\nthreshold = 400"}))
    with opened(atlas_path(small)) as results:
        text = methods_markdown(results)
        assert set(results.shown("disease_selection").filter(disease="I21")["n_cases"]) == {"400 or fewer"}
        assert results["risk_factor_estimates"].filter(disease="I21").is_empty()
    assert (
        "fewer than 77 cases" in text
        and "flagged and kept" in text
        and "first cancer" not in text
        and "participants.csv: " in text
    )
