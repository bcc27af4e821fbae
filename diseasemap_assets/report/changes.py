"""What changed between two releases, for the report and for `diseasemap diff`."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from diseasemap_assets.atlas.diff import compare_releases
from diseasemap_assets.atlas.disclosure import results_of
from diseasemap_assets.atlas.file import AtlasFile
from diseasemap_assets.declarations.blocks import (
    MOST_ROWS,
    Block,
    Link,
    Paragraph,
    TextTable,
    Words,
    address_of,
    disease_link,
    gap_if_skipped,
    joined,
    plain,
    table_of,
)
from diseasemap_assets.declarations.naming import in_words
from diseasemap_assets.declarations.results import SEX_WORDS, Results
from diseasemap_assets.declarations.text import counted, listed

MOST_PRINTED, MOST_TITLED = 100, 3
CLUSTER_CHANGES = {"dissolved": "dissolved", "formed": "formed", "split": "split", "merged": "came of a merger"}
WAS_IN_ONE, IS_IN_ONE = pl.col("old_clusters") != "none", pl.col("new_clusters") != "none"
MOVES = {
    "moved to another cluster": WAS_IN_ONE & IS_IN_ONE,
    "joined a cluster": ~WAS_IN_ONE,
    "left a cluster": ~IS_IN_ONE,
}


def _with_gain(results: Results) -> pl.DataFrame:
    """By rounded counts, so that the change reveals no more than they do."""
    gained = results["diff_diseases"].select(gained=pl.col("new_n_cases") - pl.col("old_n_cases"))
    return results.shown("diff_diseases").hstack(gained)


def _new_statuses(results: Results) -> pl.DataFrame:
    return results.shown("diff_diseases").filter(pl.col("old_status").ne_missing(pl.col("new_status")))


def _cohort_change(results: Results) -> str:
    summary = results.row("diff_summary")
    size = f"went from {summary['n_old']} to" if summary["n_old"] != summary["n_new"] else "stayed at about"
    releases = f"From release {summary['old_release']} to {summary['new_release']}"
    return f"{releases}, the cohort {size} {summary['n_new']} people."


def _cluster_change(results: Results) -> str:
    changes = results["diff_clusters"]
    told = [
        f"{counted(n, 'cluster')} {words}"
        for change, words in CLUSTER_CHANGES.items()
        if (n := len(changes.filter(change=change)))
    ]
    for words, is_such in MOVES.items():
        parts = changes.filter(is_such, change="moved")["diseases"]
        if diseases := {name for part in parts for name, _ in _diseases_in(results, part)}:
            told.append(f"{counted(len(diseases), 'disease')} {words}")
    has_clusters = results.has("risk_factor_clusters") or results.has("biomarker_clusters")
    return f"{listed(told)}." if told else "No cluster changed." * has_clusters


def _scan_change(results: Results) -> str:
    if not results.row("diff_summary")["are_scans_compared"]:
        return "The earlier release has no scan to compare with." * results.has("exposure_scan")
    counts = Counter(results["diff_scan"]["change"])
    sentence = f"The scan gained {counted(counts['gained'], 'association')} and lost {counts['lost']:,}"
    for change in ("newly tested", "no longer tested"):
        sentence += f"; {counts[change]:,} more are in pairs that are {change}" if counts[change] else ""
    return f"{sentence}."


def _fit_change(results: Results) -> str:
    gained = _with_gain(results)["gained"]
    sentence = (
        f"{counted(int((gained > 0).sum()), 'fit')} gained cases and {(gained < 0).sum()} lost some (by rounded "
        f"counts), {len(_new_statuses(results))} changed status, and "
        f"{counted(len(results['diff_estimates']), 'estimate')} left the earlier 95% interval."
    )
    if settings := results.row("diff_summary")["changed_settings"]:
        sentence += f" These settings also changed: {settings}."
    return sentence


def change_headline(results: Results) -> Iterator[str]:
    if results.has("diff_summary"):
        yield from filter(None, [_cohort_change(results), _cluster_change(results)])


def change_summary(results: Results) -> str:
    if not results.has("diff_summary"):
        return results.skip_reason("diff_releases") or ""
    return " ".join(filter(None, [*change_headline(results), _fit_change(results), _scan_change(results)]))


def _diseases_in(results: Results, names: str) -> list[tuple[str, str | None]]:
    """Each disease of a cell of `diff_clusters`, with its sex if that is given. A name can itself hold a comma."""
    known = "|".join(map(re.escape, sorted((name for name in results.labels if name in names), key=len, reverse=True)))
    found = re.finditer(rf"({known or '(?!)'}|.+?)(?: \((female|male)\))?(?:, |$)", names)
    return [(each[1], each[2]) for each in found]


def _fit_link(results: Results, name: str, sex: str | None, has_title: bool) -> Link:
    link = disease_link(results, name)
    return replace(link, text=(link.text if has_title else name) + (f" ({SEX_WORDS[sex]})" if sex else ""))


def _cluster_table(results: Results, limit: int) -> TextTable:
    rows: list[list[Words]] = []
    for atlas, change, old, new, names in results["diff_clusters"].head(limit).iter_rows():
        parts: list[str | Link] = []
        for part in names.split(" | "):
            diseases = _diseases_in(results, part)
            links = [_fit_link(results, name, sex, has_title=len(diseases) <= MOST_TITLED) for name, sex in diseases]
            parts += [" | ", *joined(links)]
        now = joined([Link(address_of("cluster", f"{atlas}:{number}"), number) for number in new.split(", ")])
        if change == "moved" and "none" in (old, new):
            change = "joined" if old == "none" else "left"
        rows.append([in_words(atlas), change, old, now, parts[1:]])
    note = "Each release numbers its clusters afresh: Before has the earlier numbers, and Now the later ones. "
    note += "A bar separates the parts that went, or came, different ways."
    if (n_rows := len(results["diff_clusters"])) > limit:
        note += f" The first {limit} of {n_rows:,} rows; the export has them all."
    return TextTable("Changes of cluster", ["Atlas", "Change", "Before", "Now", "Diseases"], rows, note)


def _tables(results: Results, limit: int) -> Iterator[TextTable]:
    def of_fits(title: str, frame: pl.DataFrame, **headings: str) -> TextTable:
        return table_of(results, title, frame, "", limit, atlas="Atlas", disease="Disease", sex="Sex", **headings)

    def largest_first(frame: pl.DataFrame, column: str) -> pl.DataFrame:
        return frame.filter(pl.col(column) != 0).sort(pl.col(column).abs(), descending=True, maintain_order=True)

    yield _cluster_table(results, max(limit, MOST_PRINTED))
    yield table_of(
        results,
        "Changes in the scan",
        results["diff_scan"].sort(pl.min_horizontal("old_q", "new_q"), maintain_order=True),
        limit=limit,
        disease="Disease",
        exposure="Exposure",
        change="Change",
        old_log_hr="Log HR before",
        new_log_hr="Log HR now",
        old_q="q before",
        new_q="q now",
    )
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


def changes_blocks(results: Results) -> Iterator[Block]:
    yield from gap_if_skipped(results, "diff_releases", "The comparison")
    if results.has("diff_summary"):
        yield Paragraph(f"{_fit_change(results)} {_scan_change(results)}")
        clusters, *others = _tables(results, MOST_ROWS)
        yield from [clusters, *(table.folded() for table in others)]


def changes_text(old: Path, new: Path) -> str:
    with AtlasFile(old) as before, AtlasFile(new) as after:
        fresh = {
            schema.name: schema.typed(rows) for schema, rows in compare_releases(before.table, after.table).items()
        }
        results = results_of(lambda name: fresh[name] if name in fresh else after.table(name))
        tables = [_as_columns(table) for table in _tables(results, MOST_PRINTED) if table.rows]
        return "\n\n".join([change_summary(results), *tables])


def _in_a_terminal(cell: Words) -> str:
    """A disease goes by its name alone, to keep the lines short."""
    if isinstance(cell, Link) and cell.address.startswith(start := address_of("disease", "")):
        return unquote(cell.address.removeprefix(start))
    return plain(cell)


def _as_columns(table: TextTable) -> str:
    rows = [table.header, *(list(map(_in_a_terminal, row)) for row in table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n".join([f"{table.title}. {table.note.strip()}" if table.note else table.title, *lines])
