"""`diseasemap ui`."""

from pathlib import Path

import click

from .options import study_argument


@click.command()
@study_argument
@click.option("--port", type=click.IntRange(1, 65535), default=3000, show_default=True)
def ui(folder: Path, port: int) -> None:
    """Serve the Dagster UI on 127.0.0.1, and run new releases as they arrive."""
    from diseasemap_assets.analyses.catalogue import open_study
    from diseasemap_assets.defs.launch import serve_ui

    serve_ui(open_study(folder), port)
