"""Writes figures as a journal asks for them: at the width of one column or two, with a caption and source data."""

import io
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import vl_convert
from PIL import Image

from diseasemap_assets.declarations.figures import Figure, Member
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.declarations.text import unknown_name
from diseasemap_assets.plumbing.progress import Progress

from .catalogue import DISEASE_FIGURES, EXPOSURE_FIGURES, drawn
from .spreadsheets import write_csv

ALL = "all"
PIXELS_PER_INCH, POINTS_PER_INCH, MM_PER_INCH, DOTS_PER_INCH = 96, 72, 25.4, 300
Wanted = tuple[str, Figure, Member]


def wanted_figures(results: Results, diseases: Sequence[str], exposures: Sequence[str]) -> list[Wanted]:
    """Each figure with its files' name. Those by disease or by scanned exposure must be asked for."""
    members = {name: figure.members(results.is_simulated) for name, figure in drawn(results).items()}
    for kind, families, asked in (
        ("disease", DISEASE_FIGURES, diseases),
        ("scanned exposure", EXPOSURE_FIGURES, exposures),
    ):
        known = sorted({key for name in families for key in members.get(name, ())})
        keys = set(_matched(kind, asked, known))
        for name in set(families) & set(members):
            members[name] = {key: member for key, member in members[name].items() if key in keys}
    return [(name + each.suffix, drawn(results)[name], each) for name, own in members.items() for each in own.values()]


def _matched(kind: str, asked: Sequence[str], known: Collection[str]) -> Iterator[str]:
    for name in asked:
        alike = [name] if name in known else [each for each in known if name.lower() in (ALL, each.lower())]
        if not alike:
            raise unknown_name(f"{kind} with figures", name, list(known))
        yield from alike


def write_figures(folder: Path, wanted: Sequence[Wanted], is_simulated: bool) -> None:
    with Progress().bar("Drawing figures", len(wanted)) as advance:
        for stem, figure, member in wanted:
            svg = vl_convert.vegalite_to_svg(figure.specification(member))
            (folder / f"{stem}.svg").write_text(_sized(svg, figure, MM_PER_INCH, "mm"), encoding="utf-8")
            # Both converters take a unit of the drawing for a point.
            in_points = _sized(svg, figure, POINTS_PER_INCH)
            (folder / f"{stem}.pdf").write_bytes(vl_convert.svg_to_pdf(in_points))
            picture = Image.open(io.BytesIO(vl_convert.svg_to_png(in_points, ppi=DOTS_PER_INCH))).convert("RGB")
            picture.save(folder / f"{stem}.png", dpi=(DOTS_PER_INCH, DOTS_PER_INCH))  # a quarter of the size
            (folder / f"{stem}.txt").write_text(_caption(figure, member), encoding="utf-8")
            source = figure.source_data(member)
            write_csv(source.with_columns(is_simulated=True) if is_simulated else source, folder / f"{stem}.csv")
            advance()


def _caption(figure: Figure, member: Member) -> str:
    title = figure.title.replace("{}", member.name)
    stop = "" if title.endswith("?") else "."
    return " ".join([title + stop, figure.caption, *member.title.get("subtitle", ())]) + "\n"


def _sized(svg: str, figure: Figure, units_per_inch: float, unit: str = "") -> str:
    """A drawing that is wider than its columns shrinks to them, and a narrower one gets a margin."""
    size = re.search(r'width="([\d.]+)" height="([\d.]+)" viewBox="[^"]*"', svg)
    assert size is not None
    drawn_width, height = max(float(size[1]), figure.width), float(size[2])
    width = figure.width / PIXELS_PER_INCH * units_per_inch
    frame = f'width="{width:.2f}{unit}" height="{width * height / drawn_width:.2f}{unit}"'
    sized = svg.replace(size[0], f'{frame} viewBox="0 0 {drawn_width:g} {height:g}"', 1)
    return sized.replace(f'<rect width="{size[1]}"', f'<rect width="{drawn_width:g}"', 1)
