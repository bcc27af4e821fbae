from datetime import date

import polars as pl
import pytest
from support import cohort_of, records_of, variables_of, write_files

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.simulate.scenario import LAYOUTS, Scenario
from diseasemap_assets.simulate.study_folder import write_study

RELEASE = 'format = "ukb"\n[censoring]\nengland = 2022-10-31\nscotland = 2021-07-31\nwales = 2018-02-28\n'
PERSON = {
    "p31": "0",
    "p34": "1950",
    "p52": "1",
    "p53_i0": "2008-01-01",
    "p54_i0": "11010",
    "p40000_i0": None,
    "p21001_i0": "25.5",
    "p41202": "Z00",
    "p41262_a0": "2009-01-01",
}


def ukb_study(folder, people, settings='covariates = ["bmi"]', **files):
    rows = pl.DataFrame(
        [{"eid": str(1_000_000 + i)} | PERSON | person for i, person in enumerate(people)], infer_schema_length=None
    )
    release = {"data.csv": rows.write_csv(), "release.toml": RELEASE} | {
        f"{name}.txt": content for name, content in files.items()
    }
    write_files(folder / "releases" / "1", release)
    return write_files(folder, {"study.toml": f"[risk_factors]\n{settings}\n"})


def age_on(text):
    return (date.fromisoformat(text) - date(1950, 1, 15)).days


def records(cohort, source="hospital"):
    return sorted(
        records_of(cohort)
        .filter(pl.col("code") != "Z00", source=source)
        .select("member", "code", "age_days")
        .unique()
        .rows()
    )


def as_analysed(folder, layout):
    write_study(folder, Scenario(participants=1500, diseases=120, layout=layout, stays=0, definitions=True))
    cohort = cohort_of(folder)
    # All that the analyses read is each code's first record in any position, and its first primary one.
    firsts = (
        records_of(cohort)
        .group_by("member", "code", "vocabulary", "source")
        .agg(pl.min("age_days"), primary=pl.col("age_days").filter("is_primary").min())
    )
    return (
        cohort.members,
        cohort.variables.select(sorted(cohort.variables.columns)),
        firsts.sort(pl.all()),
        cohort.coverage,
    )


@pytest.fixture(scope="module")
def by_rap(tmp_path_factory):
    return as_analysed(tmp_path_factory.mktemp("rap"), "rap")


@pytest.mark.parametrize("layout", LAYOUTS[1:])
@pytest.mark.slow
def test_every_layout_gives_the_same_tables(layout, by_rap, tmp_path):
    members, variables, firsts, coverage = as_analysed(tmp_path, layout)
    assert members.equals(by_rap[0]) and variables.equals(by_rap[1]) and coverage.equals(by_rap[3])
    cannot_hold = {"tables": ["baseline"], "omop": ["baseline", "self_report"]}.get(layout, [])
    assert firsts.equals(by_rap[2].filter(~pl.col("source").is_in(cannot_hold)))
    assert len(firsts) > 3000 and by_rap[2].n_unique(["source", "vocabulary"]) == 10


def test_codes_pair_with_dates_by_index_past_nine_and_across_a_gap(tmp_path):
    codes = [f"K{20 + i}" for i in range(12)]
    dates = {f"p41262_a{i}": f"{2009 + i}-06-01" for i in sorted(range(12), key=str)}
    expected = [(0, code, age_on(f"{2009 + i}-06-01")) for i, code in enumerate(codes)]
    assert records(cohort_of(ukb_study(tmp_path / "list", [{"p41202": "|".join(codes)} | dates]))) == expected
    gapped = {"41202-0.10": "K30", "41202-0.2": "K22", "41262-0.2": "2011-06-01", "41262-0.10": "2019-06-01"}
    assert records(cohort_of(ukb_study(tmp_path / "gap", [gapped]))) == [expected[2], expected[10]]


def test_more_codes_than_date_columns_is_refused(tmp_path):
    with pytest.raises(StudyError, match=r"line 3, column p41202: more codes than date columns.*incomplete"):
        cohort_of(ukb_study(tmp_path, [{}, {"p41202": "I10|I21"}]))


def test_a_date_column_that_starts_with_100000_blanks(tmp_path):
    people = [{"p41262_a1": None}] * 100_001 + [{"p41202": "Z00|Z01", "p41262_a1": "2015-05-05"}]
    assert records(cohort_of(ukb_study(tmp_path, people))) == [(100_001, "Z01", age_on("2015-05-05"))]


