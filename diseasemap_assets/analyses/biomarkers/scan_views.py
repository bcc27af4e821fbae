"""The exposure-wide scan in the report."""

from collections.abc import Iterator
from typing import Any

import altair as alt
import polars as pl

from diseasemap_assets.declarations.blocks import (
    MOST_ROWS,
    Block,
    Heading,
    Page,
    Paragraph,
    Picture,
    gap_if_skipped,
    table_of,
)
from diseasemap_assets.declarations.figures import ROWS, Figure, ratio_axis, rule_at, tooltips
from diseasemap_assets.declarations.results import Results, once
from diseasemap_assets.declarations.text import counted, part_of
from diseasemap_assets.modelling.exposure_figures import (
    UNCLEAR,
    across_chapters,
    by_direction,
    direction,
    ratios,
    with_chapters,
)

from .profiles import scan_units
from .tables import SCAN_ALPHA

MOST_PAIRS, MOST_NAMED, VOLCANO_HEIGHT = 900_000, 12, 280
IS_FOUND = pl.col("q") < SCAN_ALPHA
COLUMNS = {"n_cases": "Cases", "hr": "Hazard ratio", "low": "95% from", "high": "95% to", "p": "p", "q": "q"}


@once
def _pairs(results: Results) -> pl.DataFrame:
    """Cut to a few digits, as the report holds every one."""
    scan = results["exposure_scan"].filter(pl.col("p").rank("ordinal") <= MOST_PAIRS).with_columns(**ratios())
    rows = scan.select(
        *("disease", "exposure", "n_cases"),
        direction(IS_FOUND),
        pl.col("hr").round(3).clip(0.001),
        pl.col("low", "high").round(2),
        pl.col("p", "q").clip(1e-300).round_sig_figs(2),
    )
    return with_chapters(results, results.titled(rows, "exposure"))


def _about_colours(results: Results) -> str:
    caption = f"Grey dots are not significant at a false discovery rate of {SCAN_ALPHA:.0%} over the whole scan."
    if len(_pairs(results)) < len(results.shown("exposure_scan")):
        caption += f" Only the {MOST_PAIRS:,} pairs of the scan with the smallest p-values are drawn."
    return caption


def volcano(results: Results) -> Figure:
    columns = {"term": "Exposure"} | COLUMNS
    height = alt.Y("height:Q", title="Evidence (\u2212log10 p)")
    x = ratio_axis("hr", "Hazard ratio per SD, or for 1 against 0, log scale", padding=70)
    base = alt.Chart().transform_calculate(height="-log(datum.p) / LN10").encode(x, height, tooltip=tooltips(columns))
    # On each side, only the strongest in each line's height is named, so that no two names overlap.
    strongest = (
        base.transform_joinaggregate(top="max(height)")
        .transform_calculate(line=f"round(datum.height / datum.top * {VOLCANO_HEIGHT // 14})")
        .transform_calculate(height=f"datum.line * datum.top / {VOLCANO_HEIGHT // 14}", strength="abs(log(datum.hr))")
        .transform_window(
            rank="row_number()", sort=[alt.SortField("strength", "descending")], groupby=["line", "direction"]
        )
        .transform_filter(alt.datum.rank == 1)
        .transform_window(rank="row_number()", sort=[alt.SortField("p")])
        .transform_filter(alt.datum.rank <= MOST_NAMED)
        .transform_calculate(name=f"datum.direction == '{UNCLEAR}' ? '' : datum.term")
    )
    outwards: dict[str, Any] = {
        "align": alt.expr("datum.hr > 1 ? 'left' : 'right'"),
        "dx": alt.expr("datum.hr > 1 ? 6 : -6"),
    }
    names = strongest.mark_text(fontSize=9, limit=64, **outwards).encode(text="name:N")
    points = base.mark_circle(size=18).encode(by_direction(has_tests=True))
    return Figure(
        "Exposure scan: {}",
        f"One dot for each exposure, adjusted for the confounders. {_about_colours(results)}",
        alt.layer(rule_at(x=1), points, names, data=ROWS, width=630, height=VOLCANO_HEIGHT),
        {"rows": _pairs(results).drop("label", "chapter", "place")},
        columns,
        by="disease",
        names=results.labels,
        sorted_by="p",
    )


def exposure_by_chapter(results: Results) -> Figure:
    columns = {"label": "Disease"} | COLUMNS
    return Figure(
        "{} across diseases, in the scan",
        f"One dot for each disease, adjusted for the confounders. {_about_colours(results)}",
        across_chapters(columns, has_tests=True),
        {"rows": _pairs(results).drop("term")},
        columns,
        by="exposure",
        names={name: results.naming.title(name) for name in scan_units(results)},
        details={name: f"Hazard ratios are {unit}." for name, unit in scan_units(results).items()},
        sorted_by="p",
    )


def findings(results: Results) -> Iterator[str]:
    if len(scan := results["exposure_scan"]):
        yield (
            f"The scan of {counted(scan['exposure'].n_unique(), 'exposure')} against "
            f"{counted(scan['disease'].n_unique(), 'disease')} found "
            f"{counted(len(scan.filter(IS_FOUND)), 'association')} in {counted(len(scan), 'test')}, at a false "
            f"discovery rate of {SCAN_ALPHA:.0%}."
        )


def _counts(results: Results, by: str) -> pl.DataFrame:
    counts = results["exposure_scan"].group_by(by).agg(n_tested=pl.len(), n_found=IS_FOUND.sum())
    return counts.sort("n_found", by, descending=[True, False])


def blocks(results: Results) -> Iterator[Block]:
    if not results.settings["scan"]["exposures"]:
        return
    yield from gap_if_skipped(results, "scan", "The scan")
    yield Picture("volcano", first_choice=next(iter(_counts(results, "disease")["disease"]), None))
    for by, noun, other in (("exposure", "Exposure", "Diseases"), ("disease", "Disease", "Exposures")):
        most = _counts(results, by).filter(pl.col("n_found") > 0).head(10)
        headings = {by: noun, "n_found": "Associations", "n_tested": f"{other} tested"}
        yield table_of(results, f"{noun}s with the most associations", most, "", MOST_ROWS, **headings)
    strongest = results.shown("exposure_scan").sort("p", maintain_order=True)
    yield table_of(
        results,
        "The strongest associations",
        strongest.with_columns(**ratios(), per=pl.col("exposure").replace(scan_units(results))),
        limit=MOST_ROWS,
        disease="Disease",
        exposure="Exposure",
        n_cases="Cases",
        hr="Hazard ratio",
        low="95% from",
        high="95% to",
        per="Measured",
        q="q",
    )


def pages(results: Results) -> Iterator[Page]:
    for name, n_tested, n_found in _counts(results, "exposure").sort("exposure").iter_rows():
        sentence = f"It is associated with {part_of(n_found, n_tested, 'disease')}."
        picture = Picture("exposure_scan", member=name, shows_numbers=True)
        shown: list[Block] = [Heading("In the scan"), Paragraph(sentence), picture]
        yield Page("exposure", name, results.naming.title(name), "Scanned exposure", shown, [name])
