import json

import polars as pl

from diseasemap_assets.analyses.catalogue import STUDY_SETTINGS
from diseasemap_assets.atlas.diff import compare_releases
from diseasemap_assets.atlas.tables import DIFF_CLUSTERS, DIFF_ESTIMATES, PUBLISHED


def release(log_hr, clusters):
    fits = [(disease, sex) for disease in ("A", "B") for sex in ("female", "male")]
    tables = {
        "provenance": {"name": ["release", "settings"], "value": ["1", json.dumps(STUDY_SETTINGS().of_results())]},
        "participant_flow": {"atlas": ["cohort"], "n": [1000]},
        "biomarker_models": {"disease": ["A"], "n_cases": [1000]},
        "biomarker_profiles": {"disease": "A", "biomarker": ["crp", "testosterone", "p30850_i0"], "log_hr": log_hr},
        "risk_factor_clusters": {"disease": [d for d, _ in fits], "sex": [s for _, s in fits], "cluster": clusters},
    }
    return lambda name: pl.DataFrame(tables[name]) if name in tables else PUBLISHED[name].empty()


def test_markers_of_sex_are_not_said_to_move_and_a_lone_fit_is_named_with_its_sex():
    made = compare_releases(release(0.0, [1, 1, 1, 1]), release(0.5, [1, 1, 1, 2]))
    estimates, clusters = (schema.typed(made[schema]) for schema in (DIFF_ESTIMATES, DIFF_CLUSTERS))
    assert estimates["term"].to_list() == ["crp"]
    assert clusters.select("change", "diseases").rows() == [("split", "A, B (female) | B (male)")]
