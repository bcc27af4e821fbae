"""Writes `report.html`: one file, with every view, page, script and number inside it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import get_args

import jinja2
import vl_convert
from markupsafe import Markup

from diseasemap_assets.analyses.catalogue import ANALYSES
from diseasemap_assets.declarations.analysis import Part
from diseasemap_assets.declarations.blocks import (
    Block,
    Gap,
    Heading,
    Kind,
    Link,
    Page,
    Paragraph,
    Picture,
    TextTable,
    Words,
)
from diseasemap_assets.declarations.results import Results

from .catalogue import drawn
from .changes import change_headline, changes_blocks
from .disease_pages import disease_pages
from .findings import remarks
from .methods_text import methods_blocks
from .packing import packed_figures

PARTS = [
    *(part for analysis in ANALYSES for part in analysis.views.parts),
    Part("changes", "Changes", "Changes since the last release", changes_blocks, change_headline),
    Part("methods", "Methods", "Methods", methods_blocks),
]


@dataclass(frozen=True)
class View:
    """A part, or an index, with what it has to show."""

    anchor: str
    link: str
    title: str
    headline: str
    blocks: Sequence[Block]


def _views(results: Results) -> Iterator[View]:
    for part in PARTS:
        if blocks := list(part.blocks(results)):
            yield View(part.anchor, part.link, part.title, " ".join(part.headline(results)), blocks)


def _pages(results: Results) -> dict[str, Page]:
    """By address."""
    pages: dict[str, Page] = {}
    for page in [*disease_pages(results), *(page for analysis in ANALYSES for page in analysis.views.pages(results))]:
        if earlier := pages.get(page.address):
            page = replace(
                earlier,
                about=" · ".join(filter(None, [earlier.about, page.about])),
                blocks=[*earlier.blocks, *page.blocks],
                other_names=[*earlier.other_names, *page.other_names],
            )
        pages[page.address] = page
    return pages


def _indexes(pages: dict[str, Page]) -> Iterator[View]:
    for kind in get_args(Kind):
        own = [page for page in pages.values() if page.kind == kind]
        rows: list[list[Words]] = [[Link(page.address, page.title), page.about] for page in own]
        if rows:
            table = TextTable(f"{len(rows):,} in all", [kind.title(), "About"], rows)
            yield View(f"{kind}s", f"{kind.title()}s", f"Every {kind}", "", [table])


def report_page(results: Results) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__), autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    for kind in (Link, Heading, Paragraph, Gap, Picture, TextTable):
        environment.tests[kind.__name__] = lambda value, kind=kind: isinstance(value, kind)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False, "ensure_ascii": False}
    figures, views, pages = drawn(results), list(_views(results)), _pages(results)
    to_search = [
        [each.address, each.kind, each.title, each.about, each.other_names, each.codes, each.n_people]
        for each in pages.values()
    ]

    def can_draw(picture: Picture) -> bool:
        if picture.figure not in figures:
            return False
        return picture.member is None or picture.member in figures[picture.figure].keys

    return environment.get_template("report.html").render(
        results=results,
        views=views,
        indexes=list(_indexes(pages)),
        pages=pages,
        remarks=remarks(results),
        first_picture=Picture([name for part in PARTS for name in part.picture(results) if name in figures][-1]),
        can_draw=can_draw,
        # The template's `tojson` escapes <, > and &, so no text in the data can close its script element.
        data=packed_figures(figures, results) | {"pages": to_search},
        vega=Markup(vl_convert.javascript_bundle().replace("</script", "<\\/script")),  # type: ignore[call-arg]
    )
