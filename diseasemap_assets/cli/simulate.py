"""`diseasemap simulate`."""

from pathlib import Path
from typing import Any

import click

import diseasemap_assets
from diseasemap_assets.simulate.scenario import DEMO, LAYOUTS, LIMITS

from .options import study_argument


@click.command()
@study_argument
@click.option(
    "--participants", type=click.IntRange(*LIMITS["participants"]), default=DEMO.participants, show_default=True
)
@click.option("--seed", type=click.IntRange(*LIMITS["seed"]), default=1, show_default=True)
@click.option("--diseases", type=click.IntRange(*LIMITS["diseases"]), default=DEMO.diseases, show_default=True)
@click.option(
    "--layout", type=click.Choice(LAYOUTS), default=LAYOUTS[0], show_default=True, help="How the files are laid out."
)
@click.option(
    "--stays", type=click.IntRange(*LIMITS["stays"]), help="Stays in the discharge file.  [default: half the people]"
)
@click.option(
    "--exposures", type=click.IntRange(*LIMITS["exposures"]), default=0, help="Columns of a protein table to scan."
)
@click.option("--biomarker-effects/--no-biomarker-effects", default=True, help="Whether biomarkers predict disease.")
@click.option("--definitions", is_flag=True, help="Also count outcomes from GP records, operations and deaths.")
def simulate(folder: Path, **scenario: Any) -> None:
    """Write a study with invented data and its planted truth."""
    diseasemap_assets.Study.simulate(folder, **scenario)
    click.echo(f"Wrote a simulated study to {folder}, with its planted truth in {folder / 'truth'}.")
    click.echo(f"Next: diseasemap run {folder}")
