"""A step's key figure, as the Dagster UI shows it."""

import base64

import vl_convert

from diseasemap_assets.declarations.results import Results

from .catalogue import figure_named


def preview(name: str, results: Results) -> str | None:
    """Markdown with the picture inside it."""
    if (figure := figure_named(name, results)) is None:
        return None
    first, *_ = figure.members(results.is_simulated).values()
    picture = vl_convert.vegalite_to_png(figure.specification(first))
    return f"![{figure.title}](data:image/png;base64,{base64.b64encode(picture).decode()})\n\n{figure.caption}"
