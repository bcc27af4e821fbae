"""Writes tables that a spreadsheet will open, so that their text stays text."""

from pathlib import Path

import polars as pl
import xlsxwriter

from diseasemap_assets.atlas.tables import PUBLISHED

MOST_SHEET_ROWS = 100_000  # a larger sheet is slow to write and to open, and its CSV serves better


def write_csv(table: pl.DataFrame, path: Path) -> None:
    # A spreadsheet that opens a CSV runs a cell that starts like a formula, unless a quote comes first.
    as_text = table.with_columns(pl.col(pl.String).str.replace(r"^([=+\-@\t\r])", "'${1}"))
    as_text.write_csv(path)


def write_workbook(path: Path, tables: dict[str, pl.DataFrame]) -> None:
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
