"""Runs, reruns and new releases, through the command line and through Dagster."""

import re
import shutil
import stat

import duckdb
import polars as pl
import pytest
from support import (
    ID_PREFIX,
    QUICK,
    assert_same,
    atlas_path,
    cli,
    edit,
    n_computed,
    results_of,
    run,
    table,
    write_files,
    write_tables_study,
)

from diseasemap_assets.analyses.biomarkers import panel
from diseasemap_assets.analyses.catalogue import open_study
from diseasemap_assets.analyses.overview import steps as cohort_steps
from diseasemap_assets.analyses.risk_factors.settings import RiskFactorSettings
from diseasemap_assets.defs.workspace import glance_at
from diseasemap_assets.report import publication
from diseasemap_assets.sources.manifests import checksum

pytestmark = pytest.mark.slow
PEOPLE = "releases/2020/participants.csv"


@pytest.mark.xdist_group("simulated")  # it comes to draw a map, and UMAP is compiled there already
def test_only_what_changed_is_refitted(small):
    before = results_of(small)
    assert n_computed(run(small)) == 0
    assert_same(before, results_of(small))

    write_files(
        small, {"study.toml": QUICK.replace("[risk_factors]", "[risk_factors]\nmin_cases = 60\nprior_sd = 0.4")}
    )
    assert n_computed(run(small)) == 0

    edit(small / "diseases.csv", "I21,I21\n", "I21,I21\nBoth,K80 K81\n")  # the same cases as K80, so the same fit
    edit(small / "releases/2020/diagnoses.csv", "\n", "\n" + "".join(f"{ID_PREFIX}{i:05},N20,71\n" for i in range(900)))
    edit(small / "diseases.csv", "I21,I21\n", "I21,I21\nN20,N20\n")
    output = run(small)
    assert (n_computed(output, "risk_factor_fits"), n_computed(output, "biomarker_fits")) == (2, 1)


def test_a_change_to_one_diseases_codes_refits_that_disease_alone(small):
    edit(small / "releases/2020/diagnoses.csv", "\n", "\n" + "".join(f"{ID_PREFIX}{i:05},M16,71\n" for i in range(90)))
    run(small)
    edit(small / "diseases.csv", "M17,M17", "M17,M16 M17")
    output = run(small)
    assert (n_computed(output, "risk_factor_fits"), n_computed(output, "biomarker_fits")) == (2, 1)


def test_an_atlas_that_was_deleted_or_written_to_is_published_again(small):
    run(small)
    before = results_of(small)
    assert re.search(r"^publish .* unchanged", run(small), re.MULTILINE)
    with duckdb.connect(atlas_path(small)) as connection:
        connection.execute("delete from diseases")
    run(small)
    assert_same(before, results_of(small))
    open_study(small).report("2020").unlink()
    run(small)
    assert open_study(small).report("2020").exists()


def test_a_changed_value_is_never_served_from_an_old_fit(small):
    before = table(small, "risk_factor_estimates")
    people = pl.read_csv(small / PEOPLE)
    people.with_columns(-pl.col("bmi")).write_csv(small / PEOPLE)
    run(small)
    assert table(small, "risk_factor_estimates").filter(term="bmi")["log_hr"].to_list() == pytest.approx(
        (-before.filter(term="bmi")["log_hr"]).to_list()
    )


