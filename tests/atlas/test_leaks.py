"""Unique markers are planted in ids, file names, levels and labels, and all that leaves is searched for them."""

import re
import zipfile

import duckdb
import polars as pl
import pytest
from support import ID_PREFIX, QUICK, atlas_path, cli, results_of, run, table, write_files, write_tables_study

from diseasemap_assets.atlas.disclosure import Guard, opened
from diseasemap_assets.atlas.tables import PUBLISHED
from diseasemap_assets.declarations.columns import Leaves
from diseasemap_assets.declarations.counts import Disclosure

pytestmark = pytest.mark.slow
SECRET = re.compile(rf"{ID_PREFIX}\d{{5}}|marker(level|label|file|column)".encode(), re.IGNORECASE)
SETTINGS = QUICK.replace('"smoking"]', '"smoking"]\nlandmarks = [11]').replace('["sex", "bmi"]', '["sex", "smoking"]')


def plant(folder, name, years):
    release = write_tables_study(folder, SETTINGS, name, years=years) / "releases" / name
    (folder / "diseases.csv").unlink()
    row = pl.int_range(pl.len())
    level = pl.when(row == 0).then(pl.lit("markerlevel of one")).when(row < 10).then(pl.lit("markerlevel of nine"))
    people = pl.read_csv(release / "participants.csv").with_columns(smoking=level.otherwise("smoking"), markercolumn=1)
    people.write_csv(release / "participants.csv")
    labels = "".join(f"{ID_PREFIX}{i:05},markerlabel {'of one' if i == 0 else 'of nine'},71\n" for i in range(10))
    files = {
        "release.toml": 'format = "tables"\ncoding = "labels"\nignore = ["markerfile old.csv"]',
        "diagnoses_2.csv": f"person_id,code,age\n{labels}",
        f"bulk/{ID_PREFIX}00007_20227_2_0.zip": "x",
        f"{ID_PREFIX}00008.csv": "a,b\n1,2\n",
        "markerfile old.csv": "person_id,code\n",
        "markerfile/letter to markerfile.txt": "Dear Sir",
        "markerfile_withdrawals.csv": f"{ID_PREFIX}00011\n",
    }
    write_files(release, files)


def contents(path):
    if path.suffix != ".xlsx":
        return path.read_bytes()
    with zipfile.ZipFile(path) as book:
        return b"".join(map(book.read, book.namelist()))


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """The study, run on two releases, and all that the commands printed."""
    folder, printed = tmp_path_factory.mktemp("planted") / "study", ""
    for name, years in (("2020", 12), ("2024", 13)):
        plant(folder, name, years)
        printed += run(folder)
    printed += cli("diff", folder, "2020", "2024") + cli("export", folder, folder.with_name("export"))
    return folder, printed


@pytest.mark.xdist_group("planted")
def test_no_marker_leaves(planted):
    folder, printed = planted
    leaving = [*folder.with_name("export").rglob("*"), *folder.glob("results/*/report.html")]
    leaving = [path for path in [*leaving, *folder.glob(".diseasemap/dagster/**/*")] if path.is_file()]
    assert {"event_log.db", "methods.md", "supplementary_tables.xlsx"} <= {path.name for path in leaving}
    assert [path for path in leaving if SECRET.search(contents(path) + path.name.encode())] == []
    assert not SECRET.search(printed.encode())
    assert "rare level" in (folder.with_name("export") / "tables" / "baseline_characteristics.csv").read_text()


@pytest.mark.xdist_group("planted")
def test_the_atlas_itself_has_no_id_and_no_one_persons_text(planted):
    everything = "".join(frame.write_csv() for frame in results_of(planted[0]).values())
    assert (
        "markerlevel of nine" in everything
        and ID_PREFIX not in everything
        and "markerlevel of one" not in everything
        and "markerlabel" not in everything
    )


@pytest.mark.xdist_group("planted")
def test_an_estimate_from_few_cases_shows_nowhere(planted):
    folder = planted[0]
    refits = table(folder, "sensitivity_estimates").filter(analysis="landmark_11")
    with opened(atlas_path(folder), threshold := int(refits["n_cases"].median())) as results:
        shown = results["sensitivity_estimates"].filter(analysis="landmark_11")
        assert 0 < len(shown) == (refits["n_cases"] > threshold).sum() < len(refits)
    with opened(atlas_path(folder), 3000) as results:
        for name, schema in PUBLISHED.items():
            estimates = [column for column in schema.columns if re.search("log_hr|log_or|^(se|r|covariance)$", column)]
            if estimates and "disease" in "".join(schema.columns) + "disease" * (name == "biomarker_directions"):
                assert results[name].drop_nulls(estimates).is_empty(), name


def test_a_moved_estimate_is_hidden_if_either_release_had_few_cases(small):
    with duckdb.connect(atlas_path(small)) as atlas:
        for disease, old_n_cases in (("I21", 10), ("J44", 11)):
            fit = f"'risk_factors', '{disease}', 'male'"
            atlas.execute(f"insert into diff_estimates values ({fit}, 'bmi', 0, 1, 5)")
            atlas.execute(f"insert into diff_diseases values ({fit}, {old_n_cases}, 500, null, null, null)")
    with opened(atlas_path(small)) as results:
        assert results["diff_estimates"]["disease"].to_list() == ["J44"]


def test_rare_labels_of_an_atlas_that_does_not_say_where_they_are_from_are_masked(small):
    with duckdb.connect(atlas_path(small)) as atlas:
        atlas.execute("delete from provenance where name = 'are_labels_from_data'")
        atlas.execute('update provenance set value = replace(value, \'"coding":"icd10"\', \'"coding":"labels"\')')
        atlas.execute("update diseases set n_people = 3 where disease = 'K80'")
    with opened(atlas_path(small)) as results:
        assert [name for name in PUBLISHED if "K80" in results.shown(name).write_csv()] == []
        assert "rare label 1" in results["disease_selection"]["disease"]


def test_text_leaves_only_if_its_column_says_how():
    schema = PUBLISHED["input_findings"]
    row = pl.DataFrame({"position": 1, "topic": "records", "finding": "Seen", "n": 3, "detail": "secret"})
    guard = Guard(lambda name: pl.DataFrame({"file": ["a.csv"]}), Disclosure(10))
    assert schema.columns["detail"].leaves is Leaves.NEVER
    assert guard.protect(row, schema).row(0) == (1, "records", "Seen", "10 or fewer", None)
