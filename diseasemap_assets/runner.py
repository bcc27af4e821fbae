"""Runs a study's Dagster job, with no daemon or with the UI. Both share one run history."""

import os
import socket
import sys
from pathlib import Path

from .errors import StudyError
from .files import packaged, replacing
from .study import Release, Study

# Not in dagster.yaml, which `dagster dev` also reads with no DAGSTER_HOME set.
EVENT_LOG = """
event_log_storage:
  module: diseasemap_assets.defs.event_log
  class: EventLog
  config:
    base_dir:
      env: DAGSTER_HOME
"""


def _prepare_instance(study: Study) -> Path:
    os.umask(0o077)
    home = study.private("dagster")
    with replacing(home / "dagster.yaml") as temporary:
        temporary.write_text(packaged("dagster.yaml").read_text() + EVENT_LOG)
    os.environ.update(DAGSTER_HOME=str(home), DAGSTER_DISABLE_TELEMETRY="1", DISEASEMAP_STUDY=str(study.folder))
    return home


def run_job(study: Study, release: Release) -> None:
    home = _prepare_instance(study)
    import dagster as dg
    from filelock import FileLock

    from .defs.build import JOB, build_definitions, launch_options, partition_keys

    keys = partition_keys(study, release)
    options = launch_options(study, release, keys)
    job = build_definitions(study, keys).resolve_job_def(JOB)
    with FileLock(home / "setup.lock", mode=0o600):  # two first runs would both create Dagster's tables
        instance = dg.DagsterInstance.get()
    with instance:
        result = job.execute_in_process(
            instance=instance, raise_on_error=bool(os.environ.get("DISEASEMAP_DEBUG")), **options
        )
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
    raise StudyError("\n".join(dict.fromkeys(problems)) or "The run was interrupted. Run it again to resume.")


def serve_ui(study: Study, port: int) -> None:
    """Becomes `dagster dev`, which runs the web server and the daemon."""
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            raise StudyError(f"Port {port} is in use or not allowed; choose another with --port.") from None
    os.chdir(_prepare_instance(study))
    from .defs.build import build_definitions, partition_keys

    # A mistake in the study is easier to read here than as a failed code location.
    build_definitions(study, partition_keys(study, study.release() if study.releases() else None))
    print(f"Starting the Dagster UI at http://127.0.0.1:{port} (Ctrl+C stops it)", flush=True)
    quiet = ["-W", "ignore:Function `dev_command` is superseded"]
    command = [
        "-m",
        "dagster",
        "dev",
        "-m",
        "diseasemap_assets.definitions",
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    os.execv(sys.executable, [sys.executable, *quiet, *command, "--log-level", "warning"])