def test_two_death_rows_are_one_person_and_the_earliest_day_first_date(tmp_path):
    deaths = "eid\tins_index\tdate_of_death\n1000000\t0\t05/03/2015\n1000000\t1\t04/03/2015\n"
    assert cohort_of(ukb_study(tmp_path, [{}], death=deaths)).members.select("exit_age_days", "has_died").rows() == [
        (age_on("2015-03-04"), True)
    ]


def test_each_nation_has_its_own_censoring_date(tmp_path):
    diagnosed = {"p41202": "I21", "p41262_a0": "2019-06-01"}
    cohort = cohort_of(
        ukb_study(
            tmp_path,
            [diagnosed, diagnosed | {"p54_i0": "11003"}, {"p54_i0": "11004", "p191": None}, {"p191": "2012-02-02"}],
        )
    )
    assert records(cohort) == [(0, "I21", age_on("2019-06-01"))]
    assert cohort.members["exit_age_days"].to_list() == [
        age_on(day) for day in ("2022-10-31", "2018-02-28", "2021-07-31", "2012-02-02")
    ]


def test_placeholder_dates_are_prevalent_even_when_in_the_future(tmp_path):
    people = [{"p41202": "I21", "p41262_a0": day} for day in ("2037-07-07", "1902-02-02", None)]
    assert records(cohort_of(ukb_study(tmp_path, people))) == [(i, "I21", age_on("2008-01-01")) for i in range(3)]


def test_variables_are_derived_as_documented(tmp_path):
    people = [
        {
            "p4080_i0_a0": "120",
            "p4080_i0_a1": "130",
            "p93_i0_a0": "200",
            "p6138_i0": "3|1",
            "p1558_i0": "2",
            "p189": "-3",
            "p2734_i0": "2",
        },
        {"p93_i0_a0": "141", "p6138_i0": "5|4", "p1558_i0": "-3", "p2734_i0": "-3", "p4080_i1_a0": "99"},
        {"p4080_i0_a1": "110", "p1558_i0": "4", "p2734_i0": "0", "p31": "1"},
    ]
    cohort = cohort_of(
        ukb_study(tmp_path, people, 'covariates = ["sbp", "education", "alcohol", "townsend", "children"]')
    )
    assert variables_of(cohort, "sbp", "education", "alcohol", "townsend", "children").rows() == [
        (125, "degree", "regularly", -3, 1),
        (141, "post_16", None, None, None),
        (110, "to_16", "rarely", None, None),
    ]


def test_any_field_can_be_a_covariate(tmp_path):
    people = [
        {"p21000_i0": "1001", "p6177_i0": "1|2", "p1160_i0": "7", "p738_i0": "2"},
        {"p21000_i0": "4002", "p6177_i0": "-7", "p1160_i0": "-1", "p738_i0": "4"},
    ]
    names = 'covariates = ["ethnicity", "centre", "p6177:2", "1160", "p738_i0"]'
    cohort = cohort_of(
        ukb_study(tmp_path / "told", people * 2, names + '\nnumeric = ["1160"]\nreference = { p738_i0 = 2 }')
    )
    assert variables_of(cohort, "ethnicity", "centre", "p6177:2", "1160", "p738_i0").rows()[:2] == [
        ("white", "leeds", 1, 7, "2"),
        ("black", "leeds", 0, None, "4"),
    ]
    with pytest.raises(StudyError, match="could be answer codes or amounts"):
        cohort_of(ukb_study(tmp_path / "untold", people, names))


def test_icd9_cancers_causes_of_death_and_first_occurrences(tmp_path):
    person = {
        "p40013_i0": "1749",
        "p40005_i0": "1990-01-01",
        "p40000_i0": "2015-01-01",
        "p40001_i0": "I219",
        "p131286": "2001-01-01",
        "p2443_i0": "1",
    }
    cohort = cohort_of(ukb_study(tmp_path, [person], 'covariates = ["bmi"]\n[cohort]\ndeath_causes = true'))
    assert records(cohort, "registry") == [(0, "1749", age_on("1990-01-01"))]
    assert records(cohort) == []
    assert records(cohort, "death") == [(0, "I219", age_on("2015-01-01"))]
    assert [code for _, code, _ in records(cohort, "baseline")] == ["E10", "E11", "E12", "E13", "E14", "I10"]


