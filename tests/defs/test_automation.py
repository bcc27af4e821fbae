"""When the sensor and the schedule start a run, with their ticks taken one by one."""

import shutil
from pathlib import Path

import dagster as dg
import pytest
from support import QUICK, edit, write_files

from diseasemap_assets.analyses.catalogue import open_study
from diseasemap_assets.defs import checksums, history
from diseasemap_assets.defs.build import definitions_of
from diseasemap_assets.defs.job import JOB
from diseasemap_assets.defs.launch import study_instance
from diseasemap_assets.report import publication

pytestmark = pytest.mark.xdist_group("automation")
SETTINGS = QUICK.replace("settle_seconds = 3", 'settle_seconds = 0\ncron = "0 2 * * *"')


class Daemon:
    def __init__(self, folder, instance):
        self.folder, self.instance = folder, instance
        self.definitions = definitions_of(open_study(folder))
        self.job = self.definitions.resolve_job_def(JOB)

    def tick(self, name="new_release"):
        """The tags of the one run that it asks for, or else its reason."""
        if name == "scheduled_refresh":
            answer = self.definitions.resolve_schedule_def(name)(dg.build_schedule_context(self.instance))
        else:
            answer = self.definitions.resolve_sensor_def(name)(dg.build_sensor_context(self.instance))
        if isinstance(answer, dg.SkipReason):
            return answer.skip_message
        (request,) = answer
        return request.tags

    def refresh(self):
        return self.job.execute_in_process(instance=self.instance, tags=self.tick(), raise_on_error=False).success


@pytest.fixture(scope="module")
def refreshed(_small_done, tmp_path_factory):
    folder = Path(shutil.copytree(_small_done, tmp_path_factory.mktemp("refreshed") / "study", symlinks=True))
    write_files(folder, {"study.toml": SETTINGS})
    with study_instance(open_study(folder)) as instance:
        assert Daemon(folder, instance).refresh()
    return folder.rename(folder.with_name("as_it_was"))


@pytest.fixture
def daemon(refreshed):
    """On a copy at the path of that refresh. At any other, every step would be out of date."""
    folder = Path(shutil.copytree(refreshed, refreshed.with_name("study"), symlinks=True))
    with study_instance(open_study(folder)) as instance:
        daemon = Daemon(folder, instance)
        assert daemon.tick() == "Release 2020 is up to date."
        yield daemon
    shutil.rmtree(folder)


def test_a_release_waits_until_it_is_whole_and_is_then_asked_for_once(daemon):
    new = daemon.folder / "releases/2021"
    assert daemon.tick() == daemon.tick("scheduled_refresh") == "Release 2020 is up to date."
    shutil.copytree(new.with_name("2020"), new, ignore=shutil.ignore_patterns("release.toml"))
    assert daemon.tick() == "Release 2021 has no release.toml yet. Release 2020 is up to date."
    write_files(new, {"release.toml": 'format = "tables"', "SHA256SUMS": "0" * 64 + "  more.csv"})
    assert "still lacks more.csv" in daemon.tick()
    (new / "SHA256SUMS").unlink()
    edit(daemon.folder / "study.toml", "settle_seconds = 0", "settle_seconds = 60")
    assert daemon.tick() == "Release 2021 changed a moment ago, and may still be arriving."
    edit(daemon.folder / "study.toml", "settle_seconds = 60", "settle_seconds = 0")
    assert daemon.tick("scheduled_refresh")["release"] == "2021"
    assert daemon.tick() == "A run is about to start."


def test_a_setting_that_returns_to_an_earlier_value_is_run_again(daemon):
    for min_cases in (40, 1, 40):
        write_files(
            daemon.folder,
            {"study.toml": SETTINGS.replace("[risk_factors]", f"[risk_factors]\nmin_cases = {min_cases}")},
        )
        assert daemon.refresh() and daemon.tick() == "Release 2020 is up to date."


def test_an_interrupted_run_is_tried_three_times(daemon, monkeypatch):
    def interrupt(_):
        raise dg.DagsterExecutionInterruptedError

    edit(daemon.folder / "study.toml", "resamples = 10", "resamples = 11")
    monkeypatch.setattr(publication, "report_page", interrupt)
    for _ in range(3):
        assert not daemon.refresh()
    assert "was interrupted 3 times" in daemon.tick()


def test_a_run_that_dies_before_its_first_step_is_closed_in_time(daemon, monkeypatch):
    stuck = daemon.instance.create_run_for_job(daemon.job, tags={"release": "2020"})
    assert daemon.tick() == f"Run {stuck.run_id[:8]} of release 2020 is under way."
    monkeypatch.setattr(history, "SECONDS_TO_START", 0)
    assert daemon.refresh() and daemon.tick() == "Release 2020 is up to date."
    assert daemon.instance.get_run_by_id(stuck.run_id).is_failure


def test_a_failure_stops_showing_once_its_cause_is_undone(daemon):
    people = daemon.folder / "releases/2020/participants.csv"
    good = people.read_text()
    edit(people, "PLANTED00002,", "PLANTED00001,")
    assert not daemon.refresh() and "failed in run" in daemon.tick()
    people.write_text(good)
    assert daemon.refresh() and daemon.tick() == "Release 2020 is up to date."


def test_a_tick_reads_no_large_file(daemon, monkeypatch):
    monkeypatch.setattr(checksums, "MOST_BYTES_IN_A_GLANCE", 0)
    monkeypatch.setattr(checksums, "checksum", None)
    assert daemon.tick("study_files") == "Nothing has changed."
    (daemon.folder / "releases/2020/diagnoses.csv").touch()
    assert daemon.tick("study_files").startswith("Changed: release")
    assert daemon.refresh() and daemon.tick() == "Release 2020 is up to date."


def test_without_diseasemaps_own_server_a_new_list_asks_for_a_reload(daemon):
    edit(daemon.folder / "diseases.csv", "I21,I21\n", "")
    assert daemon.tick().endswith("choose Reload definitions.")


@pytest.mark.parametrize("name", ["study.toml", "diseases.csv", "releases/2020/release.toml"])
def test_the_definitions_load_whatever_is_broken(name, daemon):
    write_files(daemon.folder, {name: "?"})
    reloaded = Daemon(daemon.folder, daemon.instance)
    assert reloaded.job.partitions_def == daemon.job.partitions_def
    assert name in reloaded.tick() and name in reloaded.tick("study_files")


def test_a_tag_chooses_the_release_and_may_not_contradict_the_config(daemon):
    def failure(tag, configured):
        config = {"resources": {"study": {"config": {"release": configured}}}}
        result = daemon.job.execute_in_process(config, daemon.instance, "K80", False, tags={"release": tag})
        return history.failure_in(result.get_step_failure_events())

    assert "The releases are 2020." in failure("2019", None)
    assert "keep one" in failure("2020", "2021")
