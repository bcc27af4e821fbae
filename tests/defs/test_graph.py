"""The asset graph: its lineage, and the versions by which Dagster says what is stale."""

import subprocess
import sys
from itertools import pairwise

import dagster as dg
import pytest
from support import QUICK, write_files, write_tables_study

from diseasemap_assets.analyses.biomarkers.settings import BiomarkerSettings
from diseasemap_assets.analyses.catalogue import open_study
from diseasemap_assets.defs.build import JOB, build_definitions, definitions_of, launch_options, partition_keys
from diseasemap_assets.defs.resources import open_workspace
from diseasemap_assets.defs.versions import code_version_of
from diseasemap_assets.modelling.inputs import Inputs
from diseasemap_assets.plumbing.progress import Progress
from diseasemap_assets.report.publication import GRAPH

# The paths of the two papers, edge by edge.
LINEAGE = [
    "release cohort risk_factor_population risk_factor_fits disease_selection risk_factor_distances "
    "risk_factor_clusters cluster_test atlas report",
    "release variables biomarker_panel biomarker_population biomarker_fits biomarker_profiles biomarker_clusters "
    "validation_scores atlas",
    "disease_lists disease_codes risk_factor_fits",
    "diagnoses first_records biomarker_fits",
    "biomarker_profiles biomarker_correlations comorbidity comorbidity_pairs validation_scores",
    "risk_factors_settings risk_factor_population",
    "risk_factor_clusters atlas_agreement",
    "biomarker_clusters atlas_agreement",
]


@pytest.fixture
def study(tmp_path):
    return write_tables_study(tmp_path, QUICK, n=200)


def ancestors(graph, name):
    parents = {key.path[0] for key in graph.get(dg.AssetKey(name)).parent_keys}
    return parents.union(*(ancestors(graph, parent) for parent in parents))


def test_the_lineage_follows_the_papers(study):
    graph = definitions_of(open_study(study)).resolve_asset_graph()
    for path in map(str.split, LINEAGE):
        for parent, child in pairwise(path):
            assert dg.AssetKey(parent) in graph.get(dg.AssetKey(child)).parent_keys, (parent, child)
    assert not any("biomarker" in name for name in ancestors(graph, "risk_factor_clusters"))
    assert not any("risk_factor" in name for name in ancestors(graph, "validation_scores"))
    assert set(GRAPH.schemas) <= GRAPH.readable_by(GRAPH.makers["report"])
    assert {node.key.path[0] for node in graph.asset_nodes if node.is_partitioned} == {
        "risk_factor_fits",
        "biomarker_fits",
    }


def test_every_asset_explains_itself_and_every_check_blocks(study):
    graph = definitions_of(open_study(study)).resolve_asset_graph()
    for node in graph.asset_nodes:
        assert node.description and node.group_name != "default"
        assert "parquet" not in node.kinds or all(
            column.description for column in node.metadata["dagster/column_schema"].columns
        )
    assert all(spec.blocking for node in graph.asset_nodes for spec in node.assets_def.check_specs)


def test_a_step_cannot_read_what_its_version_does_not_depend_on(study):
    step = GRAPH.makers["risk_factor_clusters"]
    with open_workspace(open_study(study), None, Progress()) as workspace:
        inputs = Inputs(workspace.context, workspace.storage, GRAPH, step)
        with pytest.raises(LookupError, match="cluster_fits reads biomarkers_settings"):
            inputs.settings(BiomarkerSettings)
        with pytest.raises(LookupError, match="cluster_fits reads biomarker_profiles"):
            inputs.table("biomarker_profiles")


@pytest.mark.parametrize(
    ("old", "new", "changed", "kept"),
    [
        (
            "min_cases = 100",
            "min_cases = 99",
            "biomarker_fits selected_codes atlas",
            "cohort first_records risk_factor_clusters",
        ),
        ("resamples = 10", "resamples = 11", "risk_factor_co_clustering", "risk_factor_clusters biomarker_clusters"),
        ('"bmi", "smoking"]', '"bmi"]', "cohort biomarker_fits", "release"),
        ("[refresh]", "[variables.bmi]\nrange = [10, 90]\n[refresh]", "cohort", "release"),
        ("settle_seconds = 3", "settle_seconds = 4", "", "atlas"),
    ],
)
def test_a_setting_changes_the_versions_of_what_depends_on_it(old, new, changed, kept, study):
    def versions():
        with open_workspace(open_study(study), None, Progress()) as workspace:
            return workspace.versions

    before = versions()
    write_files(study, {"study.toml": QUICK.replace(old, new)})
    different = {name for name, version in versions().items() if version != before[name]}
    assert different >= set(changed.split()) and different.isdisjoint(kept.split())


def test_dagster_is_given_those_versions(small):
    study = open_study(small)
    keys = partition_keys(study, study.release())
    job = build_definitions(study, keys).resolve_job_def(JOB)
    result = job.execute_in_process(**launch_options(study, study.release(), keys))
    (clusters, *_) = result.asset_materializations_for_node("cluster_fits")
    with open_workspace(study, None, Progress()) as workspace:
        assert clusters.tags["dagster/data_version"] == workspace.versions["risk_factor_clusters"]
        assert (
            clusters.tags["dagster/input_data_version/risk_factor_distances"]
            == workspace.versions["risk_factor_distances"]
        )
    assert clusters.tags["dagster/code_version"] == code_version_of(GRAPH.makers["risk_factor_clusters"])


def test_diseases_can_be_fitted_in_batches(small):
    write_files(small, {"study.toml": QUICK.replace("[risk_factors]", "[risk_factors]\nmin_cases = 60")})
    job = definitions_of(open_study(small)).resolve_job_def(JOB)

    def succeeds(first, last):
        tags = {"dagster/asset_partition_range_start": first, "dagster/asset_partition_range_end": last}
        return job.execute_in_process(tags=tags, raise_on_error=False).success

    assert not succeeds("I21", "J44") and succeeds("K80", "M17")


@pytest.mark.slow
def test_importing_the_definitions_does_no_work(tmp_path):
    subprocess.run([sys.executable, "-c", "import diseasemap_assets.definitions"], cwd=tmp_path, check=True)
    assert list(tmp_path.iterdir()) == []
