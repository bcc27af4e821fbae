"""Usage: outcomes.py PHECODE_MAP PHECODE_INFO READ_LISTS [PEOPLE]. From files to `outcome_counts`.

The first two are phecodeX's flat WHO map and its info file, and the third is CALIBER's Read lists. None is bundled.
PEER_PYTHON is an environment that has PheTK.
"""

import json
import os
import sys
import tempfile
from pathlib import Path

import duckdb
import polars as pl
import simple_icd_10
import tomlkit
from harness import PEERS, diseasemap, measured, require, show
from linked_records import write_release

from diseasemap_assets import Atlas
from diseasemap_assets.declarations.list_settings import PublishedLists
from diseasemap_assets.outcomes.lists.code_lists import read_code_lists
from diseasemap_assets.study.folder import files_under

BARE_SCAN = """
import duckdb, pathlib, sys
duckdb.execute("set enable_progress_bar = false")
for path in pathlib.Path(sys.argv[1]).glob("*.t[sx][vt]"):
    duckdb.execute("select max(columns(*)) from read_csv(?, all_varchar = true)", [str(path)]).fetchall()
"""
SAME_RECORDS = """
select eid as person_id, strptime(epistart, '%d/%m/%Y')::date as date, 'ICD10' as vocabulary_id,
    regexp_replace(diag_icd10, '^(...)(.)', '\\1.\\2') as code
from read_csv($diagnoses, all_varchar = true) as d
join read_csv($episodes, all_varchar = true) as e using (eid, ins_index)
"""


def write_settings(study: Path, **lists: str) -> None:
    off = {"enabled": False}
    settings = {"risk_factors": off, "biomarkers": off, "outcomes": {"diseases": lists}}
    (study / "study.toml").write_text(tomlkit.dumps(settings))


def read_codes(lists: Path) -> pl.Series:
    files = files_under(lists) if lists.is_dir() else [lists]
    diseases = read_code_lists("", files, PublishedLists(codelists=str(lists))).diseases
    return pl.Series(sorted({code for disease in diseases for code in disease.codes}))


def against_a_bare_scan(study: Path, n_people: int, lists: dict[str, str]) -> list[object]:
    leaves = [code for code in simple_icd_10.get_all_codes(False) if simple_icd_10.is_leaf(code)]
    write_release(study / "releases" / "1", n_people, pl.Series(leaves), read_codes(Path(lists["codelists"])))
    write_settings(study, **lists)
    scan, _, _ = measured(sys.executable, "-c", BARE_SCAN, study / "releases" / "1")
    check, check_memory, _ = diseasemap("check", study)
    run, run_memory, _ = diseasemap("run", study)
    counts = Atlas(study / "results" / "1" / "atlas.duckdb").table("outcome_counts")
    parts = ["n_of_other_sex", "n_not_covered", "n_prevalent", "n_not_followed", "n_participants"]
    require(bool((counts.select(parts).sum_horizontal() == n_people).all()), "the counts do not add up to the cohort")
    return [f"{n_people:,}", len(counts), scan, check, check / scan, check_memory, run, run / scan, run_memory]


def against_phetk(study: Path, plain: Path, lists: dict[str, str]) -> list[object]:
    """Both read the hospital diagnoses as one flat file."""
    source, release = study / "releases" / "1", plain / "releases" / "1"
    release.mkdir(parents=True)
    files = {"diagnoses": str(source / "hesin_diag.txt"), "episodes": str(source / "hesin.txt")}
    duckdb.execute("set enable_progress_bar = false")
    records = duckdb.sql(SAME_RECORDS, params=files).pl()
    records.write_csv(release / "diagnoses.tsv", separator="\t")
    records.rename({"code": "ICD"}).write_csv(plain / "icd.tsv", separator="\t")
    people = pl.read_csv(source / "participant.tsv", separator="\t").select(
        person_id="eid", sex="p31", birth_date="p34", entry_date="p53_i0", exit_date=pl.lit("2022-10-31")
    )
    people.write_csv(release / "participants.tsv", separator="\t")
    (release / "release.toml").write_text('format = "tables"\nsimulated = true\nsex_codes = { female = 0, male = 1 }')
    write_settings(plain, phecodes=lists["phecodes"], info=lists["info"])

    ours, our_memory, _ = diseasemap("check", plain)
    theirs, their_memory, _ = measured(
        os.environ.get("PEER_PYTHON", sys.executable), PEERS / "phecode_counts.py", plain
    )
    diseasemap("run", plain)
    _explain_differences(plain, records["code"].unique())
    return [ours, our_memory, theirs, their_memory, theirs / ours]


def _explain_differences(plain: Path, recorded: pl.Series) -> None:
    """PheTK joins on the whole code. So we may find more people only where a code needs its longest mapped prefix."""
    their_map = pl.read_csv(plain / "map.tsv", separator="\t")
    ours = Atlas(plain / "results" / "1" / "atlas.duckdb").table("diseases").select(phecode="disease", ours="n_people")
    theirs = pl.scan_csv(plain / "counts.tsv", separator="\t").group_by("phecode").agg(theirs=pl.len()).collect()
    both = ours.join(theirs, on="phecode", how="full", coalesce=True).fill_null(0)

    mapped = set(their_map["ICD"])
    prefixes = ([code[:length].rstrip(".") for length in range(len(code), 2, -1)] for code in set(recorded) - mapped)
    stand_ins = [next((prefix for prefix in own if prefix in mapped), None) for own in prefixes]
    by_prefix = their_map.filter(pl.col("ICD").is_in(list(filter(None, stand_ins))))["phecode"]
    different = both.filter(pl.col("ours") != pl.col("theirs"))
    explained = different.filter(pl.col("phecode").is_in(by_prefix.implode()), pl.col("ours") > pl.col("theirs"))
    others = different.join(explained, on="phecode", how="anti")
    print(f"\n{len(both) - len(different):,} phecodes have the same people, and {len(explained):,} more by a prefix.")
    print(f"The others: {json.dumps(others.rows())}")
    require(len(others) < 0.01 * len(both), "over 1% of the phecodes differ for no known reason")


def main() -> None:
    lists = dict(zip(("phecodes", "info", "codelists"), (str(Path(name).resolve()) for name in sys.argv[1:4])))
    n_people = int(sys.argv[4]) if len(sys.argv) > 4 else 500_000
    with tempfile.TemporaryDirectory() as folder:
        rows = [against_a_bare_scan(Path(folder, str(n)), n, lists) for n in (n_people // 10, n_people)]
        header = ["People", "Diseases", "Bare scan (s)", "check (s)", "Ratio", "GB", "run (s)", "Ratio", "GB"]
        show("From files to outcome_counts, with 240 GP rows and 30 diagnoses a person", header, rows)
        row = against_phetk(Path(folder, str(n_people)), Path(folder, "plain"), lists)
        show("All of phecodeX, as whole commands", ["check (s)", "GB", "PheTK (s)", "GB", "Ratio"], [row])


if __name__ == "__main__":
    main()
