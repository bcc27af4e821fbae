"""What changed between two releases, for the report and for `diseasemap diff`."""

from pathlib import Path

import polars as pl

from ..atlas.file import AtlasFile
from ..release_diff import diff
from ..schemas.publication import DIFF
from .findings import counted
from .results import Results
from .tables import MOST_ROWS, Link, Table, table_of


def changes(results: Results, limit: int = MOST_ROWS) -> tuple[str, list[Table]]:
    """A summary, and the tables behind it."""
    if not (summary := results.row("diff_summary")):
        return "", []
    gained = results["diff_diseases"].select(gained=pl.col("new_n_cases") - pl.col("old_n_cases"))
    diseases = results.shown("diff_diseases").hstack(gained)
    statuses = diseases.filter(pl.col("old_status").ne_missing(pl.col("new_status")))
    cases = diseases.filter(pl.col("gained") != 0).sort(pl.col("gained").abs(), descending=True, maintain_order=True)
    estimates, clusters = (
        results["diff_estimates"].sort(pl.col("shift").abs(), descending=True, maintain_order=True),
        results["diff_clusters"],
    )
    sentence = (
        f"From release {summary['old_release']} to {summary['new_release']}, the cohort went from "
        f"{summary['n_old']} to {summary['n_new']} people. "
        f"{counted(int((cases['gained'] > 0).sum()), 'fit')} gained cases and {(cases['gained'] < 0).sum()} lost "
        "some (by rounded counts), "
        f"{len(statuses)} changed status, {counted(len(estimates), 'estimate')} moved beyond their uncertainty, and "
        f"{counted(len(clusters), 'cluster')} split or merged."
    )
    sentence += f" These settings also changed: {summary['changed_settings']}." if summary["changed_settings"] else ""
    fit = {"atlas": "Atlas", "disease": "Disease", "sex": "Sex"}
    moves = {"term": "Term", "old_log_hr": "Log HR before", "new_log_hr": "Log HR now", "shift": "Shift in SEs"}
    parts = {
        "atlas": "Atlas",
        "change": "Change",
        "old_clusters": "Before",
        "new_clusters": "Now",
        "diseases": "Diseases of each part",
    }
    return sentence, [
        table_of(
            results,
            "Changes of status",
            statuses,
            fit | {"old_status": "Before", "new_status": "Now", "reason": "Why"},
            limit=limit,
        ),
        table_of(
            results,
            "Cases gained and lost",
            cases,
            fit | {"old_n_cases": "Before", "new_n_cases": "Now", "gained": "Change"},
            limit=limit,
        ),
        table_of(results, "Estimates that moved", estimates, fit | moves, limit=limit),
        table_of(results, "Clusters that split or merged", clusters, parts, limit=limit),
    ]


def changes_text(old: Path, new: Path) -> str:
    with AtlasFile(old) as before, AtlasFile(new) as after:
        fresh = {schema.name: frame for schema, frame in zip(DIFF, diff(before.table, after.table), strict=True)}
        sentence, tables = changes(Results(lambda name: fresh[name] if name in fresh else after.table(name)), limit=100)
    lines = [sentence]
    for table in (table for table in tables if table.rows):
        rows = [
            table.header,
            *([cell.disease if isinstance(cell, Link) else cell for cell in row] for row in table.rows),
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += [
            "",
            table.title + ("." + table.note if table.note else ""),
            *("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows),
        ]
    return "\n".join(lines)
