"""The asset graph: its lineage, and the versions by which Dagster says what is stale."""

import re
import subprocess
import sys
from itertools import pairwise

import dagster as dg
import pytest
from support import QUICK, write_files, write_tables_study

from diseasemap_assets.analyses.biomarkers.settings import BiomarkerSettings
from diseasemap_assets.analyses.catalogue import open_study
from diseasemap_assets.defs.build import definitions_of
from diseasemap_assets.defs.job import JOB
from diseasemap_assets.defs.versions import code_version_of
from diseasemap_assets.defs.workspace import open_workspace
from diseasemap_assets.modelling.inputs import Inputs
from diseasemap_assets.plumbing.files import PACKAGE
from diseasemap_assets.plumbing.progress import Progress
from diseasemap_assets.report.publication import GRAPH

# The paths of the two papers, edge by edge.
LINEAGE = [
    "release cohort risk_factor_population risk_factor_fits disease_selection risk_factor_distances "
    "risk_factor_clusters cluster_test atlas",
    "cohort biomarker_panel biomarker_population biomarker_fits biomarker_profiles biomarker_clusters "
    "validation_scores atlas",
    "disease_lists diseases risk_factor_fits",
    "cohort diseases biomarker_fits",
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
    assert set(GRAPH.schemas) <= GRAPH.readable_by(GRAPH.makers["atlas"])
    assert ancestors(graph, "atlas") == {node.key.path[0] for node in graph.asset_nodes} - {"atlas"}
    assert {node.key.path[0] for node in graph.asset_nodes if node.is_partitioned} == {
        "risk_factor_fits",
        "biomarker_fits",
    }


def test_every_column_is_described_and_its_lineage_names_real_columns(study):
    graph = definitions_of(open_study(study)).resolve_asset_graph()
    schemas = {node.key: node.metadata.get("dagster/column_schema") for node in graph.asset_nodes}
    described = {
        (key, each.name) for key, schema in schemas.items() if schema for each in schema.columns if each.description
    }
    assert len(described) == sum(len(schema.columns) for schema in schemas.values() if schema)
    lineages = {
        node.key: found.deps_by_column
        for node in graph.asset_nodes
        if (found := node.metadata.get("dagster/column_lineage"))
    }
    assert len(lineages) > 10
    for key, lineage in lineages.items():
        for column, sources in lineage.items():
            assert {(key, column), *((each.asset_key, each.column_name) for each in sources)} <= described
            assert {each.asset_key.path[0] for each in sources} <= ancestors(graph, key.path[0])


def test_every_check_blocks_but_the_two_that_warn_of_an_empty_atlas(study):
    graph = definitions_of(open_study(study)).resolve_asset_graph()
    specs = [spec for node in graph.asset_nodes for spec in node.assets_def.check_specs]
    assert {spec.name for spec in specs if not spec.blocking} == {"has_something_to_compare", "has_a_model"}


def test_only_the_event_log_imports_a_private_name_of_dagster():
    private = re.compile(r"\b(dagster|dg)\._")
    assert [path.name for path in PACKAGE.rglob("*.py") if private.search(path.read_text())] == ["event_log.py"]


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
            "cohort outcome_counts risk_factor_clusters biomarker_population",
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
    job = definitions_of(study).resolve_job_def(JOB)
    result = job.execute_in_process(partition_key="K80")
    (clusters, *_) = result.asset_materializations_for_node("cluster_fits")
    with open_workspace(study, None, Progress()) as workspace:
        assert clusters.tags["dagster/data_version"] == workspace.versions["risk_factor_clusters"]
        assert (
            clusters.tags["dagster/input_data_version/risk_factor_distances"]
            == workspace.versions["risk_factor_distances"]
        )
    assert clusters.tags["dagster/code_version"] == code_version_of(GRAPH.makers["risk_factor_clusters"])


def test_diseases_can_be_fitted_in_batches_and_a_status_waits_for_the_last(small):
    write_files(small, {"study.toml": QUICK.replace("[risk_factors]", "[risk_factors]\nmin_cases = 60")})
    job = definitions_of(open_study(small)).resolve_job_def(JOB)
    selection = [dg.AssetKey(name) for name in ("cohort", "diseases", "risk_factor_population", "risk_factor_fits")]

    def statuses(first, last):
        tags = {"dagster/asset_partition_range_start": first, "dagster/asset_partition_range_end": last}
        result = job.execute_in_process(instance=instance, tags=tags, asset_selection=selection)
        events = result.asset_materializations_for_node("risk_factor_fits")
        return {each.partition: each.metadata["men: status"].value.split(":")[0] for each in events}

    with dg.DagsterInstance.ephemeral() as instance:
        assert statuses("I21", "J44") == {"I21": "pending", "J44": "pending"}
        assert statuses("K80", "M17") == dict.fromkeys(["I21", "J44", "K80", "M17"], "clustered")


@pytest.mark.slow
def test_importing_the_definitions_does_no_work(tmp_path):
    subprocess.run([sys.executable, "-c", "import diseasemap_assets.definitions"], cwd=tmp_path, check=True)
    assert list(tmp_path.iterdir()) == []
