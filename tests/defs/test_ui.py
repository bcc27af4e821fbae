"""What the UI says, asked of a real `diseasemap ui`. The tests share one, and each leaves its study up to date."""

import json
import math
import os
import re
import shutil
import signal
import time

import pytest
from support import (
    ID_PREFIX,
    QUICK,
    assert_same,
    edit,
    fresh_results,
    results_of,
    run,
    table,
    write_files,
    write_tables_study,
)
from ui import serving, wait_until

from diseasemap_assets.analyses.catalogue import open_study
from diseasemap_assets.sources.manifests import checksum

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("ui")]
BY_HAND = QUICK.replace("settle_seconds = 3", "settle_seconds = 3\nsensor = false")
BY_SENSOR = QUICK + 'cron = "* * * * *"\n'
PEOPLE = "releases/2020/participants.csv"
WHOLE = {"dagster/asset_partition_range_start": "I21", "dagster/asset_partition_range_end": "M17"}
AFTER_THE_PROFILES = {"biomarker_correlations", "biomarker_network", "comorbidity", "comorbidity_pairs"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = write_tables_study(tmp_path_factory.mktemp("ui") / "study", BY_HAND)
    run(folder)
    with serving(folder) as ui:
        yield ui


def sensor_is_on(ui):
    return ui.ask("{ repositoriesOrError { ... on RepositoryConnection { nodes { schedules { name } } } } }")["nodes"][
        0
    ]["schedules"]


def settle(ui, settings):
    """Put the study's settings in place, and wait for the UI to reload by itself and for an atlas that follows them."""
    if (ui.folder / "study.toml").read_text() != settings:
        write_files(ui.folder, {"study.toml": settings})
    if settings == BY_SENSOR:
        ui.next_tick("new_release", "is up to date")
    else:
        wait_until(lambda: "biomarker_fits" in ui.assets() and not sensor_is_on(ui))
        run(ui.folder)
    assert ui.stale() == {}
    return ui


@pytest.fixture
def ui(server):
    return settle(server, BY_HAND)


@pytest.fixture
def automated(server):
    return settle(server, BY_SENSOR)


def made(ui):
    nodes = ui.assets("assetMaterializations(limit: 1) { runId }")
    return {name for name, node in nodes.items() if node["assetMaterializations"]}


def published_files(ui):
    return [checksum(path) for path in sorted((ui.folder / "results/2020").glob("[ar]*"))]


def materialize_unsynced(ui):
    """The dialog offers what is stale or missing, and leaves out the partitioned assets."""
    nodes = ui.assets("staleStatus isMaterializable")
    return ui.materialize(
        [name for name, node in nodes.items() if node["isMaterializable"] and node["staleStatus"] != "FRESH"]
    )


def test_the_graph_has_a_few_groups_and_descriptions_that_stand_alone(ui):
    nodes = ui.assets("groupName description")
    groups = {"study", "cohort", "risk_factor_atlas", "biomarker_atlas", "validation", "publication"}
    assert {node["groupName"] for node in nodes.values()} == groups and len(nodes) < 40
    for name, node in nodes.items():
        assert len(node["description"].split()) > 6 and not re.search(r"(^|: )The same", node["description"], re.M), (
            name
        )


def test_a_partition_shows_units_reference_levels_and_rounded_counts(ui):
    card = ui.shown("risk_factor_fits", "J44")
    n_cases = table(ui.folder, "disease_selection").filter(disease="J44", sex="female")["n_cases"].item()
    assert card["women: cases"] == f"about {int(n_cases / 10 + 0.5) * 10} (rounded to tens)"
    rows = [json.loads(record) for record in card["women: hazard ratios"]["records"]]
    estimates = table(ui.folder, "risk_factor_estimates").filter(disease="J44", sex="female")
    smoking = estimates.filter(term="smoking=current").row(0, named=True)
    assert re.fullmatch(r"bmi, per SD of [34]\.\d+", rows[1]["term"])  # a plain table does not say its units
    assert rows[2]["term"] == "smoking=current, against never"
    ratios = [math.exp(smoking["log_hr"] + z * smoking["se"]) for z in (0, -1.959964, 1.959964)]
    assert rows[2]["HR (95% CI)"] == "{:.2f} ({:.2f} to {:.2f})".format(*ratios)
    assert "crp, per SD of" in ui.shown("biomarker_fits", "J44")["hazard ratios"]["records"][0]


def test_each_criterion_says_what_it_removed_and_the_atlas_what_was_found(ui):
    edit(ui.folder / "study.toml", "[risk_factors]", "[risk_factors]\nmin_cases = 330")
    run(ui.folder)
    short = table(ui.folder, "disease_selection").filter(status="too_few_cases").select("disease", "sex").rows()
    check = ui.checks("disease_selection")["has_enough_cases"]
    assert 0 < len(short) == check["fits removed"] < 8 and check["success"]
    assert check["which"] == ", ".join(f"{name} ({'women' if sex == 'female' else 'men'})" for name, sex in short)
    assert "Table 1" in check["place in the paper"] and check["settings"] == "risk_factors.min_cases = 330"
    atlas = ui.shown("atlas")
    assert atlas["finding 1"].startswith("The cohort has 6,000") and atlas["people in the cohort (rounded)"] == 6000
    assert atlas["risk-factor fits made"] == 8 - len(short)
    assert atlas["report.html"] == str(open_study(ui.folder).report("2020"))


def test_a_setting_marks_exactly_what_depends_on_it(ui, tmp_path):
    second_most = table(ui.folder, "biomarker_models")["n_cases"].sort()[-2]
    edit(ui.folder / "study.toml", "min_cases = 100", f"min_cases = {second_most}")
    wait_until(lambda: len(ui.stale().get("atlas", ())) == 2)
    of_minimums, of_section = {"case_minimums"}, {"biomarkers_settings"}
    assert ui.stale() == {
        "selected_codes": of_minimums,
        "cumulative_incidence": of_minimums,
        "atlas": of_minimums | of_section,
    } | dict.fromkeys(made(ui) & {"biomarker_fits", "biomarker_profiles", *AFTER_THE_PROFILES}, of_section)
    assert ui.observed("biomarkers_settings")["last change"] == f"min_cases from 100 to {second_most}"

    by_hand = materialize_unsynced(ui)
    assert by_hand["status"] == "SUCCESS" and by_hand["tags"]["release"] == "2020" and ui.stale() == {}
    assert len(table(ui.folder, "biomarker_models")) == 2
    assert_same(results_of(ui.folder), fresh_results(ui.folder, tmp_path / "fresh"))


def test_a_changed_file_marks_all_and_a_partition_then_says_what_to_run_first(ui, tmp_path):
    before, stored = published_files(ui), set((ui.folder / ".diseasemap/releases").rglob("*"))
    edit(ui.folder / PEOPLE, ",F,", ",M,")
    assert wait_until(ui.stale) == {name: {"release"} for name in made(ui)}
    assert ui.observed("release")["last change"].startswith("participants.csv modified")

    alone = ui.materialize(["risk_factor_fits"], {"dagster/partition": "K80"})
    (failure,) = ui.events(alone["id"], "ExecutionStepFailureEvent", "failureMetadata { description }")
    assert "out of date: cohort, diseases, risk_factor_population." in failure["failureMetadata"]["description"]
    assert published_files(ui) == before and set((ui.folder / ".diseasemap/releases").rglob("*")) == stored

    assert materialize_unsynced(ui)["status"] == "SUCCESS" and ui.stale() == {}
    assert_same(results_of(ui.folder), fresh_results(ui.folder, tmp_path / "fresh"))


def test_materialising_again_or_touching_a_file_marks_nothing(ui):
    (ui.folder / PEOPLE).touch()
    assert (
        ui.materialize(["cohort", "biomarker_profiles", "risk_factor_fits"], {"dagster/partition": "K80"})["status"]
        == "SUCCESS"
    )
    assert ui.stale() == {}


def test_lost_results_mark_the_atlas_and_observing_keeps_the_cause(ui):
    (ui.folder / "results/2020/report.html").unlink()
    assert wait_until(ui.stale) == {"atlas": {"earlier_atlas"}}
    assert ui.materialize(["earlier_atlas"], job="__ASSET_JOB")["status"] == "SUCCESS"
    assert ui.observed("earlier_atlas")["last change"] == "lost results added"
    assert materialize_unsynced(ui)["status"] == "SUCCESS"
    wait_until(lambda: not ui.stale())
    assert (ui.folder / "results/2020/report.html").exists()


def test_a_backfill_of_assets_succeeds_though_one_is_skipped(ui):
    assert ui.backfill(["biomarker_fits", "biomarker_clusters"]) == "COMPLETED_SUCCESS"
    wait_until(lambda: "biomarker_clusters" not in made(ui))
    assert "needs at least 6" in ui.observed("biomarker_clusters")["skipped"] and ui.stale() == {}


def test_an_analysis_that_is_off_or_has_too_little_does_not_look_done(ui):
    assert "biomarker_clusters" not in made(ui) and "biomarker_profiles" in made(ui)
    assert "needs at least 6 modelled diseases" in ui.observed("biomarker_clusters")["skipped"]

    edit(ui.folder / "study.toml", "min_cases = 100", "min_cases = 5000")
    run(ui.folder)
    warning = ui.checks("biomarker_profiles")["has_a_model"]
    assert (warning["success"], warning["severity"]) == (False, "WARN")

    edit(ui.folder / "study.toml", "[biomarkers]", "[biomarkers]\nenabled = false")
    wait_until(lambda: (assets := ui.assets()) and "biomarker_fits" not in assets)
    catalog = ui.ask("{ assetsOrError { ... on AssetConnection { nodes { key { path } } } } }")["nodes"]
    assert {name for node in catalog if "biomarker" in (name := node["key"]["path"][0])} == {
        "biomarker_panel_settings",
        "biomarkers_settings",
    }
    assert "atlas" in ui.stale()


def test_a_typo_is_named_by_the_ticks_and_the_ui_stays_up(automated):
    ui, settings_file = automated, automated.folder / "releases/2020/release.toml"
    good = settings_file.read_text()
    settings_file.write_text(f"{good}\nsimulted = true")
    assert f"{settings_file}, line 2: unknown setting simulted" in ui.next_tick("new_release", "cannot be run")
    assert "line 2" in wait_until(lambda: ui.observed("release").get("problem")) and "atlas" in ui.stale()
    ui.ask("mutation { reloadWorkspace { __typename } }")
    assert ui.asset("biomarker_fits", "partitionKeys")["partitionKeys"] == ["I21", "J44", "K80", "M17"]
    settings_file.write_text(good)
    wait_until(lambda: not ui.stale())


def test_a_killed_run_is_tried_again_and_a_failed_one_waits_with_its_reason(automated):
    ui, n_before = automated, len(automated.runs())
    edit(ui.folder / "study.toml", "[risk_factors]", "seed = 7\n[risk_factors]")
    killed = wait_until(lambda: ui.runs()[:-n_before])[0]
    (message, *_) = wait_until(
        lambda: [
            m
            for e in ui.events(killed["id"], "EngineEvent", "message")
            if "Executing steps in process" in (m := e["message"])
        ]
    )
    wait_until((ui.folder / ".diseasemap/runs" / killed["id"]).exists)
    os.kill(int(re.search(r"pid: (\d+)", message)[1]), signal.SIGKILL)
    ui.next_tick("new_release", "is up to date")
    assert [each["status"] for each in ui.runs()[:-n_before]] == ["SUCCESS", "FAILURE"]

    edit(ui.folder / PEOPLE, f"{ID_PREFIX}00002,", f"{ID_PREFIX}00001,")
    reason = ui.next_tick("new_release", "failed in run")
    assert "participants.csv" in reason and "run again once a file or a setting changes" in reason
    assert ui.next_tick("new_release") == reason and len(ui.runs()) == n_before + 3
    edit(ui.folder / PEOPLE, f"{ID_PREFIX}00001,", f"{ID_PREFIX}00002,")


@pytest.mark.long
def test_a_release_is_run_once_when_it_is_whole_though_both_the_sensor_and_cron_are_on(automated, tmp_path):
    ui, n_before = automated, len(automated.runs())
    whole = write_tables_study(tmp_path, QUICK, release="2024", years=16) / "releases/2024"
    arriving, lines = ui.folder / "releases/2024", (whole / "diagnoses.csv").read_text().splitlines(keepends=True)
    shutil.copytree(whole, arriving, ignore=shutil.ignore_patterns("diagnoses.csv"))
    start = time.time()
    # It is whole just before the minute, so that the sensor and the schedule both find it due.
    while len(ui.ticks("new_release", start)) < 2 or not 54 < time.time() % 60 < 56:
        write_files(arriving, {"diagnoses.csv": "".join(lines[: len(lines) // 2])})
        time.sleep(0.5)
    write_files(arriving, {"diagnoses.csv": "".join(lines)})
    whole_at = time.time()
    ui.next_tick("new_release", "Release 2024 is up to date")
    assert ui.ticks("scheduled_refresh", whole_at)
    assert [(each["status"], each["tags"]["release"]) for each in ui.runs()[:-n_before]] == [("SUCCESS", "2024")]
    findings = table(ui.folder, "input_findings", "2024")
    assert findings.filter(finding="Diagnosis records of cohort members")["n"][0] == len(lines) - 1
    assert ui.shown("atlas")["since the last release"].startswith("From release 2020 to 2024")


@pytest.mark.long
def test_an_older_release_can_be_chosen_and_is_marked_on_each_page(ui):
    write_tables_study(ui.folder, BY_HAND, release="2024", years=16)
    run(ui.folder)
    older = ui.materialize(tags=WHOLE, config={"resources": {"study": {"config": {"release": "2020"}}}})
    assert older["status"] == "SUCCESS" and older["tags"]["release"] == "2020"
    assert {ui.shown(name)["release"] for name in made(ui)} == {"2020 (OLDER: the current release is 2024)"}
    assert ui.observed("release")["release"] == "2024"
    assert all("release" in ui.stale()[name] for name in made(ui))
    settle(ui, BY_SENSOR)
    assert {ui.shown(name)["release"] for name in made(ui)} == {"2024"}
