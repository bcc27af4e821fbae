"""Whatever was edited, undone, refreshed or killed before, the published atlas equals a first run's."""

import os
import random
import subprocess
import time
from functools import partial

import dagster as dg
import pytest
from support import ID_PREFIX, QUICK, assert_same, fresh_results, results_of, write_files, write_tables_study
from ui import COMMAND

from diseasemap_assets.analyses.catalogue import open_study
from diseasemap_assets.defs.build import definitions_of
from diseasemap_assets.defs.job import JOB
from diseasemap_assets.defs.launch import study_instance
from diseasemap_assets.report.publication import GRAPH

pytestmark = pytest.mark.slow
N_HISTORIES, N_ROUNDS = int(os.environ.get("DISEASEMAP_HISTORIES", "1")), 5
DIAGNOSES, PEOPLE = "releases/2020/diagnoses.csv", "releases/2020/participants.csv"


def replacing(name, old, new):
    return name, lambda text: text.replace(old, new, 1)


# Each gives a file, and its new text from its old.
EDITS = [
    replacing("study.toml", "min_cases = 100", "min_cases = 620"),
    replacing("study.toml", "[risk_factors]\n", "[risk_factors]\nmin_cases = 330\n"),
    replacing("study.toml", '"ldl", "urate"]', '"ldl"]'),
    replacing("study.toml", "[biomarkers]\n", "[biomarkers]\ntest_share = 0.4\n"),
    replacing("study.toml", "[biomarkers]\n", "[biomarkers]\nenabled = false\n"),
    replacing("study.toml", "[stability]\n", "[stability]\nenabled = false\n"),
    replacing("study.toml", "\n", "seed = 5\n"),
    replacing("study.toml", "[refresh]", "[disclosure]\nthreshold = 30\n[refresh]"),
    replacing("diseases.csv", "M17,M17\n", ""),
    replacing("diseases.csv", "K80,K80\n", "K80,K80 K81\n"),
    replacing("diseases.csv", "I21,I21\n", "I21,I21\nBile,K81\n"),
    (DIAGNOSES, lambda text: text.replace("K80", "K81", 150)),
    replacing(PEOPLE, ",F,", ",M,"),
    ("withdrawals.csv", lambda text: text + "".join(f"{ID_PREFIX}{i:05}\n" for i in range(50))),
    ("releases/2020/notes.md", lambda text: "Delivered on Monday."),
]


class History:
    def __init__(self, folder, chance):
        self.folder, self.chance, self.applied = folder, chance, []
        self.original = {name: (folder / name).read_text() if (folder / name).exists() else "" for name, _ in EDITS}

    def edit_or_undo(self):
        is_undoing = self.applied and self.chance.random() < 0.4
        edit = self.chance.choice(self.applied if is_undoing else [each for each in EDITS if each not in self.applied])
        self.applied = [each for each in self.applied if each != edit] if is_undoing else [*self.applied, edit]
        name, text = edit[0], self.original[edit[0]]
        for _, change in filter(lambda each: each[0] == name, self.applied):
            text = change(text)
        write_files(self.folder, {name: text}) if text else (self.folder / name).unlink()

    def kill_a_run(self):
        with subprocess.Popen(
            [COMMAND, "run", self.folder], stderr=subprocess.PIPE, stdout=subprocess.DEVNULL
        ) as process:
            for _ in range(self.chance.randrange(1, 20)):
                process.stderr.readline()
            time.sleep(self.chance.uniform(0, 1))
            process.kill()

    def materialize_some(self):
        """It may well be refused."""
        job = definitions_of(open_study(self.folder)).resolve_job_def(JOB)
        steps = GRAPH.steps[: self.chance.randrange(2, len(GRAPH.steps))]
        keys = [
            dg.AssetKey(step.asset) for step in steps if step.name in job.graph.node_dict and self.chance.random() < 0.9
        ]
        tags = {"dagster/partition": "J44"}
        with study_instance(open_study(self.folder)) as instance:
            job.execute_in_process(instance=instance, asset_selection=keys, tags=tags, raise_on_error=False)

    def refresh(self):
        """As the sensor does, so an atlas that it wrongly takes for current is found out."""
        definitions = definitions_of(open_study(self.folder))
        with study_instance(open_study(self.folder)) as instance:
            tick = partial(definitions.resolve_sensor_def("new_release"), dg.build_sensor_context(instance))
            if isinstance(requests := tick(), list):
                definitions.resolve_job_def(JOB).execute_in_process(instance=instance, tags=requests[0].tags)
            assert tick().skip_message == "Release 2020 is up to date."


@pytest.mark.parametrize("seed", range(N_HISTORIES))
def test_the_atlas_equals_a_first_runs_after_any_history(seed, tmp_path):
    folder = write_tables_study(tmp_path / "study", QUICK.replace("settle_seconds = 3", "settle_seconds = 0"))
    history = History(folder, chance := random.Random(seed))
    history.refresh()
    for _ in range(N_ROUNDS):
        for _ in range(chance.randrange(1, 4)):
            history.edit_or_undo()
            chance.choice([history.kill_a_run, history.materialize_some, history.refresh, lambda: None])()
        history.refresh()
        assert_same(results_of(folder), fresh_results(folder, tmp_path / "fresh"))
