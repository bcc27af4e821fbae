"""An atlas with as many diseases, exposures and releases as a whole biobank's, made from few people."""

import numpy as np
import polars as pl
from support import FORMULA_NAME, HOSTILE_NAME, atlas_path, edit, run

from diseasemap_assets.atlas.diff import compare_releases
from diseasemap_assets.atlas.disclosure import results_of
from diseasemap_assets.atlas.file import AtlasFile
from diseasemap_assets.atlas.tables import PUBLISHED
from diseasemap_assets.report.page import report_page
from diseasemap_assets.simulate.scenario import Scenario
from diseasemap_assets.simulate.study_folder import write_study

N_EXPOSURES, N_SIMULATED = 3000, 10
LIGHT = """
[risk_factors]
min_cases = 20
sensitivity = ["first_term"]
[map]
n_neighbors = [10]
seeds = 1
[comorbidity]
n_penalties = 4
folds = 2
permutations = 200
[stability]
resamples = 10
"""


def full_size_report(folder):
    """The report's path, and the atlas's tables. The scan is copied out to size, and the earlier release made up."""
    write_study(folder, Scenario(participants=25_000, diseases=450, stays=0, exposures=N_SIMULATED))
    edit(folder / "diseases.csv", "\nR07,", f"\n{HOSTILE_NAME},")
    edit(folder / "diseases.csv", "\nR10,", f"\n{FORMULA_NAME},")
    edit(folder / "study.toml", "[biomarkers]", f"{LIGHT}[biomarkers]\npenalties = [0.1]")
    run(folder)
    with AtlasFile(atlas_path(folder)) as atlas:
        tables = {name: atlas.table(name) for name in PUBLISHED}
    tables["exposure_scan"] = _wider(tables["exposure_scan"])
    tables["notes"] = tables["notes"].filter(pl.col("stage") != "diff_releases")
    compared = compare_releases(_earlier(tables).get, tables.get)
    tables |= {schema.name: schema.typed(rows) for schema, rows in compared.items()}
    (report := folder / "full_size.html").write_text(report_page(results_of(tables.get)), encoding="utf-8")
    return report, tables


def _wider(scan):
    """Each copy's estimates differ, so that the report cannot pack them more tightly than real ones."""
    copies = scan.join(pl.DataFrame({"copy": range(N_EXPOSURES // N_SIMULATED)}), how="cross")
    number = pl.col("exposure").str.strip_prefix("protein_").cast(int) + N_SIMULATED * pl.col("copy")
    noise = np.random.default_rng(0).normal(size=(2, len(copies)))
    return (
        copies.with_columns(
            exposure=pl.format("protein_{}", number),
            log_hr=pl.col("log_hr") + pl.col("se") * pl.Series(noise[0]),
            p=(pl.col("p") * pl.Series(np.exp(noise[1]))).clip(0, 1),
        )
        .drop("copy")
        .sort("disease", "exposure")
    )


def _earlier(tables):
    """Its map has one more cluster and one disease elsewhere, and its scan found nothing for protein_1."""
    cluster, disease = pl.col("cluster"), pl.col("disease")
    commonest = tables["biomarker_clusters"].drop_nulls("cluster").sort(-pl.len().over("cluster").cast(int), "cluster")
    firsts = commonest.unique("cluster", keep="first", maintain_order=True)["disease"][1:5].to_list()
    before = (
        pl.when(disease.is_in(firsts)).then(99).when(disease == commonest["disease"][0]).then(commonest["cluster"][-1])
    )
    return tables | {
        "provenance": tables["provenance"].with_columns(pl.col("value").replace("2023-01", "2021-06")),
        "biomarker_clusters": tables["biomarker_clusters"].with_columns(cluster=before.otherwise(cluster)),
        "exposure_scan": tables["exposure_scan"].with_columns(q=pl.when(exposure="protein_1").then(1.0).otherwise("q")),
    }
