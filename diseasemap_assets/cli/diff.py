"""`diseasemap diff`."""

from pathlib import Path

import click

import diseasemap_assets

from .options import study_argument


@click.command()
@study_argument
@click.argument("old")
@click.argument("new")
def diff(folder: Path, old: str, new: str) -> None:
    """Say what changed between two releases."""
    study = diseasemap_assets.Study(folder)
    earlier = study.atlas(old)
    click.echo(study.atlas(new).changes_since(earlier))
