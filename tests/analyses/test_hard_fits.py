"""One hard fit gets its estimate or its status, and everything else stands."""

import numpy as np
import polars as pl
import pytest
from support import QUICK, atlas_path, run, table, write_files, write_tables_study

from diseasemap_assets.analyses.biomarkers import ensembles
from diseasemap_assets.analyses.comorbidity import models
from diseasemap_assets.atlas.disclosure import opened
from diseasemap_assets.stats import fit_cox

pytestmark = pytest.mark.slow
RISK_ONLY = "[biomarkers]\nenabled = false\n[risk_factors]\n"


def study_with(folder, settings, **columns):
    """`columns` may use `is_well`, which marks the people with no diagnosis."""
    release = write_tables_study(folder, settings) / "releases" / "2020"
    ill = pl.read_csv(release / "diagnoses.csv")["person_id"].implode()
    people = pl.read_csv(release / "participants.csv").with_columns(is_well=~pl.col("person_id").is_in(ill))
    people.with_columns(**columns).drop("is_well").write_csv(release / "participants.csv")
    return folder


def first_well(n):
    return pl.col("is_well") & (pl.col("is_well").cum_sum() <= n)


def test_a_rare_level_with_no_case_leaves_the_fit_with_its_people(tmp_path):
    def estimates(name, level):
        smoking = pl.when(first_well(8)).then(pl.lit(level, pl.String)).otherwise("smoking")
        run(
            folder := study_with(
                tmp_path / name, RISK_ONLY + 'covariates = ["smoking", "diet"]', smoking=smoking, diet=pl.col("ldl") > 0
            )
        )
        return table(folder, "risk_factor_estimates"), table(folder, "disease_selection")

    (with_level, selection), (without, expected) = estimates("pipe", "pipe"), estimates("blank", None)
    assert with_level["term"].equals(without["term"]) and selection["n_participants"].equals(expected["n_participants"])
    assert with_level["log_hr"].to_list() == pytest.approx(without["log_hr"].to_list(), abs=0.005)
    assert selection["status"].equals(expected["status"]) and selection["note"].str.contains("smoking=pipe").all()


def test_copies_and_constants_among_the_covariates_cost_no_fit(tmp_path):
    noise = pl.Series(np.random.default_rng(1).normal(0, 1e-3, 6000))
    columns = {"copy": 2 * pl.col("ldl"), "near": pl.col("urate") + noise, "pill": (pl.col("sex") == "F") & (noise > 0)}
    run(
        study_with(
            tmp_path, RISK_ONLY + 'covariates = ["bmi", "smoking", "ldl", "copy", "urate", "near", "pill"]', **columns
        )
    )
    selection = table(tmp_path, "disease_selection")
    assert "fit_failed" not in selection["status"] and "clustered" in selection["status"]
    assert set(selection.filter(sex="male")["note"]) == {"Dropped as aliased: copy, pill."}
    assert table(tmp_path, "risk_factor_terms").filter(~pl.col("is_profile"))["term"].to_list() == [
        "entry_age",
        "copy",
        "pill",
    ]
    assert not table(tmp_path, "notes")["note"].str.contains("audit").any()


@pytest.mark.parametrize("n_men", [0, 2])
def test_a_cohort_of_one_sex_is_clustered(n_men, tmp_path):
    sex = pl.when(first_well(n_men)).then(pl.lit("M")).otherwise(pl.lit("F"))
    output = run(study_with(tmp_path, '[risk_factors]\ncovariates = ["bmi", "smoking"]', sex=sex))
    assert "skipped: The release has no townsend" in output and "both sexes" not in output
    assert set(table(tmp_path, "disease_selection").select("sex", "status").rows()) == {("female", "clustered")}
    cluster = dict(table(tmp_path, "risk_factor_clusters").select("disease", "cluster").rows())
    assert cluster["I21"] == cluster["K80"] != cluster["J44"]


def test_hard_confounders_cost_no_biomarker_model_and_no_man(tmp_path):
    diet = pl.when(first_well(8)).then(pl.lit("raw")).otherwise(pl.lit("mixed"))
    settings = QUICK.replace('["sex", "bmi"]', '["sex", "bmi", "diet", "parous", "copy"]')
    run(study_with(tmp_path, settings, diet=diet, parous=pl.when(sex="F").then(pl.col("ldl") > 0), copy=pl.col("bmi")))
    assert table(tmp_path, "participant_flow").filter(atlas="biomarkers")["n"][-1] == 6000
    assert table(tmp_path, "biomarker_ensembles")["converged"].all()
    assert table(tmp_path, "biomarker_profiles").filter(biomarker="crp")["log_hr"].is_between(0.25, 0.5).sum() == 4
    assert set(table(tmp_path, "comorbidity_models")["status"]) == {"modelled"}


