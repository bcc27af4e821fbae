"""What several commands take."""

from pathlib import Path

import click

FOLDER = click.Path(path_type=Path, file_okay=False)
study_argument = click.argument("folder", metavar="STUDY", type=FOLDER)
release_option = click.option("--release", help="The release's folder name.  [default: the last by name]")
