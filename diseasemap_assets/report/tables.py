"""The report's tables, as rows of text."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from ..schemas.risk_factors import STATUSES
from .findings import null_range, p_value
from .methods_text import NUMBERED_FILES
from .results import SEX_WORDS, Results
from .sensitivity_figures import analysis_name

MOST_ROWS, ALL_ROWS = 40, 10_000
FLOWS = {
    "cohort": "Cohort",
    "risk_factors": "Risk-factor atlas",
    "biomarkers": "Biomarker atlas",
    "comorbidity": "Comorbidity",
}
SCAN_UNIT = pl.coalesce(
    pl.format("an SD of {}", pl.col("sd").round_sig_figs(3)), pl.col("per").replace("sd", None), pl.lit("an SD")
)
CRITERIA = (
    "Listed",
    "Enough cases",
    "Successful fit",
    "Stable covariance",
    "Significant",
    "Proportional hazards",
    "In both sexes",
    "No sex difference",
)


@dataclass(frozen=True)
class Link:
    """A cell, or part of one, that opens a disease's view."""

    disease: str
    text: str


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Any]]
    note: str = ""


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:z.2f}"
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else value


def table_of(
    results: Results, title: str, frame: pl.DataFrame, columns: Mapping[str, str], note: str = "", limit: int = ALL_ROWS
) -> Table:
    def cell(name: str, value: Any) -> Any:
        if name in ("disease", "disease_a", "disease_b") and value in results.labels:
            return Link(value, results.labels[value])
        if value is not None and name in ("p", "q"):
            return p_value(value).removeprefix("p ").removeprefix("= ")
        if value is not None and name.startswith("share_"):
            return f"{value:.0%}"
        return _cell(
            value.replace("_", " ")
            if name in ("baseline", "status", "old_status", "new_status", "atlas") and value
            else value
        )

    rows = [[cell(name, row[name]) for name in columns] for row in frame.head(limit).iter_rows(named=True)]
    more = f" The first {limit} of {len(frame):,} rows; the export has them all." * (len(frame) > limit)
    return Table(title, list(columns.values()), rows, note + more)


def flows(results: Results) -> list[Table]:
    steps = results.shown("participant_flow").filter(~pl.col("is_exclusion") | (pl.col("n") != "0"))
    return [
        Table(
            title,
            ["", "People"],
            [["\u2212 " * is_exclusion + step, n] for _, _, step, n, is_exclusion in own.iter_rows()],
        )
        for atlas, title in FLOWS.items()
        if len(own := steps.filter(atlas=atlas))
    ]


def baseline(results: Results) -> Table:
    rows: dict[int, list[Any]] = {}
    totals = dict(results["baseline_characteristics"].filter(position=1).select("sex", "n").iter_rows())
    for row, shown in zip(
        *(
            table.iter_rows(named=True)
            for table in (results["baseline_characteristics"], results.shown("baseline_characteristics"))
        ),
        strict=True,
    ):
        total = (totals[row["sex"]] or 0) - (row["n_missing"] or 0)
        if row["level"] is None:
            text = "" if row["sd"] is None else f"{row['mean']:g} ({row['sd']:g})"
        else:
            text = "" if total <= 0 else shown["n"] + (f" ({row['n'] / total:.1%})" if row["n"] else "")
        name = row["variable"] if row["level"] in (None, "yes") else f"{row['variable']}: {row['level']}"
        rows.setdefault(row["position"], [name]).extend([text, shown["n_missing"] if text else ""])
    sizes = [
        f"{SEX_WORDS[sex].title()} ({n})"
        for sex, n in results.shown("baseline_characteristics").filter(position=1).select("sex", "n").iter_rows()
    ]
    return Table(
        "Baseline characteristics",
        ["", sizes[0], "Missing", sizes[1], "Missing"],
        list(rows.values()),
        "Mean (SD), or people (% of those with a value).",
    )


def selection(results: Results) -> Table:
    fits = results["disease_selection"].join(results["diseases"].select("disease", "chapter"), on="disease")
    groups = [fits.filter(sex=sex) for sex in SEX_WORDS] + [fits.filter(chapter="R00-R99")]
    rows = [
        [
            name,
            *(
                f"{group['status'].is_in(STATUSES[position + 1 :] if position else STATUSES).sum():,}"
                for group in groups
            ),
        ]
        for position, name in enumerate(CRITERIA)
    ]
    header = ["Fits that meet this and every rule above", "Women", "Men", "Of both, R-coded symptoms"]
    note = (
        "As Table 1 of Webster et al. R codes are symptoms and signs of unknown cause; those that pass have risk "
        "factors like a disease's."
    )
    width = 4 if len(groups[2]) else 3
    return Table(
        "Selection of diseases",
        header[:width],
        [row[:width] for row in rows] if len(fits) else [],
        note if width == 4 else "",
    )


def cluster_members(results: Results, atlas: str) -> Table:
    members = results["risk_factor_clusters" if atlas == "risk_factors" else "biomarker_clusters"]
    stability = dict(results["cluster_stability"].filter(atlas=atlas).select("cluster", "stability").iter_rows())
    groups = members.group_by("cluster").agg(pl.col("disease").unique().sort()).sort("cluster", nulls_last=True)
    rows = [
        [_cell(cluster) or "none", _cell(stability.get(cluster)), [Link(name, name) for name in names]]
        for cluster, names in groups.iter_rows()
    ]
    notes: Iterable[str] = (
        f"Clusters explain {row['r2']:.0%} of the variance in log case count, against {row['chance_r2']:.0%} by "
        f"chance ({p_value(row['p'])})."
        for row in results["case_count_effect"].filter(atlas=atlas).iter_rows(named=True)
    )
    group = "cluster" if atlas == "risk_factors" else results.map_group
    return Table(f"The {group}s", [group.title(), "Stability", "Diseases"], rows, " ".join(notes))


