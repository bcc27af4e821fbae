"""The episode counts and the repeatability of biomarkers, on cases worked by hand."""

import polars as pl
import pytest
from support import QUICK, cli, edit, run, table, write_files

from diseasemap_assets.analyses.biomarkers.repeats import repeat_rows
from diseasemap_assets.atlas.disclosure import opened


def test_repeatability_is_of_those_with_both_values():
    variables = {
        "crp": pl.Series([1.0, 2, 3, 9, None]),
        "crp_repeat": pl.Series([2.0, 2, 5, None, 7]),
        "ldl": pl.Series([1.0] * 5),
    }
    (row,) = repeat_rows(variables, ["crp", "ldl"])
    expected = {"n": 3, "first_mean": 2, "first_sd": 1, "repeat_mean": 3, "repeat_sd": 3**0.5}
    assert row == pytest.approx({"biomarker": "crp", "within_sd": (5 / 6) ** 0.5, "r": 3**0.5 / 2} | expected)


def test_a_repeat_takes_its_biomarkers_rules_and_a_few_people_stay_hidden(small):
    people = pl.read_csv(path := small / "releases/2020/participants.csv")
    row = pl.int_range(pl.len())
    crp = pl.when(row < 100).then("crp").when(row < 130).then(-99)
    people.with_columns(crp_repeat=crp, ldl_repeat=pl.when(row < 8).then("ldl")).write_csv(path)
    assert "crp_repeat" in cli("check", small, ok=False)
    write_files(small, {"study.toml": QUICK + "[variables.crp]\nmissing = [-99]"})
    run(small)
    assert table(small, "biomarker_repeats")["biomarker", "n", "within_sd"].rows() == [("crp", 100, 0), ("ldl", 8, 0)]
    with opened(small / "results/2020/atlas.duckdb") as results:
        assert results["biomarker_repeats"]["biomarker"].to_list() == ["crp"]


def test_an_episode_is_the_first_of_its_chapter_after_entry_and_before_any_cancer(small):
    def totals():
        return table(small, "episode_counts").select(pl.sum("n_first_in_chapter", "n_of_listed")).row(0)

    n_cases = table(small, "disease_selection")["n_cases"].sum()
    assert totals() == (n_cases, n_cases)  # each listed disease is alone in its chapter

    people = [f"NEW{number},F,50,60,27,never,0,0,0\n" for number in range(4)]
    records = [
        *("NEW0,I50,51", "NEW0,I21,52"),  # one episode, not listed
        *("NEW1,I21,51", "NEW1,I50,51", "NEW1,K80,52"),  # two, both listed
        *("NEW2,I50,49", "NEW2,I21,52"),  # none
        *("NEW3,C50,51", "NEW3,I21,52"),  # the cancer alone, not listed
    ]
    edit(small / "releases/2020/participants.csv", "urate\n", "urate\n" + "".join(people))
    edit(small / "releases/2020/diagnoses.csv", "age\n", "age\n" + "".join(f"{record}\n" for record in records))
    run(small)
    assert totals() == (n_cases + 4, n_cases + 2)
