"""GP records, operations, self-reports and SNOMED concepts, as UK Biobank and OMOP hold them."""

import pytest
from clinic import COUNT_ONLY, HEADER, counts
from support import write_files

from diseasemap_assets.plumbing.errors import StudyError


def tabs(text):
    return "\n".join(line.strip().replace(",", "\t") for line in text.split(";"))


NATIONS = "england = {}\nscotland = {}\nwales = 2012-01-01\n"
UKB = {
    # All enter on 2010-01-01. The third is in Scotland.
    "data.csv": "eid,p31,p34,p53_i0,p54_i0,p40000_i0,p20002_i0_a0,p20008_i0_a0,p20002_i2_a0,p20008_i2_a0\n"
    "1,0,1950,2010-01-01,11010,,1075,2010.5,,\n"
    "2,0,1950,2010-01-01,11010,2011-01-01,,,1075,2010.5\n"
    "3,0,1950,2010-01-01,11004,2011-01-01,,,1075,-1\n",
    "hesin.txt": tabs(
        "eid,ins_index,epistart,admidate; 1,0,01/02/2010,01/02/2010; 1,1,03/02/2010,01/02/2010;"
        "2,0,01/02/2010,01/02/2010; 2,1,,13/02/2010"
    ),
    "hesin_diag.txt": tabs("eid,ins_index,level,diag_icd10; 1,0,1,J45; 1,1,1,J450; 2,0,1,J45; 2,1,2,J45"),
    "hesin_oper.txt": tabs("eid,ins_index,level,opdate,oper4; 1,1,1,,K401; 2,0,2,11/02/2010,K401"),
    "death_cause.txt": tabs("eid,ins_index,level,cause_icd10; 2,0,1,I64; 3,0,2,I64"),
    "gp_clinical.txt": tabs(
        "eid,data_provider,event_dt,read_2,read_3; 1,3,11/01/2010,,XE1Y0; 2,1,02/02/1902,Eu32.,; 3,2,21/01/2010,Eu32.,"
    ),
    "gp_registrations.txt": tabs(
        "eid,data_provider,reg_date,deduct_date; 1,3,02/02/1902,04/01/2010; 1,3,05/01/2010,07/07/2037;"
        "2,1,01/01/2010,; 3,2,01/01/1990,"
    ),
    "release.toml": 'format = "ukb"\n[censoring]\n'
    + NATIONS.format("2012-01-01", "2012-01-01")
    + "[censoring.death]\n"
    + NATIONS.format("2013-01-01", "2010-12-31")
    + "[censoring.gp]\nengland = 2011-06-01\nscotland = 2010-01-06\n",
}
DEPRESSION = "It,read2,Eu32.,,,,\nIt,ctv3,XE1Y0,,,,"


def outcome(folder, release, rows, /, without=(), **changes):
    """The prevalent, the cases and the days at risk."""
    files = {name: text for name, text in release.items() if name.split(".")[0] not in without}
    for stem, change in changes.items():
        name = next(name for name in files if name.split(".")[0] == stem)
        assert change[0] in files[name]
        files[name] = files[name].replace(*change)
    write_files(folder / "releases" / "1", files)
    write_files(folder, {"study.toml": COUNT_ONLY, "diseases.csv": HEADER + rows})
    n_prevalent, n_cases, years = counts(folder, "n_prevalent", "n_cases", "person_years")["It"]
    return n_prevalent, n_cases, round(years * 365.25)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (DEPRESSION, (1, 1, 10 + 5)),
        ("It,icd10,J45,,,,2", (0, 1, 730 + 43 + 365)),
        ("It,opcs4,K40,,,,", (0, 2, 33 + 41 + 365)),
        ("It,icd10,I64,,death,,", (0, 1, 730 + 365 + 364)),
        ("It,self_report,1075,,,,", (2, 1, 182)),
    ],
)
def test_each_source_of_uk_biobank(rows, expected, tmp_path):
    assert outcome(tmp_path, UKB, rows) == expected


def test_a_providers_own_date_and_labels_in_place_of_codes(tmp_path):
    by_provider = {"release": ("england = 2011-06-01", "1 = 2011-06-01\nengland_tpp = 2010-01-08")}
    labels = {"gp_clinical": ("02/02/1902", "Code has event date matching participant's date of birth")}
    labels["gp_registrations"] = ("\t2\t", "\tScotland\t")
    assert outcome(tmp_path, UKB, DEPRESSION, **by_provider, **labels) == (1, 0, 7 + 5)
    with_coding = UKB | {"coding6.tsv": tabs("coding,meaning; 1075,heart attack")}
    assert outcome(tmp_path, with_coding, "It,self_report,1075,,,,", data=(",1075,", ",heart attack,")) == (2, 1, 182)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (DEPRESSION, {"without": ["gp_registrations"]}, "the gp_registrations table for It"),
        (DEPRESSION, {"release": ("scotland = 2010-01-06", "")}, "no date for provider 2 .* Add scotland"),
        (DEPRESSION, {"gp_clinical": ("21/01/2010", "soon")}, r"line 4, column event_dt: not a date.*\(1 such cell"),
        (
            "It,icd10,I64,,death,,",
            {"release": ("censoring.death", "censoring.registry")},
            r"needs \[censoring.death\] for It",
        ),
        (DEPRESSION, {"release": ("2011-06-01\nscotland = 2010", "2001-06-01\nscotland = 2001")}, "cover no one"),
        ("It,icd10,C50,,registry,,", {}, r"field 40006 .* for It"),
        ("It,opcs4,K40,,,,", {"without": ["hesin_oper"]}, "41272 .* for It, or the hesin_oper table"),
        ("It,opcs4,K40,,,,", {"without": ["hesin", "hesin_diag"]}, "line 2, column oper4: an operation with no date"),
    ],
)
def test_what_a_definition_needs_of_uk_biobank_is_named(rows, options, message, tmp_path):
    with pytest.raises(StudyError, match=message):
        outcome(tmp_path, UKB, rows, **options)


