import numpy as np
import polars as pl
import pyreadstat
import pytest
from support import cohort_of, records_of, variables_of, write_files

from diseasemap_assets.analyses.comorbidity.sources import discharge_source
from diseasemap_assets.outcomes.disease import Clause, Disease
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.nis import reader as nis
from diseasemap_assets.sources.nis.reader import read_nis

OMOP = {
    "person.csv": "person_id,gender_concept_id,year_of_birth\n-9000000000000000001,8532,1960\n2,8507,1950\n3,0,1950\n",
    "observation_period.csv": "person_id,observation_period_start_date,observation_period_end_date\n"
    "-9000000000000000001,2009-01-01,2012-12-31\n-9000000000000000001,2013-01-01,2015-01-01\n-9000000000000000001,2017-01-01,2020-01-01\n"
    "2,2005-01-01,2020-01-01\n3,2005-01-01,2020-01-01\n",
    "death.csv": "person_id,death_date\n2,2011-01-01\n",
    "concept.csv": 'concept_id\tconcept_name\tvocabulary_id\tconcept_code\n10\t"Odd '
    "name\tICD10CM\tI21.09\n11\tOld\tICD9CM\tE880.9\n",
    "condition_occurrence/part-0.csv": "person_id,condition_start_date,condition_source_concept_id,"
    "condition_source_value,condition_status_concept_id\n"
    "2,2010-06-01,10,x,32902\n2,2010-06-01,11,E880.9,32902\n2,2010-07-01,0, k80.2 ,32908\n2,2006-01-01,0,174.9,0\n",
    "measurement.csv": "person_id,measurement_concept_id,measurement_date,value_as_number,unit_concept_id\n"
    "2,3004501,2009-12-01,100,8840\n2,3004501,2009-03-01,200,8840\n2,3004501,2010-01-02,300,8840\n"
    "-9000000000000000001,3004501,2010-01-01,5,8753\n-9000000000000000001,3004501,2010-01-01,6,8753\n",
    "release.toml": 'format = "omop"\n[omop]\nindex_date = 2010-01-01\n',
}


def omop_cohort(folder, **changes):
    write_files(
        folder / "releases" / "1", OMOP | {name: OMOP[name].replace(*change) for name, change in changes.items()}
    )
    return cohort_of(
        write_files(folder, {"study.toml": '[risk_factors]\ncovariates = ["glucose"]\n[biomarkers]\nenabled = false'})
    )


def test_omop_follow_up_measurements_and_codes(tmp_path):
    cohort = omop_cohort(tmp_path)
    follow_up = cohort.members.select("person_id", pl.col("exit_age_days") - pl.col("entry_age_days"), "has_died")
    assert follow_up.rows() == [("-9000000000000000001", 3652, False), ("2", 365, True)]
    unbridged = omop_cohort(tmp_path / "unbridged", **{"release.toml": ("[omop]", "[omop]\nbridge_days = 0")})
    assert (unbridged.members["exit_age_days"] - unbridged.members["entry_age_days"]).to_list() == [1826, 365]
    assert variables_of(cohort)["glucose"].to_list() == pytest.approx([5.5, 5.55])
    assert sorted(records_of(cohort).select("code", "is_primary").rows()) == [
        ("1749", False),
        ("E8809", True),
        ("I2109", True),
        ("K802", False),
    ]


def test_omop_stops_when_nothing_is_primary_or_units_are_unknown(tmp_path):
    with pytest.raises(StudyError, match="marked as primary, so the risk_factors atlas would be empty"):
        omop_cohort(tmp_path / "primary", **{"condition_occurrence/part-0.csv": ("32902", "0")})
    with pytest.raises(StudyError, match="unit concepts 1234 have no conversion"):
        omop_cohort(tmp_path / "units", **{"measurement.csv": ("8753", "1234")})


LAYOUT = """Data Set Name: NIS_2099_CORE
Number of Observations: 4
Total Record Length: 21

 1-  3    Database name
NIS 2099 NIS_2099_Core   1 AGE            1    3   Num  Age in years
NIS 2099 NIS_2099_Core   2 FEMALE         4    5   Num  Indicator of sex
NIS 2099 NIS_2099_Core   3 I10_DX1        6   12   Char Diagnosis 1
NIS 2099 NIS_2099_Core   4 I10_DX2       13   19   Char Diagnosis 2
NIS 2099 NIS_2099_Core   5 ZIPINC_QRTL   20   21   Num  Income quartile
"""
STAYS = [(55, 1, "I2109", "K802", 2), (60, 0, "", "invl", 4), (-99, 1, "I10", "", 1), (80, 0, "I214", "", -9)]
FIXED = "".join(f"{age:3}{female:2}{first:7}{second:7}{income:2}\n" for age, female, first, second, income in STAYS)


