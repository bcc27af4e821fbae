"""Killed runs, full disks, concurrent use, and real servers on loopback."""

import errno
import os
import random
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import QUICK, assert_same, atlas_path, cli, export_without_bitmaps, results_of, run, write_tables_study
from ui import COMMAND, wait_until

from diseasemap_assets.analyses.catalogue import open_study
from diseasemap_assets.atlas import file as atlas_file
from diseasemap_assets.modelling.fitter import Fitter

pytestmark = pytest.mark.slow
N_KILLS = int(os.environ.get("DISEASEMAP_KILLS", "3"))
LAST_STAGE = 21  # a run prints a line for each stage


def start(*arguments, **options):
    return subprocess.Popen(
        [COMMAND, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    )


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = write_tables_study(tmp_path_factory.mktemp("undisturbed"), QUICK, years=14)
    run(folder)
    return results_of(folder)


def test_a_killed_run_leaves_an_atlas_that_opens_and_the_next_run_finishes_it(small, undisturbed):
    old, chance = results_of(small), random.Random(0)
    write_tables_study(small, QUICK, years=14)
    for point in range(N_KILLS):
        # The points are spread over the run, and every other one starts from nothing.
        if point % 2:
            shutil.rmtree(small / ".diseasemap" / "releases", ignore_errors=True)
        with start("run", small) as process:
            for _ in range(1 + (point * LAST_STAGE + chance.randrange(LAST_STAGE)) // N_KILLS):
                process.stdout.readline()
            time.sleep(chance.uniform(0, 0.4))
            process.kill()
        now = results_of(small)
        assert_same(now, old if now["input_files"].equals(old["input_files"]) else undisturbed)
    run(small)
    assert_same(results_of(small), undisturbed)
    assert [path.name for path in small.rglob("*.partial*")] == []


@pytest.mark.parametrize("target", [(Fitter, "_save"), (atlas_file, "_write")])
def test_a_full_disk_leaves_the_atlas_and_the_next_run_finishes(target, small, undisturbed, monkeypatch):
    def fill(first, *_):
        if isinstance(first, Path):
            first.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    old = results_of(small)
    write_tables_study(small, QUICK, years=14)
    with monkeypatch.context() as patch:
        patch.setattr(*target, fill)
        assert "no space left" in cli("run", small, ok=False)
    assert_same(results_of(small), old)
    run(small)
    assert_same(results_of(small), undisturbed)


@pytest.mark.parametrize("kilobytes", [100, 2000, 8000])
def test_a_real_limit_on_file_size_leaves_the_atlas_and_the_report(kilobytes, small):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1024 * kilobytes,) * 2)

    old, report = results_of(small), open_study(small).report("2020").read_bytes()
    with start("run", small, preexec_fn=limit) as process:
        output = process.communicate()[0]
    assert process.returncode == 1 and "no space" in output and "Traceback" not in output, output
    assert_same(results_of(small), old)
    assert open_study(small).report("2020").read_bytes() == report


def test_a_killed_export_leaves_nothing_that_looks_whole(small, tmp_path):
    with start("export", small, tmp_path / "out") as process:
        wait_until(lambda: any(tmp_path.glob(".out*/tables/*.csv")))
        process.kill()
    assert not (tmp_path / "out").exists()
    export_without_bitmaps(small, tmp_path / "out")
    assert (tmp_path / "out" / "report.html").exists() and not list(tmp_path.glob(".out*"))


def test_two_runs_at_once_beside_a_notebook_that_writes_to_the_atlas(small, undisturbed):
    script = (
        "import duckdb, sys\nc = duckdb.connect(sys.argv[1])\nc.execute('create table mine as select "
        "1')\nprint(flush=True)\ninput()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script, atlas_path(small)], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as notebook:
        notebook.stdout.readline()
        write_tables_study(small, QUICK, years=14)
        runs = [start("run", small), start("run", small)]
        outputs = [process.communicate()[0] for process in runs]
        assert [process.returncode for process in runs] == [0, 0], outputs
        assert not any("DEBUG" in output or " - dagster - " in output or "Warning" in output for output in outputs)
        assert_same(results_of(small), undisturbed)
        notebook.communicate(b"\n")
    assert_same(results_of(small), undisturbed)


def test_dask_workers_give_the_same_tables_even_if_one_is_killed(tmp_path, undisturbed, monkeypatch):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        save, killed = Fitter._save, []

        def kill_a_worker_after_the_first_fit(*arguments):
            if not killed:
                killed.append(cluster.workers[0].pid)
                os.kill(killed[0], 9)
            save(*arguments)

        monkeypatch.setattr(Fitter, "_save", kill_a_worker_after_the_first_fit)
        run(write_tables_study(tmp_path, f'{QUICK}\n[compute]\nscheduler = "{cluster.scheduler_address}"', years=14))
    assert killed
    assert_same(results_of(tmp_path), undisturbed)
