"""What changed between two releases, for the report and for `diseasemap diff`."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from diseasemap_assets.atlas.diff import compare_releases
from diseasemap_assets.atlas.disclosure import results_of
from diseasemap_assets.atlas.file import AtlasFile
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.declarations.text import (
    MOST_ROWS,
    Block,
    Link,
    Paragraph,
    TextTable,
    counted,
    gap_if_skipped,
    table_of,
)

MOST_PRINTED = 100


def _with_gain(results: Results) -> pl.DataFrame:
    """By rounded counts, so that the change reveals no more than they do."""
    gained = results["diff_diseases"].select(gained=pl.col("new_n_cases") - pl.col("old_n_cases"))
    return results.shown("diff_diseases").hstack(gained)


def _new_statuses(results: Results) -> pl.DataFrame:
    return results.shown("diff_diseases").filter(pl.col("old_status").ne_missing(pl.col("new_status")))


def change_summary(results: Results) -> str:
    if not (summary := results.row("diff_summary")):
        return results.skip_reason("diff_releases") or ""
    gained = _with_gain(results)["gained"]
    sentence = (
        f"From release {summary['old_release']} to {summary['new_release']}, the cohort went from "
        f"{summary['n_old']} to {summary['n_new']} people. "
        f"{counted(int((gained > 0).sum()), 'fit')} gained cases and {(gained < 0).sum()} lost some (by rounded "
        f"counts), {len(_new_statuses(results))} changed status, "
        f"{counted(len(results['diff_estimates']), 'estimate')} moved beyond their uncertainty, and "
        f"{counted(len(results['diff_clusters']), 'cluster')} split or merged."
    )
    if summary["changed_settings"]:
        sentence += f" These settings also changed: {summary['changed_settings']}."
    return sentence


def _tables(results: Results, limit: int) -> Iterator[TextTable]:
    def of_fits(title: str, frame: pl.DataFrame, **headings: str) -> TextTable:
        return table_of(results, title, frame, "", limit, atlas="Atlas", disease="Disease", sex="Sex", **headings)

    def largest_first(frame: pl.DataFrame, column: str) -> pl.DataFrame:
        return frame.filter(pl.col(column) != 0).sort(pl.col(column).abs(), descending=True, maintain_order=True)

    yield of_fits("Changes of status", _new_statuses(results), old_status="Before", new_status="Now", reason="Why")
    cases = largest_first(_with_gain(results), "gained")
    yield of_fits("Cases gained and lost", cases, old_n_cases="Before", new_n_cases="Now", gained="Change")
    yield of_fits(
        "Estimates that moved",
        largest_first(results["diff_estimates"], "shift"),
        term="Term",
        old_log_hr="Log HR before",
        new_log_hr="Log HR now",
        shift="Shift in SEs",
    )
    yield table_of(
        results,
        "Clusters that split or merged",
        results["diff_clusters"],
        limit=limit,
        atlas="Atlas",
        change="Change",
        old_clusters="Before",
        new_clusters="Now",
        diseases="Diseases of each part",
    )


def changes_blocks(results: Results) -> Iterator[Block]:
    yield from gap_if_skipped(results, "diff_releases", "The comparison")
    if results.has("diff_summary"):
        yield Paragraph(change_summary(results))
        yield from _tables(results, MOST_ROWS)


def changes_text(old: Path, new: Path) -> str:
    with AtlasFile(old) as before, AtlasFile(new) as after:
        fresh = {
            schema.name: schema.typed(rows) for schema, rows in compare_releases(before.table, after.table).items()
        }
        results = results_of(lambda name: fresh[name] if name in fresh else after.table(name))
        tables = [_as_columns(table) for table in _tables(results, MOST_PRINTED) if table.rows]
        return "\n\n".join([change_summary(results), *tables])


def _as_columns(table: TextTable) -> str:
    rows = [table.header, *([cell.disease if isinstance(cell, Link) else cell for cell in row] for row in table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join([f"{table.title}.{table.note}" if table.note else table.title, *lines])
