"""Runs a study's Dagster job, with no daemon or with the UI. Both share one run history."""

import os
import re
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import dagster as dg
from filelock import FileLock

from diseasemap_assets.plumbing.errors import NO_SPACE_MESSAGE, StudyError, is_out_of_space
from diseasemap_assets.plumbing.files import packaged, replacing
from diseasemap_assets.study.folder import Release, StudyFolder

from .build import JOB, build_definitions, definitions_of, launch_options, partition_keys

VARIABLE_NAMES = ("DAGSTER_HOME", "DAGSTER_DISABLE_TELEMETRY", "DISEASEMAP_STUDY")
PLAIN_PATH = re.compile(r"[\w ./-]+")
# Not in dagster.yaml, which `dagster dev` also reads with no DAGSTER_HOME set.
EVENT_LOG = """
event_log_storage:
  module: diseasemap_assets.defs.event_log
  class: EventLog
  config:
    base_dir:
      env: DAGSTER_HOME
"""


@contextmanager
def _dagster_home(study: StudyFolder) -> Iterator[Path]:
    home = study.private("dagster")
    with replacing(home / "dagster.yaml") as temporary:
        temporary.write_text(packaged("dagster.yaml").read_text() + EVENT_LOG)
    with ExitStack() as held:
        # A notebook's process goes on after the run, so it gets its own umask and variables back.
        held.callback(os.umask, os.umask(0o077))
        held.callback(_restore_variables, {name: os.environ.get(name) for name in VARIABLE_NAMES})
        # Dagster reads its home as a file pattern and as a URL. With [ or ? in it, it would lose its settings.
        if not PLAIN_PATH.fullmatch(str(home)):
            link = Path(held.enter_context(TemporaryDirectory(prefix="diseasemap-")), "dagster")
            link.symlink_to(home)
            home = link
        if not PLAIN_PATH.fullmatch(str(home)):
            raise StudyError("Dagster cannot work under this TMPDIR; set it to a path of letters and digits.")
        os.environ.update(DAGSTER_HOME=str(home), DAGSTER_DISABLE_TELEMETRY="1", DISEASEMAP_STUDY=str(study.folder))
        yield home


def _restore_variables(values: dict[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def run_job(study: StudyFolder, release: Release) -> None:
    keys = partition_keys(study, release)
    options = launch_options(study, release, keys)
    job = build_definitions(study, keys).resolve_job_def(JOB)
    with _dagster_home(study) as home:
        with FileLock(home / "setup.lock", mode=0o600):  # two first runs would both create Dagster's tables
            instance = dg.DagsterInstance.get()
        with instance:
            is_debugging = bool(os.environ.get("DISEASEMAP_DEBUG"))
            result = job.execute_in_process(instance=instance, raise_on_error=is_debugging, **options)
    if result.success:
        return
    problems = [
        f"The check {check.check_name} failed. {check.description}"
        for check in result.get_asset_check_evaluations()
        if not check.passed
    ]
    for event in result.get_step_failure_events():
        if failure := event.step_failure_data.user_failure_data:
            problems.append(failure.description or "")
        elif is_out_of_space(str(event.step_failure_data.error)):  # in Dagster's own history
            problems.append(NO_SPACE_MESSAGE)
    raise StudyError("\n".join(dict.fromkeys(problems)) or "The run was interrupted. Run it again to resume.")


def serve_ui(study: StudyFolder, port: int) -> None:
    """Becomes `dagster dev`, which runs the web server and the daemon."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            raise StudyError(f"Port {port} is in use or not allowed; choose another with --port.") from None
    # A mistake in the study is easier to read here than as a failed code location.
    definitions_of(study)
    print(f"Starting the Dagster UI at http://127.0.0.1:{port} (Ctrl+C stops it)", flush=True)
    quiet = ["-W", "ignore:Function `dev_command` is superseded"]
    command = f"-m dagster dev -m diseasemap_assets.definitions --host 127.0.0.1 --port {port} --log-level warning"
    with _dagster_home(study) as home:
        os.chdir(home)
        os.execv(sys.executable, [sys.executable, *quiet, *command.split()])
