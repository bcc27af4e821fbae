"""`diseasemap export`."""

from pathlib import Path

import click

import diseasemap_assets

from .options import FOLDER, release_option, study_argument


@click.command()
@study_argument
@click.argument("destination", metavar="FOLDER", type=FOLDER)
@release_option
@click.option("--disease", "diseases", multiple=True, help='Also draw this disease\'s own figures, or those of "all".')
@click.option("--exposure", "exposures", multiple=True, help='Also draw this scanned exposure\'s, or those of "all".')
def export(folder: Path, destination: Path, release: str | None, diseases: list[str], exposures: list[str]) -> None:
    """Write tables and figures that are safe to take out of a secure environment."""
    click.echo(diseasemap_assets.Study(folder).atlas(release).export(destination, diseases, exposures))
