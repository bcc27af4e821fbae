"""A stage's key figure, as the Dagster UI shows it."""

import base64

import vl_convert

from diseasemap_assets.declarations.results import Results

from .catalogue import FIGURES


def preview(name: str, results: Results) -> str | None:
    """Markdown with the picture inside it."""
    if (figure := FIGURES[name](results)) is None:
        return None
    picture = vl_convert.vegalite_to_png(next(figure.specifications(results.is_simulated))[1])
    return f"![{figure.title}](data:image/png;base64,{base64.b64encode(picture).decode()})\n\n{figure.caption}"
