"""Writes `report.html`: one file, with its scripts and data inside it."""

from typing import Any

import jinja2
import vl_convert
from markupsafe import Markup

from .catalogue import DISEASE_FIGURES, FIGURES, made
from .changes import changes
from .disease_views import disease_views
from .figure import Figure
from .findings import findings, remarks
from .methods_text import methods_sections
from .results import Results
from .tables import Link, flows, report_tables


def _embedded(figure: Figure, is_simulated: bool) -> dict[str, Any]:
    """Data goes by column, which is several times smaller than by row."""
    members = [
        [key, {name: frame.to_dict(as_series=False) for name, frame in data.items()}] for key, data in figure.members()
    ]
    return {"template": figure.template(is_simulated), "members": members}


def report_page(results: Results) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.tests["link"] = lambda value: isinstance(value, Link)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    figures = made(FIGURES | DISEASE_FIGURES, results)
    return environment.get_template("report.html").render(
        results=results,
        findings=findings(results),
        remarks=remarks(results),
        flows=flows(results),
        tables=report_tables(results),
        changes=changes(results),
        methods=methods_sections(results),
        figures=figures,
        disease_figures=list(DISEASE_FIGURES),
        # The template's `tojson` escapes <, > and &, so no text in the data can close its script element.
        data={
            "figures": {name: _embedded(figure, results.is_simulated) for name, figure in figures.items()},
            "diseases": disease_views(results),
        },
        vega=Markup(vl_convert.javascript_bundle().replace("</script", "<\\/script")),  # type: ignore[call-arg]
    )
