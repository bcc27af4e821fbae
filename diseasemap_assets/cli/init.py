"""`diseasemap init`."""

from pathlib import Path

import click

from .options import study_argument


@click.command()
@study_argument
def init(folder: Path) -> None:
    """Start a study, and list the UK Biobank fields to export."""
    from diseasemap_assets.api.new_study import start_study

    click.echo(start_study(folder))
