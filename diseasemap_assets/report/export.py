"""`diseasemap export`: tables, figures, methods and the report, all through the disclosure control."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from diseasemap_assets.atlas.disclosure import opened
from diseasemap_assets.atlas.tables import PUBLISHED
from diseasemap_assets.declarations.blocks import plain
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.plumbing.files import filling

from .catalogue import PAPER_TABLES
from .figure_files import wanted_figures, write_figures
from .methods_text import methods_markdown
from .page import report_page
from .spreadsheets import write_csv, write_workbook


def export_atlas(
    atlas: Path, destination: Path, threshold: int | None, diseases: Sequence[str], exposures: Sequence[str]
) -> str:
    with opened(atlas, threshold) as results, filling(destination) as folder:
        figures = wanted_figures(results, diseases, exposures)
        names = dict.fromkeys(["data_dictionary", *PUBLISHED])  # the workbook's first sheet explains the others
        tables = {name: _plain_counts(results, name) for name in names if results.has(name)}
        for name in ("tables", "paper_tables", "figures"):
            (folder / name).mkdir()
        for name, table in tables.items():
            write_csv(table, folder / "tables" / f"{name}.csv")
        write_workbook(folder / "supplementary_tables.xlsx", tables)
        _write_paper_tables(folder / "paper_tables", results)
        write_figures(folder / "figures", figures, results.is_simulated)
        (folder / "methods.md").write_text(methods_markdown(results), encoding="utf-8")
        (folder / "report.html").write_text(report_page(results), encoding="utf-8")
    return (
        f"Wrote {len(tables)} tables, {len(figures)} figures, the methods and the report of release "
        f"{results.facts['release']} to {destination}.\n{results.disclosure.in_words}"
    )


def _plain_counts(results: Results, name: str) -> pl.DataFrame:
    table = results.shown(name).with_columns(pl.col(PUBLISHED[name].count_columns).str.replace_all(",", ""))
    return table.with_columns(is_simulated=True) if results.is_simulated and len(table) else table


def _write_paper_tables(folder: Path, results: Results) -> None:
    for name, make in PAPER_TABLES.items():
        if (table := make(results)).rows:
            cells = pl.DataFrame([list(map(plain, row)) for row in table.rows], table.header, orient="row")
            write_csv(cells.with_columns(is_simulated=True) if results.is_simulated else cells, folder / f"{name}.csv")
            caption = f"{table.title}. {table.note}{' Simulated data.' * results.is_simulated}\n"
            (folder / f"{name}.txt").write_text(caption, encoding="utf-8")