def test_a_table_of_another_applications_people_is_refused(tmp_path):
    strangers = {"gp_clinical.txt": tabs("eid,event_dt,read_2,read_3" + ";9,11/01/2010,Eu32.,XE1Y0" * 11)}
    with pytest.raises(StudyError, match=r"gp_clinical.*no record has the id of a participant"):
        outcome(tmp_path, UKB | strangers, DEPRESSION)


def test_summary_fields_cannot_count_records(tmp_path):
    release = {"data.csv": "eid,p31,p34,p53_i0,p40000_i0,p41270,p41280_a0\n1,0,1950,2010-01-01,,J45,2011-01-01\n"}
    release["release.toml"] = UKB["release.toml"].split("[censoring.death]")[0]
    assert outcome(tmp_path, release, "It,icd10,J45,,,,1") == (0, 1, 365)
    with pytest.raises(StudyError, match="hold only the first date of each code"):
        outcome(tmp_path, release, "It,icd10,J45,,,,2")


OMOP = {
    "person.csv": "person_id,gender_concept_id,year_of_birth\n1,8532,1950\n2,8532,1950\n3,8532,1950\n",
    "observation_period.csv": "person_id,observation_period_start_date,observation_period_end_date\n"
    + "".join(f"{person},2010-01-01,2010-04-11\n" for person in (1, 2, 3)),
    "concept.csv": "concept_id,vocabulary_id,concept_code\n10,SNOMED,22298006\n11,SNOMED,57054005\n"
    "12,SNOMED,232717009\n20,ICD10,I25.2\n21,OPCS4,K40.1\n",
    "concept_ancestor.csv": "ancestor_concept_id,descendant_concept_id\n10,11\n",
    "condition_occurrence.csv": "person_id,condition_start_date,condition_concept_id,condition_source_value,"
    "visit_occurrence_id\n1,2010-01-11,10,,7\n1,2010-01-12,10,,7\n2,2010-01-21,11,,8\n2,2010-01-22,11,,9\n",
    "observation.csv": "person_id,observation_date,observation_concept_id,observation_source_concept_id\n"
    "3,2010-01-31,0,20\n",
    "procedure_occurrence.csv": "person_id,procedure_date,procedure_concept_id,procedure_source_concept_id\n"
    "1,2010-01-06,12,21\n",
    "release.toml": 'format = "omop"\n[omop]\nindex_date = "observation_start"\n',
}


@pytest.mark.parametrize(
    ("rows", "options", "expected"),
    [
        ("It,snomed,22298006,,,,", {}, (2, 10 + 20 + 100)),
        ("It,snomed,10,,,,", {}, (2, 10 + 20 + 100)),
        ("It,snomed,10,,,,", {"without": ["concept"]}, (2, 10 + 20 + 100)),
        ("It,snomed,22298006,57054005,,,", {}, (1, 10 + 100 + 100)),
        ("It,snomed,22298006,,,,", {"without": ["concept_ancestor"]}, (1, 10 + 100 + 100)),
        ("It,snomed,22298006,,,,2", {}, (1, 100 + 21 + 100)),
        ("It,snomed,22298006,,,,2", {"condition_occurrence": (",7\n", ",0.0\n")}, (2, 11 + 21 + 100)),
        ("It,snomed,22298006,,,,", {"concept": ("22298006", "22298006.0")}, (2, 10 + 20 + 100)),
        ("It,snomed,232717009,,,,", {}, (1, 5 + 100 + 100)),
        ("It,opcs4,K40,,,,", {}, (1, 5 + 100 + 100)),
        ("It,icd10,I25,,,,", {"condition_occurrence": (",,", ",E11,")}, (1, 100 + 100 + 30)),
    ],
)
def test_each_table_of_omop(rows, options, expected, tmp_path):
    assert outcome(tmp_path, OMOP, rows, **options) == (0, *expected)


def test_a_number_that_is_a_snomed_code_and_another_concepts_id_is_refused(tmp_path):
    clash = {"concept": ("232717009", "11")}
    with pytest.raises(StudyError, match="write sct:11 for the code or omop:11 for the id"):
        outcome(tmp_path, OMOP, "It,snomed,11,,,,", **clash)
    assert outcome(tmp_path, OMOP, "It,snomed,sct:11,,,,", **clash) == (0, 1, 205)
    assert outcome(tmp_path, OMOP, "It,snomed,omop:11,,,,", **clash) == (0, 1, 220)
