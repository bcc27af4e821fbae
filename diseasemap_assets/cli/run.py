"""`diseasemap run`."""

from pathlib import Path

import click

import diseasemap_assets

from .options import release_option, study_argument


@click.command()
@study_argument
@release_option
def run(folder: Path, release: str | None) -> None:
    """Build the atlas and the report of a release."""
    print_findings(diseasemap_assets.Study(folder).run(release))


def print_findings(atlas: diseasemap_assets.Atlas) -> None:
    click.echo(f"\n{atlas.findings}\n\nAtlas:  {atlas.path}\nReport: {atlas.report}")
