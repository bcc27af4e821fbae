"""The mapped profiles and their clusters, as every figure and page of them takes them."""

import polars as pl
from scipy.cluster.hierarchy import leaves_list, linkage

from diseasemap_assets.declarations.naming import amount
from diseasemap_assets.declarations.results import Results, once
from diseasemap_assets.modelling.cluster_names import Cluster, named_clusters

MOST_BIOMARKERS = 60


def is_of_scan(results: Results) -> bool:
    return bool(results.settings["map"]["profiles"] == "scan")


def _all_mapped(results: Results) -> pl.DataFrame:
    table = (
        results["exposure_scan"].rename({"exposure": "biomarker"})
        if is_of_scan(results)
        else results["biomarker_profiles"]
    )
    is_mapped = pl.col("biomarker").is_in(results["biomarker_directions"]["biomarker"].implode())
    return table.filter(is_mapped).select("disease", "biomarker", "log_hr")


@once
def mapped_profiles(results: Results) -> pl.DataFrame:
    """The log hazard ratios behind the map. Of a scan's thousands, those that vary most between diseases."""
    table = _all_mapped(results)
    spreads = table.group_by("biomarker").agg(pl.std("log_hr")).sort("log_hr", "biomarker", descending=True)
    return table.filter(pl.col("biomarker").is_in(spreads["biomarker"][:MOST_BIOMARKERS].implode()))


@once
def clusters_of(results: Results) -> dict[int, Cluster]:
    members = results["biomarker_clusters"].select("disease", "cluster")
    effects = members.join(_all_mapped(results).rename({"biomarker": "term"}), on="disease")
    return named_clusters(results, "biomarkers", members, effects)


def cluster_labels(results: Results) -> dict[str, str]:
    return {str(number): cluster.label for number, cluster in clusters_of(results).items()}


def _per_sd(results: Results, name: str, sd: float | None, is_logged: bool = False) -> str:
    if sd is None:
        return "per SD"
    return (
        f"per SD of {amount(sd)} in its log" if is_logged else f"per SD of {amount(sd, results.naming.units.get(name))}"
    )


@once
def per_sd(results: Results) -> dict[str, str]:
    """What each biomarker's hazard ratios are for."""
    panel = results["biomarker_panel"].join(results["biomarker_scales"], on="biomarker", how="left")
    return {
        name: _per_sd(results, name, sd, is_logged)
        for name, sd, is_logged in panel["biomarker", "sd", "is_logged"].rows()
    }


@once
def scan_units(results: Results) -> dict[str, str]:
    """What each scanned exposure's hazard ratios are for."""
    exposures = results["exposure_scan"].unique("exposure", maintain_order=True)["exposure", "per", "sd"].rows()
    return {
        name: "for 1 against 0" if per == "1 against 0" else _per_sd(results, name, sd) for name, per, sd in exposures
    }


def contrasts(results: Results, of_scan: bool = False) -> dict[str, str]:
    units = scan_units(results) if of_scan else per_sd(results)
    return {name: f"{results.naming.title(name)}, {unit}" for name, unit in units.items()}


@once
def similar_order(results: Results) -> pl.DataFrame:
    """The diseases with their `cluster` and `place`: by cluster, and within that by average linkage."""
    pairs = results["biomarker_correlations"].filter(pl.col("disease_a") < pl.col("disease_b"))
    names = pl.Series("disease", sorted({*pairs["disease_a"], *pairs["disease_b"]}))
    tree = linkage(1 - pairs.sort("disease_a", "disease_b")["r"].to_numpy(), "average")
    by_linkage = names.gather(leaves_list(tree)).to_frame().with_row_index("leaf")
    clustered = by_linkage.join(results["biomarker_clusters"].select("disease", "cluster"), on="disease", how="left")
    in_order = clustered.sort(pl.col("cluster").is_null(), pl.median("leaf").over("cluster"), "cluster", "leaf")
    return results.labelled(in_order.drop("leaf")).with_row_index("place")
