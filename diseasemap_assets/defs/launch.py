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

from diseasemap_assets.analyses.catalogue import plan_of
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.plumbing.files import packaged, replacing
from diseasemap_assets.study.folder import Release, StudyFolder

from .automation import PORT_VARIABLE
from .build import build_definitions
from .history import failure_in
from .job import JOB, QUIET, whole_run_tags
from .shape import cron_of, newest_shape, shape_of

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


@contextmanager
def study_instance(study: StudyFolder) -> Iterator[dg.DagsterInstance]:
    with _dagster_home(study) as home:
        with FileLock(home / "setup.lock", mode=0o600):  # two first runs would both create Dagster's tables
            instance = dg.DagsterInstance.get()
        with instance:
            yield instance


def run_job(study: StudyFolder, release: Release) -> None:
    shape = shape_of(study, release)
    job = build_definitions(study, shape).resolve_job_def(JOB)
    is_debugging = bool(os.environ.get("DISEASEMAP_DEBUG"))
    with study_instance(study) as instance:
        result = job.execute_in_process(
            QUIET, instance, raise_on_error=is_debugging, tags=whole_run_tags(release, shape)
        )
    if not result.success:
        failure = failure_in(result.get_step_failure_events())
        raise StudyError(failure or "The run was interrupted. Run it again to resume.")


def serve_ui(study: StudyFolder, port: int) -> None:
    """Becomes `dagster dev`, which runs the web server and the daemon."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            raise StudyError(f"Port {port} is in use or not allowed; choose another with --port.") from None
    plan_of(study)
    cron_of(study)
    try:
        newest_shape(study)
    except StudyError as error:  # the earlier results can still be looked at
        print(f"No run can start until this is mended: {error}", file=sys.stderr)
    print(f"Starting the Dagster UI at http://127.0.0.1:{port} (Ctrl+C stops it)", flush=True)
    quiet = ["-W", "ignore:Function `dev_command` is superseded"]
    command = f"-m dagster dev -m diseasemap_assets.definitions --host 127.0.0.1 --port {port} --log-level warning"
    with _dagster_home(study) as home:
        os.chdir(home)
        os.environ[PORT_VARIABLE] = str(port)
        os.execv(sys.executable, [sys.executable, *quiet, *command.split()])