def test_one_disease_alone_has_the_same_fit_and_says_what_it_skips(small):
    together = [table(small, name).filter(disease="K80") for name in ("risk_factor_estimates", "biomarker_profiles")]
    shutil.rmtree(small / ".diseasemap")
    write_files(small, {"diseases.csv": "disease,codes\nK80,K80\n"})
    run(small)
    assert all(
        table(small, name).equals(rows) for name, rows in zip(("risk_factor_estimates", "biomarker_profiles"), together)
    )
    assert "needs at least 6 modelled diseases" in table(small, "notes").filter(stage="map_diseases")["note"][0]
    assert "A map needs at least 6" in (small / "results/2020/report.html").read_text()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "study.toml",
            QUICK.replace("min_cases", "min_case"),
            "line 7: unknown setting biomarkers.min_case. Did you mean min_cases?",
        ),
        ("study.toml", "seed = one", "not valid TOML"),
        ("study.toml", QUICK.replace('"smoking"]', '"smoking"]\nprofile = ["smoking=ex"]'), "profile names smoking=ex"),
        (
            "study.toml",
            QUICK.replace("= 100", "= 9000").replace("[risk_factors]", "[risk_factors]\nmin_cases = 9000"),
            "No disease is eligible",
        ),
        ("diseases.csv", "disease,codes\nNone,A00\n", "No code in the disease list matches"),
        ("study.toml", QUICK + 'cron = "nightly"', "line 12: refresh.cron is not a cron schedule"),
        ("releases/2020/release.toml", 'format = "ukb"', "needs [censoring]"),
        ("releases/2020/release.toml", '# ours\nformt = "tables"', "release.toml, line 2: format must be one of"),
        ("releases/2020/release.toml", 'format = "tables"\ndata = "nowhere"', "release.toml, line 2: data names"),
        ("releases/2020/diagnoses.csv", b"\x00\xff\x00junk", "diagnoses.csv"),
        ("releases/2020/SHA256SUMS", "0" * 64 + "  participants.csv", "does not match its checksum"),
    ],
)
def test_a_mistake_is_named_and_earlier_results_stand(name, content, message, small):
    published = [checksum(path) for path in sorted((small / "results/2020").glob("[ar]*"))]
    write_files(small, {name: content})
    output = cli("run", small, ok=False)
    assert message in output and "Traceback" not in output
    assert [checksum(path) for path in sorted((small / "results/2020").glob("[ar]*"))] == published


def test_an_input_that_changes_during_the_run_fails_it(small, monkeypatch):
    edit(small / "study.toml", "resamples = 10", "resamples = 11")
    summarise = cohort_steps.baseline_characteristics
    monkeypatch.setattr(
        cohort_steps,
        "baseline_characteristics",
        lambda *tables: edit(small / PEOPLE, ",F,", ",M,") or summarise(*tables),
    )
    assert "participants.csv changed during the run" in cli("run", small, ok=False)


def test_a_new_release_is_compared_with_the_last(small):
    write_tables_study(small, QUICK, release="2024", years=16)
    people = pl.read_csv(small / "releases/2024/participants.csv")
    cases = pl.read_csv(small / "releases/2024/diagnoses.csv").filter(code="K80")["person_id"].implode()
    people.with_columns(pl.col("bmi") + 3 * (pl.col("person_id").is_in(cases) & (pl.col("sex") == "F"))).write_csv(
        small / "releases/2024/participants.csv"
    )
    run(small)
    assert (table(small, "diff_diseases").select(pl.col("new_n_cases") > pl.col("old_n_cases")).to_series()).all()
    assert ("K80", "female", "bmi") in table(small, "diff_estimates").select("disease", "sex", "term").rows()
    output = cli("diff", small, "2020", "2024")
    assert (
        "From release 2020 to 2024" in output and "sex difference  Its profile differs between women and men" in output
    )
    assert "Changes of status" in (small / "results/2024/report.html").read_text()
    assert "does not exist" in cli("diff", small, "2019", "2024", ok=False)


def working_data(folder):
    return [pl.read_parquet(path) for path in (folder / ".diseasemap").rglob("*.parquet")]


def test_withdrawn_people_leave_every_releases_working_data_for_good(small):
    def is_held():
        return any(
            f"{ID_PREFIX}00007" in frame["person_id"] for frame in working_data(small) if "person_id" in frame.columns
        )

    assert is_held()
    write_tables_study(small, QUICK, release="2024", years=16)
    write_files(small, {"releases/2024/w123_20240101.csv": f"{ID_PREFIX}00007\n"})
    run(small)
    assert not is_held() and not (small / ".diseasemap/releases/2020").exists()
    run(small, "--release", "2020")
    assert not is_held() and table(small, "participant_flow", "2020").filter(step="Withdrawn")["n"][0] == 1


def test_a_withdrawal_during_the_report_stops_its_publication(small, monkeypatch):
    before, report_page = results_of(small), publication.report_page

    def interrupted(results):
        write_files(small, {"withdrawals.csv": f"{ID_PREFIX}00007\n"})
        return report_page(results)

    edit(small / "study.toml", "resamples = 10", "resamples = 11")
    monkeypatch.setattr(publication, "report_page", interrupted)
    assert "withdrawals.csv changed during the run" in cli("run", small, ok=False)
    assert_same(before, results_of(small))
    study = open_study(small)
    assert not glance_at(study, study.release()).is_published


