"""`diseasemap export`."""

from pathlib import Path

import click

import diseasemap_assets

from .options import FOLDER, release_option, study_argument


@click.command()
@study_argument
@click.argument("destination", metavar="FOLDER", type=FOLDER)
@release_option
def export(folder: Path, destination: Path, release: str | None) -> None:
    """Write tables and figures that are safe to take out of a secure environment."""
    click.echo(diseasemap_assets.Study(folder).atlas(release).export(destination))