def sensitivity(results: Results, atlas: str) -> Table:
    columns = {
        "analysis": "Analysis",
        "n_fits": "Fits",
        "p_ab": "Pairs kept (p_AB)",
        "ari": "Adjusted Rand index",
        "n_without_mate": "Fits that keep no mate",
    }
    columns |= {"estimate_r": "Correlation of estimates", "mean_shift": "Mean change in log HR"}
    return table_of(
        results,
        "Sensitivity analyses",
        results["sensitivity"].filter(atlas=atlas).with_columns(analysis_name()),
        columns,
    )


def report_tables(results: Results) -> dict[str, Table]:
    def simple(title: str, frame: pl.DataFrame, note: str = "", limit: int = ALL_ROWS, **columns: str) -> Table:
        return table_of(results, title, frame, columns, note, limit)

    scores = results["validation_scores"].join(
        results["chapter_scores"].select("source", chapters="score"), on="source", maintain_order="left"
    )
    scores = scores.with_columns(chapters=pl.when(baseline="label_permutation").then("chapters"))
    scores = scores.with_columns(null_range=pl.Series(map(null_range, scores.iter_rows(named=True)), dtype=pl.String))
    discordant = (
        results["comorbidity_pairs"]
        .filter("is_discordant")
        .group_by("disease_a", "disease_b", "r", maintain_order=True)
        .agg(pl.max("association"))
        .sort("r", descending=True, maintain_order=True)
    )
    return {
        "baseline": baseline(results),
        "selection": selection(results),
        "risk_clusters": cluster_members(results, "risk_factors"),
        "map_clusters": cluster_members(results, "biomarkers"),
        "risk_sensitivity": sensitivity(results, "risk_factors"),
        "map_sensitivity": sensitivity(results, "biomarkers"),
        "dropped": simple(
            "Dropped biomarkers",
            results["biomarker_panel"].filter(~pl.col("is_kept")),
            biomarker="Biomarker",
            reason="Reason",
        ),
        "inputs": simple("What was found in the files", results.shown("input_findings"), finding="Finding", n="Count"),
        "unlisted": simple(
            "Codes with enough cases that a list leaves out",
            results.shown("selected_codes").filter(pl.col("disease").is_null()),
            limit=MOST_ROWS,
            atlas="Atlas",
            code="Code",
            n_people="People",
        ),
        "tertile_sex_tests": simple(
            "Sex differences in the tertile models",
            results["sex_differences_by_tertiles"]
            .filter(pl.col("q") < results.settings["risk_factors"]["alpha"])
            .sort("p"),
            limit=MOST_ROWS,
            disease="Disease",
            chisq="Chi-square",
            q="q",
        ),
        "map_summary": simple(
            "The chosen map",
            results.shown("map_summary"),
            method="Method",
            n_neighbors="Neighbours",
            share_noise="In no cluster",
            silhouette="Silhouette",
            null_silhouette="With no clusters",
            p="p",
            profile_silhouette="Among the profiles",
            seed_ari="Agreement over seeds",
        ),
        "similarity": simple(
            "Are similar diseases comorbid?",
            results.shown("similarity_and_comorbidity"),
            source="Source",
            is_independent="Independent",
            n_pairs="Pairs",
            share_comorbid="Comorbid",
            n_similar="Similar pairs",
            share_comorbid_if_similar="Comorbid if similar",
            n_discordant="Discordant",
        ),
        "validation": simple(
            "Validation scores",
            scores,
            "A score of 1 is chance, and 95% of the baseline's own draws lie in the range. A source that holds the "
            "cases that made the profiles is not independent.",
            source="Source",
            is_independent="Independent",
            baseline="Baseline",
            auc="Area",
            baseline_auc="Baseline area",
            score="Score",
            null_range="Range by chance",
            p="p",
            chapters="Score of ICD chapters",
        ),
        "sources": simple(
            "Agreement between sources",
            results.shown("source_agreement"),
            source_a="Source",
            source_b="Other source",
            association_r="Correlation of associations",
            prevalence_r="Correlation of log prevalence",
        ),
        "not_comparable": simple(
            "Diseases that a source's coding lacks",
            results["comorbidity_models"].filter(status="not_comparable"),
            source="Source",
            disease="Disease",
        ),
        "discordant": simple(
            "Similar but not comorbid",
            discordant,
            "These pairs are comorbid in no source, which may point to under-diagnosis.",
            15,
            disease_a="Disease",
            disease_b="Other disease",
            r="Correlation",
            association="Largest log odds ratio",
        ),
        "agreement": simple(
            "Do the two atlases agree?",
            results.shown("atlas_agreement"),
            note="The correlation of ranked distances, and the adjusted Rand index of clusters.",
            measure="Measure",
            n_diseases="Diseases",
            value="Value",
            chance="By chance",
            p="p",
        ),
        "scan": simple(
            "The strongest associations",
            results.shown("exposure_scan").sort("p", maintain_order=True).with_columns(per=SCAN_UNIT),
            limit=MOST_ROWS,
            disease="Disease",
            exposure="Exposure",
            n_cases="Cases",
            log_hr="Log HR",
            per="For",
            q="q",
        ),
        "checksums": simple(
            "Input checksums",
            results.shown("input_files"),
            note=f"A checksum is withheld where a file is short enough to be guessed from it. {NUMBERED_FILES}",
            file="File",
            sha256="SHA-256",
        ),
    }
