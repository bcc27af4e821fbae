"""`diseasemap check`."""

from pathlib import Path

import click

import diseasemap_assets

from .options import release_option, study_argument


@click.command()
@study_argument
@release_option
@click.option("--all", "prints_all", is_flag=True, help="Do not cut long lists short.")
def check(folder: Path, release: str | None, prints_all: bool) -> None:
    """Read and validate the inputs, count each disease's cases, and fit nothing."""
    checked = diseasemap_assets.Study(folder).check(release)
    click.echo(checked.text() if prints_all else checked)
