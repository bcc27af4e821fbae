import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from diseasemap_assets.analyses.catalogue import STUDY_SETTINGS
from diseasemap_assets.atlas.cluster_changes import cluster_changes
from diseasemap_assets.atlas.diff import compare_releases
from diseasemap_assets.atlas.tables import DIFF_CLUSTERS, DIFF_ESTIMATES, DIFF_SCAN, PUBLISHED


def release(log_hr, clusters, **more):
    fits = [(disease, sex) for disease in ("A", "B") for sex in ("female", "male")]
    tables = {
        "provenance": {"name": ["release", "settings"], "value": ["1", json.dumps(STUDY_SETTINGS().of_results())]},
        "participant_flow": {"atlas": ["cohort"], "n": [1000]},
        "biomarker_models": {"disease": ["A"], "n_cases": [1000]},
        "biomarker_profiles": {"disease": "A", "biomarker": ["crp", "testosterone", "p30850_i0"], "log_hr": log_hr},
        "risk_factor_clusters": {"disease": [d for d, _ in fits], "sex": [s for _, s in fits], "cluster": clusters},
    } | more
    return lambda name: pl.DataFrame(tables[name]) if name in tables else PUBLISHED[name].empty()


def test_markers_of_sex_are_not_said_to_move_and_a_lone_fit_is_named_with_its_sex():
    made = compare_releases(release(0.0, [1, 1, 1, 1]), release(0.5, [1, 1, 1, 2]))
    estimates, clusters = (schema.typed(made[schema]) for schema in (DIFF_ESTIMATES, DIFF_CLUSTERS))
    assert estimates["term"].to_list() == ["crp"]
    assert clusters.select("change", "diseases").rows() == [("split", "A, B (female) | B (male)")]


def changes(old, new):
    """A digit for each of the diseases A, B, C..., or a dash for no cluster."""
    clusters = {
        name: [None if each == "-" else int(each) for each in own]
        for name, own in (("old_cluster", old), ("new_cluster", new))
    }
    fits = pl.DataFrame({"disease": [chr(65 + place) for place in range(len(old))], "sex": None} | clusters)
    return [tuple(row.values()) for row in cluster_changes(fits.cast({"sex": pl.String}))]


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("111222", "112222", [("moved", "1", "2", "C")]),
        ("111222", "111---", [("dissolved", "2", "none", "D, E, F")]),
        ("111222333444", "111222333123", [("dissolved", "4", "1, 2, 3", "J | K | L")]),
        ("111---", "111222", [("formed", "none", "2", "D, E, F")]),
        ("111111", "111222", [("split", "1", "1, 2", "A, B, C | D, E, F")]),
        ("111222", "111111", [("merged", "1, 2", "1", "A, B, C | D, E, F")]),
        ("1111-", "-1111", [("moved", "1", "none", "A"), ("moved", "none", "1", "E")]),
    ],
)
def test_each_change_of_cluster_has_its_own_name(old, new, expected):
    assert changes(old, new) == expected


@given(st.text("123-", min_size=1, max_size=12), st.data())
def test_only_a_renumbering_is_no_change(old, data):
    new = data.draw(
        st.just(old.translate(str.maketrans("123", "312"))) | st.text("123-", min_size=len(old), max_size=len(old))
    )
    pairs = set(zip(old, new))
    is_renumbering = len(pairs) == len(set(old)) == len(set(new)) and all((a == "-") == (b == "-") for a, b in pairs)
    assert (changes(old, new) == []) == is_renumbering


def test_the_scan_says_which_associations_came_and_went():
    def with_scan(**q):
        scan = {
            "disease": "A",
            "exposure": list(q),
            "n_cases": 50,
            "n_differing": 900,
            "log_hr": 0.1,
            "q": list(q.values()),
        }
        return release(0.0, [1] * 4, exposure_scan=scan)

    old, new = with_scan(a=0.5, b=0.01, c=0.01, d=0.5, e=0.01), with_scan(a=0.01, b=0.5, c=0.02, d=0.9, f=0.01)
    found = DIFF_SCAN.typed(compare_releases(old, new)[DIFF_SCAN]).select("exposure", "change").rows()
    assert found == [("a", "gained"), ("b", "lost"), ("e", "no longer tested"), ("f", "newly tested")]
