"""`diseasemap check`."""

from pathlib import Path

import click

import diseasemap_assets

from .options import release_option, study_argument


@click.command()
@study_argument
@release_option
def check(folder: Path, release: str | None) -> None:
    """Read and validate the inputs, and fit nothing."""
    click.echo(diseasemap_assets.Study(folder).check(release))
