"""Writes `report.html`: one file, with its scripts and data inside it."""

from collections.abc import Iterator
from typing import Any

import jinja2
import polars as pl
import vl_convert
from markupsafe import Markup

from diseasemap_assets.analyses.catalogue import ANALYSES
from diseasemap_assets.declarations.analysis import Part
from diseasemap_assets.declarations.figures import Figure
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.declarations.text import Block, Gap, Heading, Link, Paragraph, Picture, TextTable

from .catalogue import DISEASE_FIGURES, FIGURES, drawn
from .changes import changes_blocks
from .disease_views import disease_views
from .findings import findings, remarks
from .methods_text import methods_blocks

PARTS = [
    *(part for analysis in ANALYSES for part in analysis.views.parts),
    Part("changes", "Changes", "Changes since the last release", changes_blocks),
    Part("methods", "Methods", "Methods", methods_blocks),
]


def _embedded(figure: Figure, is_simulated: bool) -> dict[str, Any]:
    """Data goes by column, which is several times smaller than by row."""
    members = [
        [key, {name: frame.to_dict(as_series=False) for name, frame in data.items()}] for key, data in figure.members()
    ]
    return {"template": figure.template(is_simulated), "members": members}


def _flows(results: Results) -> Iterator[TextTable]:
    steps = results.shown("participant_flow").filter(~pl.col("is_exclusion") | (pl.col("n") != "0"))
    label = pl.when("is_exclusion").then(pl.format("\u2212 {}", "step")).otherwise("step")
    for analysis in ANALYSES:
        rows = steps.filter(atlas=analysis.name).select(label, "n").rows()
        yield TextTable(analysis.title, ["", "People"], list(map(list, rows)))


def _overview(results: Results) -> list[Block]:
    blocks = [block for analysis in ANALYSES for block in analysis.views.overview(results)]
    return sorted(blocks, key=lambda block: isinstance(block, TextTable) and block.is_folded)


def report_page(results: Results) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    for kind in (Link, Heading, Paragraph, Gap, Picture):
        environment.tests[kind.__name__] = lambda value, kind=kind: isinstance(value, kind)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    figures = drawn(FIGURES | DISEASE_FIGURES, results)
    return environment.get_template("report.html").render(
        results=results,
        findings=findings(results),
        remarks=remarks(results),
        flows=list(_flows(results)),
        overview=_overview(results),
        parts=[(part, blocks) for part in PARTS if (blocks := list(part.blocks(results)))],
        figures=figures,
        disease_figures=list(DISEASE_FIGURES),
        # The template's `tojson` escapes <, > and &, so no text in the data can close its script element.
        data={
            "figures": {name: _embedded(figure, results.is_simulated) for name, figure in figures.items()},
            "diseases": disease_views(results),
        },
        vega=Markup(vl_convert.javascript_bundle().replace("</script", "<\\/script")),  # type: ignore[call-arg]
    )
