"""Every figure and table for a paper, by the name of its files."""

from collections.abc import Mapping

from diseasemap_assets.analyses.catalogue import ANALYSES
from diseasemap_assets.declarations.analysis import FigureMaker
from diseasemap_assets.declarations.figures import Figure
from diseasemap_assets.declarations.results import Results, once

FIGURES = {name: make for analysis in ANALYSES for name, make in analysis.views.figures.items()}
# On a disease's page, what the analyses found comes before the cohort's incidence curve and ages at onset.
DISEASE_FIGURES = {
    name: make for analysis in [*ANALYSES[2:], *ANALYSES[:2]] for name, make in analysis.views.disease_figures.items()
}
EXPOSURE_FIGURES = {name: make for analysis in ANALYSES for name, make in analysis.views.exposure_figures.items()}
EVERY_FIGURE: Mapping[str, FigureMaker] = FIGURES | DISEASE_FIGURES | EXPOSURE_FIGURES
PAPER_TABLES = {name: make for analysis in ANALYSES for name, make in analysis.views.paper_tables.items()}


def figure_named(name: str, results: Results) -> Figure | None:
    """None if there is nothing to draw."""
    figure = EVERY_FIGURE[name](results)
    return figure if figure and figure.keys else None


@once
def drawn(results: Results) -> dict[str, Figure]:
    return {name: figure for name in EVERY_FIGURE if (figure := figure_named(name, results))}