def stays_in(path, layout=None):
    batches = list(read_nis(path, layout))
    codes = sorted(code for batch in batches for code in batch.codes["code"])
    return pl.concat(batch.stays for batch in batches).rows(), codes


@pytest.mark.parametrize("form", ["asc", "crlf", "csv", "parquet", "dta", "sav"])
def test_nis_as_delivered_and_converted(form, tmp_path, monkeypatch):
    monkeypatch.setattr(nis, "BATCH_ROWS", 1)
    frame = pl.DataFrame(STAYS, ["age", "female", "i10_dx1", "i10_dx2", "zipinc_qrtl"], orient="row")
    write_files(tmp_path, {"layout.txt": LAYOUT, "core.asc": FIXED, "crlf.asc": FIXED.replace("\n", "\r\n")[:-2]})
    write_files(tmp_path, {"core.csv": frame.write_csv().replace("-99", ".A")})
    frame.write_parquet(tmp_path / "core.parquet")
    pyreadstat.write_dta(frame, str(tmp_path / "core.dta"))
    pyreadstat.write_sav(frame, str(tmp_path / "core.sav"))
    path = tmp_path / ("crlf.asc" if form == "crlf" else f"core.{form}")
    expected = (
        [(55, "female", 2), (60, "male", 4), (None, "female", 1), (80, "male", None)],
        ["I10", "I2109", "I214", "K802", "invl"],
    )
    assert stays_in(path, tmp_path / "layout.txt") == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (FIXED[:-6], "line 4: a record of 16 characters where the layout has 21"),
        (FIXED.replace("invl", "invl "), "line 2: a record of 22"),
        (FIXED.replace("\n", "  \n"), "line 1: a record of 23"),
        (FIXED.replace(" 55 1", " 55 7"), "line 1, column FEMALE: not between 0 and 1"),
    ],
)
def test_a_broken_nis_file_is_refused_by_line(content, message, tmp_path):
    write_files(tmp_path, {"layout.txt": LAYOUT, "core.asc": content})
    with pytest.raises(StudyError, match=message):
        stays_in(tmp_path / "core.asc", tmp_path / "layout.txt")


def test_stays_are_limited_to_the_cohorts_ages_and_missing_codes_are_not_zero(tmp_path):
    write_files(tmp_path, {"layout.txt": LAYOUT, "core.asc": FIXED})
    clauses = {"I21": Clause(("I21",)), "I64": Clause(("I64",)), "I84+K64": Clause(("I84", "K64"))}
    clauses |= {"Procedure": Clause(("I21",), "opcs4"), "The rest": Clause(("I21", "I22"), excepted=("I21",))}
    codes = [Disease(name, (clause,)) for name, clause in clauses.items()]
    source = discharge_source(
        "nis", read_nis(tmp_path / "core.asc", tmp_path / "layout.txt"), codes, pl.Series([40 * 366, 58 * 366]), 5, 1
    )
    assert np.array_equal(source.present.toarray(), [[1, 0, 0, 0, 0]]) and source.not_comparable == {"I64", "Procedure"}


def test_omop_says_how_much_follow_up_gaps_put_at_stake(tmp_path):
    counts = {row["finding"].split(" of ")[0]: row["n"] for row in omop_cohort(tmp_path).findings}
    assert counts["Person-years gained by bridging gaps"] == 5


def test_omop_codes_of_other_vocabularies_are_no_icd10(tmp_path):
    changes = {
        "concept.csv": ("ICD9CM\tE880.9", "Read\tG20..00"),
        "condition_occurrence/part-0.csv": ("E880.9", "G20..00"),
    }
    found = records_of(omop_cohort(tmp_path, **changes)).select("vocabulary", "code").rows()
    assert sorted(found) == [("icd10", "I2109"), ("icd10", "K802"), ("icd9", "1749"), ("read2", "G20..")]
