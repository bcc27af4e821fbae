"""What the page's script needs to show any one disease."""

from typing import Any

import polars as pl

from ..outcomes.vocabularies.icd10 import CHAPTER_TITLES
from ..rows import Row, Rows
from .results import SEX_WORDS, Results

N_NEIGHBOURS = 8


def disease_views(results: Results) -> Rows:
    views: dict[str, dict[str, Any]] = {}
    for row in results.shown("diseases").iter_rows(named=True):
        facts = [
            CHAPTER_TITLES.get(row["chapter"]),
            row["category"] if row["category"] != "unknown" else None,
            f"codes {row['codes']}",
        ]
        facts += [
            f"{SEX_WORDS[row['sex']]} only" if row["sex"] != "both" else None,
            f"{row['n_people']} people with a record",
        ]
        views[row["disease"]] = {
            "name": row["disease"],
            "label": results.labels[row["disease"]],
            "facts": " · ".join(filter(None, facts)),
            "statuses": [],
            "lists": {},
        }
    for name, codes, reason in (
        results["selected_codes"]
        .filter(~pl.col("is_selected"))
        .drop_nulls("disease")
        .group_by("disease", maintain_order=True)
        .agg("code", pl.first("reason"))
        .iter_rows()
    ):
        view = views.setdefault(
            name, {"name": name, "label": name, "facts": f"codes {' '.join(codes)}", "statuses": [], "lists": {}}
        )
        view["statuses"].append(["Disease list", "excluded", "", f"Reason: {reason}."])

    stability = {row[1:3]: row[3] for row in results["disease_stability"].iter_rows()}

    def in_cluster(cluster: int | None, key: tuple[str, str | None]) -> str:
        sureness = "" if stability.get(key) is None else f" (stability {stability[key]:.2f})"
        group = "cluster" if key[1] else results.map_group
        return "" if cluster is None else f" It is in {group} {cluster}{sureness}."

    fits = results.shown("disease_selection").join(
        results["risk_factor_clusters"], on=["disease", "sex"], how="left", maintain_order="left"
    )
    for row in fits.iter_rows(named=True):
        flagged = " It is flagged as not proportional." * (
            row["is_non_proportional"] and row["status"] != "non_proportional"
        )
        words = (
            row["reason"]
            + flagged
            + in_cluster(row["cluster"], (row["disease"], row["sex"]))
            + (f" {row['note']}" if row["note"] else "")
        )
        views[row["disease"]]["statuses"].append(
            [f"Risk factors, {SEX_WORDS[row['sex']]}", row["status"].replace("_", " "), _cases(row), words]
        )
    models = (
        results.shown("biomarker_selection")
        .join(results["biomarker_models"], on="disease", how="left")
        .join(results["biomarker_clusters"], on="disease", how="left")
    )
    for row in models.iter_rows(named=True):
        concordance = (
            f" Test C-index {row['c_index']:.2f}, against {row['confounders_c_index']:.2f} without biomarkers."
            if row["c_index"]
            else ""
        )
        words = row["reason"] + concordance + in_cluster(row["cluster"], (row["disease"], None))
        views[row["disease"]]["statuses"].append(["Biomarkers", row["status"].replace("_", " "), _cases(row), words])

    same_sex = results["risk_factor_distances"].filter(pl.col("sex_a") == pl.col("sex_b"))
    rankings = {
        "Nearest by risk factors|Distance": (
            same_sex.group_by("disease_a", "disease_b").agg(value=pl.mean("distance")),
            False,
        ),
        "Nearest by biomarkers|Correlation": (results["biomarker_correlations"].with_columns(value="r"), True),
        "Comorbidities in the cohort|Odds ratio": (_comorbidities(results), True),
    }
    for heading, (pairs, is_descending) in rankings.items():
        nearest = (
            pairs.sort("value", "disease_b", descending=[is_descending, False])
            .group_by("disease_a", maintain_order=True)
            .head(N_NEIGHBOURS)
        )
        for disease, other, value in nearest.select("disease_a", "disease_b", "value").iter_rows():
            views[disease]["lists"].setdefault(heading, []).append([other, f"{value:.2f}"])
    return [views[name] for name in sorted(views)]


def _cases(row: Row) -> str:
    return "" if row["n_cases"] is None else f"{row['n_cases']} of {row['n_participants']}"


def _comorbidities(results: Results) -> pl.DataFrame:
    pairs = (
        results["comorbidity_pairs"]
        .filter(pl.col("association") > 0, source="cohort")
        .select("disease_a", "disease_b", value=pl.col("association").exp())
    )
    return pl.concat([pairs, pairs.select(disease_a="disease_b", disease_b="disease_a", value="value")])
