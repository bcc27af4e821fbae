"""The `diseasemap` command. Each command imports what it needs, so that `--help` is instant."""

import os
from pathlib import Path
from typing import Any

import click

from . import __version__
from .errors import StudyError, safe_message
from .simulate.scenario import DEMO, LAYOUTS, MAX_DISEASES, Scenario

FOLDER = click.Path(path_type=Path, file_okay=False)
study_argument = click.argument("folder", metavar="STUDY", type=FOLDER)
release_option = click.option("--release", help="The release's folder name.  [default: the last by name]")


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError:
            raise
        except Exception as error:
            if os.environ.get("DISEASEMAP_DEBUG"):
                raise
            raise click.ClickException(safe_message(error)) from None

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="diseasemap")
def main() -> None:
    """Turn a biobank release into a map of diseases."""


@main.command()
@click.argument("folder", type=FOLDER, default="diseasemap-demo")
def demo(folder: Path) -> None:
    """Simulate a study, run it, and print the findings."""
    from .simulate.study_folder import is_simulated, write_study

    if not is_simulated(folder):
        click.echo(f"Simulating {DEMO.participants:,} people and {DEMO.diseases} diseases in {folder}")
        write_study(folder, DEMO)
    _run(folder, None)


@main.command()
@study_argument
def init(folder: Path) -> None:
    """Start a study, and list the UK Biobank fields to export."""
    from .new_study import start_study

    click.echo(start_study(folder))


@main.command()
@study_argument
@click.option("--participants", type=click.IntRange(100, 20_000_000), default=DEMO.participants, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True)
@click.option("--diseases", type=click.IntRange(1, MAX_DISEASES), default=DEMO.diseases, show_default=True)
@click.option(
    "--layout", type=click.Choice(LAYOUTS), default=LAYOUTS[0], show_default=True, help="How the files are laid out."
)
@click.option(
    "--stays", type=click.IntRange(0, 20_000_000), help="Stays in the discharge file.  [default: half the people]"
)
@click.option("--exposures", type=click.IntRange(0, 20_000), default=0, help="Columns of a protein table to scan.")
@click.option("--biomarker-effects/--no-biomarker-effects", default=True, help="Whether biomarkers predict disease.")
def simulate(folder: Path, **scenario: Any) -> None:
    """Write a study with invented data and its planted truth."""
    from .simulate.study_folder import write_study

    write_study(folder, Scenario(**scenario))
    click.echo(
        f"Wrote a simulated study to {folder}, with its planted truth in {folder / 'truth'}.\nNext: diseasemap "
        f"run {folder}"
    )


@main.command()
@study_argument
@release_option
def check(folder: Path, release: str | None) -> None:
    """Read and validate the inputs, and fit nothing."""
    from .input_check import check_inputs
    from .study import Study

    study = Study.at(folder)
    for line in check_inputs(study, study.release(release)):
        click.echo(line)


@main.command()
@study_argument
@release_option
def run(folder: Path, release: str | None) -> None:
    """Build the atlas and the report of a release."""
    _run(folder, release)


def _run(folder: Path, release_name: str | None) -> None:
    from .runner import run_job
    from .study import Study

    study = Study.at(folder)
    release = study.release(release_name)
    waiting = study.waiting_releases()
    click.echo(
        f"Running release {release.name}" + (f" (no release.toml yet in {', '.join(waiting)})" if waiting else ""),
        err=True,
    )
    run_job(study, release)

    from .report.findings import findings_text
    from .report.results import opened

    with opened(study.atlas(release.name)) as results:
        click.echo(
            f"\n{findings_text(results)}\n\nAtlas:  {study.atlas(release.name)}\nReport: {study.report(release.name)}"
        )


@main.command()
@study_argument
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
def ui(folder: Path, port: int) -> None:
    """Serve the Dagster UI on 127.0.0.1, and run new releases as they arrive."""
    from .runner import serve_ui
    from .study import Study

    serve_ui(Study.at(folder), port)


@main.command()
@study_argument
@click.argument("old")
@click.argument("new")
def diff(folder: Path, old: str, new: str) -> None:
    """Say what changed between two releases."""
    from .report.changes import changes_text
    from .study import Study

    study = Study.at(folder)
    click.echo(changes_text(study.atlas(old), study.atlas(new)))


@main.command()
@study_argument
@click.argument("destination", metavar="FOLDER", type=FOLDER)
@release_option
def export(folder: Path, destination: Path, release: str | None) -> None:
    """Write tables and figures that are safe to take out of a secure environment."""
    from .report.export import export_atlas
    from .study import Study

    study = Study.at(folder)
    if not (name := release or next(reversed(study.published_releases()), None)):
        raise StudyError(f"{study.folder} has no atlas yet; make one with: diseasemap run {folder}")
    click.echo(export_atlas(study.atlas(name), destination, study.settings.disclosure.threshold))
