"""An atlas that diseasemap 0.1.1 wrote, from simulated data, opens whole everywhere."""

import lzma
from pathlib import Path

import duckdb
import polars as pl
import pytest
from support import QUICK, cli, export_without_bitmaps, run, write_files, write_tables_study

from diseasemap_assets import Atlas

FIXTURE = Path(__file__).parents[1] / "fixtures" / "atlas-0.1.1.duckdb.xz"


@pytest.fixture
def study(tmp_path):
    write_tables_study(tmp_path / "study", QUICK, release="2024")
    return write_files(tmp_path / "study", {"results/2023-01/atlas.duckdb": lzma.decompress(FIXTURE.read_bytes())})


def test_every_table_and_column_is_read(study):
    atlas = Atlas(study / "results" / "2023-01")
    with duckdb.connect(atlas.path, read_only=True) as file:
        stored = {name: file.table(name).pl() for (name,) in file.sql("show tables").fetchall()}
    assert sum(map(bool, map(len, stored.values()))) > 50 and '"0.1.1"' in stored["provenance"].write_csv().replace(
        '""', '"'
    )
    assert [name for name, rows in stored.items() if not atlas.table(name).select(rows.columns).equals(rows)] == []
    assert "no better than maps of shuffled profiles" in " ".join(atlas.findings.split())
    assert {"map", "dendrogram", "volcano"} <= set(atlas.figures)


@pytest.mark.slow
def test_it_is_exported_and_is_the_earlier_release_of_a_run(study, tmp_path):
    export_without_bitmaps(study, tmp_path / "out")
    exported, atlas = pl.read_csv(tmp_path / "out/tables/biomarker_profiles.csv"), Atlas(study / "results/2023-01")
    assert exported["log_hr"].to_list() == pytest.approx(atlas.table("biomarker_profiles")["log_hr"].to_list())
    assert "each biomarker was shuffled" in (tmp_path / "out" / "methods.md").read_text()

    run(study)
    assert Atlas(study / "results/2024").table("diff_summary").row(0)[:2] == ("2023-01", "2024")
    assert "From release 2023-01 to 2024" in cli("diff", study, "2023-01", "2024")
