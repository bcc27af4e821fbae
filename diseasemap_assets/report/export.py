"""`diseasemap export`: tables, figures, methods and the report, all through the disclosure control."""

import re
from pathlib import Path

import polars as pl
import vl_convert
import xlsxwriter

from diseasemap_assets.atlas.disclosure import opened
from diseasemap_assets.atlas.tables import PUBLISHED
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.plumbing.files import filling
from diseasemap_assets.plumbing.progress import Progress

from .catalogue import FIGURES, drawn
from .methods_text import methods_markdown
from .page import report_page

MOST_SHEET_ROWS = 100_000  # a larger sheet is slow to write and to open, and its CSV serves better


def export_atlas(atlas: Path, destination: Path, threshold: int | None) -> str:
    with opened(atlas, threshold) as results, filling(destination) as folder:
        names = dict.fromkeys(["data_dictionary", *PUBLISHED])  # the workbook's first sheet explains the others
        tables = {name: _plain_counts(results, name) for name in names if results.has(name)}
        for name in ("tables", "figures"):
            (folder / name).mkdir()
        for name, table in tables.items():
            # A spreadsheet that opens a CSV runs a cell that starts like a formula, unless a quote comes first.
            as_text = table.with_columns(pl.col(pl.String).str.replace(r"^([=+\-@\t\r])", "'${1}"))
            as_text.write_csv(folder / "tables" / f"{name}.csv")
        _write_workbook(folder / "supplementary_tables.xlsx", tables)
        n_figures = _write_figures(folder / "figures", results)
        (folder / "methods.md").write_text(methods_markdown(results), encoding="utf-8")
        (folder / "report.html").write_text(report_page(results), encoding="utf-8")
    return (
        f"Wrote {len(tables)} tables, {n_figures} figures, the methods and the report of release "
        f"{results.facts['release']} to {destination}.\n{results.disclosure.in_words}"
    )


def _plain_counts(results: Results, name: str) -> pl.DataFrame:
    table = results.shown(name).with_columns(pl.col(PUBLISHED[name].count_columns).str.replace_all(",", ""))
    return table.with_columns(is_simulated=True) if results.is_simulated and len(table) else table


def _write_workbook(path: Path, tables: dict[str, pl.DataFrame]) -> None:
    with xlsxwriter.Workbook(
        path, {"strings_to_formulas": False, "strings_to_urls": False, "constant_memory": True}
    ) as workbook:
        bold = workbook.add_format({"bold": True})
        for name, table in tables.items():
            sheet = workbook.add_worksheet(name[:31])
            # XlsxWriter takes text of the form {=...} for an array formula, whatever its options say.
            sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
            sheet.set_column(0, table.width - 1, 20)
            sheet.freeze_panes(1, 0)
            if len(table) > MOST_SHEET_ROWS:
                sheet.write(0, 0, f"This table has {len(table):,} rows, so it is only in tables/{name}.csv.")
                continue
            sheet.write_row(0, 0, table.columns, bold)
            is_count = [column in PUBLISHED[name].count_columns for column in table.columns]
            for number, row in enumerate(table.iter_rows(), 1):
                sheet.write_row(
                    number,
                    0,
                    [
                        int(cell) if counts and cell and cell.isdigit() else cell
                        for cell, counts in zip(row, is_count, strict=True)
                    ],
                )


def _write_figures(folder: Path, results: Results) -> int:
    specifications: dict[str, dict] = {}
    for name, figure in drawn(FIGURES, results).items():
        for key, specification in figure.specifications(results.is_simulated):
            safe_key = re.sub(r"[^a-z0-9]+", "_", key.lower()).strip("_")[:60]
            stem = f"{name}_{safe_key}" if safe_key else name
            specifications[stem if stem not in specifications else f"{stem}_{len(specifications)}"] = specification
    with Progress().bar("Drawing figures", len(specifications)) as advance:
        for stem, specification in specifications.items():
            svg = vl_convert.vegalite_to_svg(specification)
            (folder / f"{stem}.svg").write_text(svg, encoding="utf-8")
            (folder / f"{stem}.pdf").write_bytes(vl_convert.svg_to_pdf(svg))
            (folder / f"{stem}.png").write_bytes(vl_convert.svg_to_png(svg, scale=2))
            advance()
    return len(specifications)
