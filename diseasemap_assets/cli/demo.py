"""`diseasemap demo`."""

from pathlib import Path

import click

import diseasemap_assets

from .options import FOLDER
from .run import print_findings


@click.command()
@click.argument("folder", type=FOLDER, default="diseasemap-demo")
def demo(folder: Path) -> None:
    """Simulate a study, run it, and print the findings."""
    print_findings(diseasemap_assets.Study.demo(folder).run())