def test_an_unconverged_penalised_fit_costs_only_itself(tmp_path, monkeypatch):
    fit_cox_path, fit_lasso = ensembles.fit_cox_path, models.fit_lasso_logistic

    def spoiled_path(design, time, event, penalty):
        path = fit_cox_path(design, time, event, penalty)
        is_protected_by_bmi = len(path.coef) > 1 and path.coef[0, -4] < -0.3  # only M17 is
        return path._replace(converged=(np.arange(len(path.coef)) > 0) & (not is_protected_by_bmi))

    def spoiled_lasso(design, outcome, *others):
        return fit_lasso(design, outcome, *others)._replace(converged=outcome > 0)

    monkeypatch.setattr(ensembles, "fit_cox_path", spoiled_path)
    monkeypatch.setattr(models, "fit_lasso_logistic", spoiled_lasso)
    run(write_tables_study(tmp_path, QUICK))
    statuses = dict(table(tmp_path, "biomarker_selection").select("disease", "status").rows())
    assert statuses == {"I21": "modelled", "J44": "modelled", "K80": "modelled", "M17": "fit_failed"}
    assert table(tmp_path, "biomarker_ensembles").filter(~pl.col("converged"))["weight"].to_list() == [0] * 3
    assert table(tmp_path, "comorbidity_models").filter(source="cohort")["status"].to_list() == [
        "fit_failed",
        "modelled",
        "modelled",
    ]


def test_a_code_that_the_edition_lacks_is_not_comparable(tmp_path):
    write_tables_study(tmp_path, QUICK)
    listed = "disease,codes\nI21,I21\nI84,I84\n"
    run(
        write_files(tmp_path, {"diseases.csv": listed, "releases/2020/release.toml": 'format = "tables"\nicd10 = "cm"'})
    )
    for name in ("disease_selection", "biomarker_selection"):
        assert set(table(tmp_path, name).filter(disease="I84").select("status", "n_cases").rows()) == {
            ("not_comparable", None)
        }


def test_the_scan_runs_alone_and_gives_yes_or_no_per_unit(tmp_path):
    settings = (
        '[risk_factors]\nenabled = false\n[biomarkers]\nenabled = false\nconfounders = ["bmi"]\nmin_cases = 100\n'
    )
    write_tables_study(tmp_path, settings + '[scan]\nexposures = "wide.csv"')
    release = tmp_path / "releases" / "2020"
    people = pl.read_csv(release / "participants.csv")
    wide = people.select(
        "person_id",
        chol=3 * pl.col("crp"),
        smokes=pl.col("smoking") == "current",
        flat=1,
        rare=(pl.int_range(pl.len()) < 10).cast(int),
    )
    write_files(release, {"wide.csv": wide.cast({"smokes": int}).write_csv().replace("chol", "^ch.*ol$")})
    assert "1 exposures have no estimate" in run(tmp_path)

    scan = {row["exposure"]: row for row in table(tmp_path, "exposure_scan").filter(disease="J44").to_dicts()}
    assert (scan["smokes"]["per"], scan["smokes"]["sd"]) == ("1 against 0", None)
    assert scan["^ch.*ol$"]["sd"] == pytest.approx(3 * people["crp"].std())
    with opened(atlas_path(tmp_path)) as results:
        assert scan["rare"]["n_differing"] == 10 and set(results["exposure_scan"]["exposure"]) == {"smokes", "^ch.*ol$"}
    cases = pl.read_csv(release / "diagnoses.csv").filter(code="J44")
    rows = people.join(cases, on="person_id", how="left").filter(pl.col("age").fill_null(999) > pl.col("entry_age"))
    time = rows["age"].fill_null(rows["exit_age"]) - rows["entry_age"]
    plain = fit_cox(np.c_[rows["smoking"] == "current", rows["bmi"]], time, rows["age"].is_not_null())
    assert scan["smokes"]["log_hr"] == pytest.approx(plain.coef[0], abs=0.02)


def test_names_are_text_in_folders_and_columns(tmp_path):
    odd = "^ch.*ol$"
    folder = write_tables_study(
        tmp_path / "final? [v2] 5%25", QUICK.replace('"bmi"', f'"{odd}"').replace('"ldl"', '"*"')
    )
    people = folder / "releases/2020/participants.csv"
    people.write_text(people.read_text().replace("bmi", odd).replace("ldl", "*"))
    output = run(folder)
    assert (
        odd in table(folder, "risk_factor_estimates")["term"]
        and "*" in table(folder, "biomarker_profiles")["biomarker"]
    )
    # Dagster would log to the console, and write a telemetry id, if it had lost its settings.
    assert "DEBUG" not in output and " - dagster - " not in output and not list(tmp_path.rglob(".telemetry"))
