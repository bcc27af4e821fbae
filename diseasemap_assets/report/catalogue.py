"""Every figure, by the name of its files."""

from collections.abc import Mapping

from diseasemap_assets.analyses.catalogue import ANALYSES
from diseasemap_assets.declarations.analysis import FigureMaker
from diseasemap_assets.declarations.figures import Figure
from diseasemap_assets.declarations.results import Results

FIGURES = {name: make for analysis in ANALYSES for name, make in analysis.views.figures.items()}
# On a disease's view, what the analyses found comes before the cohort's incidence curve.
DISEASE_FIGURES = {
    name: make for analysis in [*ANALYSES[1:], ANALYSES[0]] for name, make in analysis.views.disease_figures.items()
}


def drawn(makers: Mapping[str, FigureMaker], results: Results) -> dict[str, Figure]:
    return {name: figure for name, make in makers.items() if (figure := make(results))}