def test_no_id_reaches_results_export_logs_or_dagster(small, tmp_path, monkeypatch):
    logs = run(small) + cli("check", small) + cli("export", small, tmp_path / "out")
    edit(small / PEOPLE, f"{ID_PREFIX}00002,", f"{ID_PREFIX}00001,")
    logs += cli("run", small, ok=False)
    edit(small / PEOPLE, f"{ID_PREFIX}00001,", f"{ID_PREFIX}00002,x,")
    logs += cli("run", small, ok=False)
    edit(small / PEOPLE, f"{ID_PREFIX}00002,x,", f"{ID_PREFIX}00002,")
    monkeypatch.setattr(
        panel, "choose_panel", lambda *_: pl.read_csv(small / PEOPLE)["person_id"].cast(int)
    )  # a library quotes a value
    logs += cli("run", small, ok=False)
    assert "Unexpected InvalidOperationError" in logs and ID_PREFIX not in logs

    is_data = [
        path.name == "cohort.parquet"
        or (path.parent.name == "2020" and "releases/2020" in str(path) and ".diseasemap" not in str(path))
        for path in tmp_path.rglob("*")
    ]
    searched = [path for path, skip in zip(tmp_path.rglob("*"), is_data) if path.is_file() and not skip]
    assert any(path.name == "event_log.db" for path in searched)
    assert [path for path in searched if ID_PREFIX.encode() in path.read_bytes()] == []
    assert not any(ID_PREFIX in frame.write_csv() for frame in results_of(small).values())


def test_working_data_is_for_its_owner_only(_small_done):
    working = _small_done / ".diseasemap"
    assert [path for path in [working, *working.rglob("*")] if stat.S_IMODE(path.stat().st_mode) & 0o077] == []


def test_the_atlas_records_its_making_and_describes_its_columns(small):
    facts = dict(table(small, "provenance").rows())
    assert facts["format_version"] == "1" and '"min_cases": 100' in facts["settings"] and "numpy" in facts["software"]
    assert dict(table(small, "input_files").select("file", "sha256").rows())[PEOPLE] == checksum(small / PEOPLE)
    with duckdb.connect(atlas_path(small)) as connection:
        assert connection.execute(
            "select count(*) from duckdb_columns() where not internal and comment is null"
        ).fetchall() == [(0,)]
        connection.execute("update provenance set value = '2' where name = 'format_version'")
    assert "from a newer diseasemap" in cli("diff", small, "2020", "2020", ok=False)


def test_labels_the_published_preset_and_imputation(tmp_path):
    settings = 'preset = "published"\n' + QUICK.replace(
        "min_cases", 'impute = true\nlog = ["bmi2"]\nmin_cases'
    ).replace('"urate"]', '"urate", "bmi2"]')
    folder = write_tables_study(tmp_path, settings)
    (folder / "diseases.csv").unlink()
    release = write_files(folder / "releases/2020", {"release.toml": 'format = "tables"\ncoding = "labels"'})
    (release / "diagnoses.csv").write_text(
        (release / "diagnoses.csv").read_text().replace("I21", "heart attack").replace("K80", "heart")
    )
    pl.read_csv(release / "participants.csv").with_columns(
        bmi2=pl.when(pl.col("ldl") < 1.5).then(pl.col("entry_age") % 1)
    ).write_csv(release / "participants.csv")
    run(folder)
    assert table(folder, "biomarker_models")["disease"].to_list() == ["J44", "M17", "heart", "heart attack"]
    assert table(folder, "participant_flow").filter(atlas="biomarkers")["n"][-1] == 6000
    assert table(folder, "cluster_choice")["rule"][0] == "elbow"
    assert (
        table(folder, "biomarker_profiles").filter(biomarker="crp")["log_hr"].is_between(0.1, 0.3).all()
    )  # 0.4, shrunk by row


def test_init_writes_settings_that_can_all_be_switched_on(tmp_path):
    assert "41202" in cli("init", tmp_path) and "130708,Date E11" in (tmp_path / "ukb_fields.csv").read_text()
    assert "already exists" in cli("init", tmp_path, ok=False) and "not empty" in cli("simulate", tmp_path, ok=False)
    assert "release.toml does not exist" in cli("run", tmp_path, ok=False)
    (tmp_path / "study.toml").write_text((tmp_path / "study.toml").read_text().replace("\n# ", "\n"))
    assert open_study(tmp_path).settings[RiskFactorSettings].clusters == 24