@pytest.mark.parametrize(
    ("settings", "files", "message"),
    [
        ('covariates = ["bmi", "height", "sbp"]', {}, r"field 50 \(Standing height\) for height.*\n.*field 4080"),
        (
            'covariates = ["bmi"]',
            {"more": "eid,p21001_i0\n1000001,30\n1000000,25.5\n"},
            "disagree on field 21001 .* for 1 people",
        ),
        (
            'covariates = ["bmi"]',
            {"more": "eid,p41270,p41280_a0\n1000000,I10,2010-01-01\n"},
            "has no row for 1 participants",
        ),
        (
            'covariates = ["bmi"]',
            {"a": "eid\tins_index\tepistart\n", "b": "eid\tins_index\tlevel\tdiag_icd10\n1000000\t0\t1\tI10\n"},
            "episode is not in hesin",
        ),
    ],
)
def test_incomplete_exports_are_refused(settings, files, message, tmp_path):
    with pytest.raises(StudyError, match=message):
        cohort_of(ukb_study(tmp_path, [{}, {}], settings, **files))


@pytest.mark.parametrize("refusal", ["-818", "-121", "-3"])
def test_a_refusal_to_answer_is_missing(refusal, tmp_path):
    answers = ["0", "1", "0", "1", refusal]
    people = [{"p20414_i0": answer, "p20544_i0": answer} for answer in answers]
    cohort = cohort_of(ukb_study(tmp_path, people, 'covariates = ["p20414", "p20544:1"]\nreference = { p20414 = 0 }'))
    assert variables_of(cohort, "p20414", "p20544:1").rows()[3:] == [("1", 1), (None, None)]


def test_the_id_is_eid_and_a_negative_one_has_withdrawn(tmp_path):
    folder = ukb_study(tmp_path, [{}, {"eid": "-1"}, {}])
    data = pl.read_csv(path := folder / "releases/1/data.csv", infer_schema=False)
    data.select(pl.col("eid").reverse().alias("mother_eid"), pl.all()).write_csv(path)
    cohort = cohort_of(folder)
    assert cohort.members["person_id"].to_list() == ["1000000", "1000002"] and cohort.flow[1]["n"] == 1


def test_a_title_that_two_fields_share_is_not_guessed(tmp_path):
    serum, nmr = {"HDL cholesterol | Instance 0": "1.4"}, {"HDL Cholesterol | Instance 0": "1.1"}
    risk_factors_only = 'covariates = ["{}"]\n[biomarkers]\nenabled = false'.format
    both = cohort_of(ukb_study(tmp_path / "hdl", [nmr | serum], risk_factors_only("hdl")))
    assert variables_of(both)["hdl"].to_list() == [1.4]
    with pytest.raises(StudyError, match=r"Calcium .* like those of the NMR or dietary field"):
        cohort_of(ukb_study(tmp_path / "diet", [{"Calcium | Instance 0": "950.5"}], risk_factors_only("calcium")))


def test_a_table_of_codes_that_is_not_standard_is_refused(tmp_path):
    standard = {"gp_clinical": "eid\tevent_dt\tread_2\n1000000\t01/02/2010\tG20..\n"}
    listed = [row["finding"] for row in cohort_of(ukb_study(tmp_path, [{}], **standard)).findings]
    assert "gp_clinical.txt: not used, as it is a standard table that the study does not ask for" in listed
    with pytest.raises(StudyError, match=r"diagnoses\.txt holds people and codes"):
        cohort_of(ukb_study(tmp_path, [{}], diagnoses="eid,code,date\n1000000,I21,2012-01-01\n"))


def test_each_reading_of_blood_pressure_is_screened(tmp_path):
    people = [{"p4080_i0_a0": str(120 + i), "p4080_i0_a1": str(122 + i) if i > 2 else "0"} for i in range(40)]
    with pytest.raises(StudyError, match=r"field 4080 .* in 3 rows, sbp"):
        cohort_of(ukb_study(tmp_path, people, 'covariates = ["sbp"]'))


def test_a_cut_off_table_of_hospital_diagnoses_is_refused(tmp_path):
    episodes = "eid\tins_index\tepistart\n1000000\t0\t2010-01-01\n1000001\t0\t2010-01-01\n"
    diagnoses = "eid\tins_index\tlevel\tdiag_icd10\n1000000\t0\t1\tI10\n"
    with pytest.raises(StudyError, match="no row for 1 of the 2 episodes"):
        cohort_of(ukb_study(tmp_path, [{}, {}], hesin=episodes, hesin_diag=diagnoses))
