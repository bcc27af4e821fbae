"""Lists that users write, on people made up to sit on each rule's edge."""

import re

import pytest
from clinic import EXIT, HEADER, counts, write_clinic
from support import checked, cli, context_of, run, table

from diseasemap_assets.outcomes.lists.own import read_list
from diseasemap_assets.outcomes.matching import CodeIndex
from diseasemap_assets.outcomes.vocabularies import VOCABULARIES
from diseasemap_assets.plumbing.errors import StudyError

HOSPITAL = (0, "icd10", "I21.9", 10)
COVERED = [(0, "gp", -5, EXIT)]


def listed(tmp_path, text):
    (tmp_path / "list.csv").write_text(text if text.lower().startswith("disease") else HEADER + text)
    return read_list(tmp_path / "list.csv", "icd10")


@pytest.mark.parametrize(
    ("vocabulary", "codes", "matched", "unmatched"),
    [
        ("icd10", "j12.0", "J120 J12.01", "J12 J121"),
        ("icd10", "C40-C43 Z30-Z39", "C42.1 Z3A.10 C43X", "C44"),
        ("icd9", "410-412 V01-V03 E849", "410.71 412 V02.1 E849.0", "413 041 V04 E848"),
        ("icd9", "250.0-250.1", "25000 250.13", "250 2502"),
        ("opcs4", "K40 - K42, L99-M01", "k40.1 K42X M001", "K43 K39"),
        ("read2", "G30..00 3294", "G30.. G30..11 3294.00 3294.", "g30.. G300. G30"),
        ("ctv3", "XE1Y0 G3\u2026", "XE1Y0 G3...", "Xe1Y0 XE1y0"),
        ("self_report", "1075 1076.0", "1075 1076", "10750 107"),
        ("self_report", "Heart attack | angina", "ANGINA", "heart"),
        ("snomed", "22298006", "22298006", "2229800 222980060"),
    ],
)
def test_what_a_listed_code_matches(vocabulary, codes, matched, unmatched, tmp_path):
    (disease,) = listed(tmp_path, f'It,{vocabulary},"{codes}",,,,')
    spell = VOCABULARIES[vocabulary].normalise
    index = CodeIndex(VOCABULARIES[vocabulary], filter(None, map(spell, f"{matched} {unmatched}".split())))
    assert index.matching(disease.clauses[0]) == set(map(spell, matched.split()))


def test_a_list_as_people_type_it_is_the_clean_one(tmp_path):
    clean = (
        "MI,icd10,I21,,hospital death,case,2\nMI,self_report,1075,,self_report,history,\nDeath,vital_status,death,,,,\n"
    )
    typed = (
        "Disease;Vocabulary;Codes;Except;Source;Role;Min records;Note\n"
        "MI;ICD-10;i21;NA;Death and Hospital;Case;2.0;x\n\n"
        "Death;Vital status;;;;;NA;\n"
        " mi ;Self-reported;1075;;self report;HISTORY;2;\n"
    )
    assert listed(tmp_path, typed) == listed(tmp_path, clean)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("It,icd11,I21,,,,", "line 2: icd11 is no vocabulary"),
        ("It,icd10,I21,,hospitl,,", r"hospitl \(It\) is no source"),
        ("It,icd10,I21,,,exclude,", "must be case, history or related"),
        ("It,icd10,I21,,,history,", "no row whose role is case"),
        ("It,icd10,I21,I21,,,", "also under except"),
        ("It,icd10,I21,I2!,,,", "is not an ICD-10 code"),
        ("It,icd10,I21,,,,0", "whole number from 1"),
        ("It,icd10,I21,,,,2\nIt,icd9,410,,,,3", "line 3: It has another min_records"),
        ("disease,codes,sex\nIt,I21,male\nIt,I22,both", "another sex"),
        ("It,read2,G30,,,,", "not a Read code"),
        ("It,read2,G30%,,,,", "not a Read code"),
        ("It,read2,C10E.-C10F.,,,,", "List each code"),
        ("It,self_report,1220-1223,,,,", "List each number"),
        ("It,,G30..,,,,", "needs its vocabulary"),
        ("It,icd10,I21,I12.0,,,", "I12.0, under except, is none of that row's codes"),
        ("It,icd9,42,,,,", "not an ICD-9 code"),
        ("It,opcs4,K46-K40,,,,", "not an OPCS-4 code"),
        ("It,snomed,1.12E+15,,,,", "in full"),
        ("It,vital_status,I21,,,,", "the one code of vital_status"),
    ],
)
def test_a_mistake_in_a_list_is_named(rows, message, tmp_path):
    with pytest.raises(StudyError, match=message):
        listed(tmp_path, rows)


@pytest.mark.parametrize(
    ("rows", "records", "message"),
    [
        ("It,icd10,I21,,hospital death,,", [], "It reads death records in ICD-10, and .* has none. It has hospital"),
        ("It,icd10,I21,,,,\nIt,self_report,1075,,,history,", [], "It reads self-report records"),
        ("It,icd10,I21,,,,\nIt,opcs4,K40,,,,", [], "It reads hospital records in OPCS-4"),
        ("It,vital_status,,,,,", [], "It reads deaths"),
        ("It,read2,G30..,,,,", [(0, "read2", "G30..", 5)], "does not say whom those cover"),
        ("It,icd10,I21,,,,", [(0, "icd10", "I21", 5, "regstry")], "line 3, column source: not a source"),
        ("It,self_report,1075,,,,\nB,icd10,I21,,,,", [(0, "self_report", "heart attack", 5)], "s by number"),
        ("It,self_report,angina,,,,\nB,icd10,I21,,,,", [(0, "self_report", "1075", 5)], "s by name"),
    ],
)
def test_a_definition_is_never_run_on_part_of_its_records(rows, records, message, tmp_path):
    with pytest.raises(StudyError, match=message):
        counts(write_clinic(tmp_path, rows, [HOSPITAL, *records]))


def test_records_that_no_definition_reads_and_rows_that_match_no_record_are_reported(tmp_path):
    records = [HOSPITAL, (0, "icd10", "I21", 5, "gp"), (0, "read2", "G30..", 5), (0, "ctv3", "X200E", 5)]
    output = cli(
        "check", write_clinic(tmp_path, "It,,I21 I22,,,,\nIt,icd9,410,,,,\nIt,read2,G30..,,,,", records, COVERED)
    )
    for finding in (
        "GP records in ICD-10, which no definition reads: 1",
        "no hospital records in ICD-9, so such rows match nothing",
        "Some GP records are in CTV3",
        "Listed codes that no one has (I22): 1",
        "It (1 followed; 0 prevalent): 1",
    ):
        assert finding in output


def test_death_needs_no_diagnoses(tmp_path):
    people = [{"death": 100}, {"death": EXIT + 1}, {}]
    study = write_clinic(tmp_path, "disease,vocabulary\nDeath,vital_status", [], people=people)
    assert counts(study, "n_participants", "n_cases", "person_years") == {"Death": (3, 1, (100 + 2 * EXIT) / 365.25)}


def test_an_undated_cause_of_death_is_on_the_day_of_death(tmp_path):
    study = write_clinic(tmp_path, "It,,I21,,death,,", [(0, "icd10", "I21", None, "death")], people=[{"death": 100}])
    assert counts(study, "n_cases", "person_years") == {"It": (1, 100 / 365.25)}


def test_death_causes_adds_them_to_the_rows_that_name_no_source(tmp_path):
    records = [HOSPITAL, (1, "icd10", "I21", 50, "death")]
    rows = "Default,,I21,,,,\nNamed,,I21,,hospital,,"
    assert counts(write_clinic(tmp_path, rows, records)) == {"Default": (0, 1), "Named": (0, 1)}
    study = write_clinic(tmp_path, rows, records, settings="[cohort]\ndeath_causes = true")
    assert counts(study) == {"Default": (0, 2), "Named": (0, 1)}
    assert checked(study, "diseases")["has_chapter_rule"].all()


def test_a_registry_record_by_entry_marks_its_category_but_for_an_exception(tmp_path):
    records = [(0, "icd10", "C50.1", -9, "registry"), (1, "icd10", "C44.3", -9, "registry")]
    records += [(person, "icd10", "C50.9", 9, source) for person in (0, 1) for source in ("hospital", "death")]
    rows = "Part,,C50.9,,,,\nMost,,C00-C97,C44,,,\nFatal,,C50,,death,,"
    assert counts(write_clinic(tmp_path, rows, records)) == {"Part": (1, 1), "Most": (1, 1), "Fatal": (0, 2)}


def test_cover_by_age(tmp_path):
    files = {
        "releases/1/participants.csv": "person_id,sex,entry_age,exit_age\n0,F,50,60\n1,F,50,60\n",
        "releases/1/diagnoses.csv": "person_id,code,age,vocabulary\n0,G30..,56,read\n1,G30..,52,read\n",
        "releases/1/coverage.csv": "person_id,source,start_age,end_age\n0,GP,50,54\n1,GP,50.1,\n",
    }
    study = write_clinic(tmp_path, "It,read2,G30..,,,,", [HOSPITAL], **files)
    assert counts(study, "n_not_covered", "n_cases", "person_years") == {"It": (1, 0, 4)}


def test_only_a_change_in_the_kinds_of_record_has_the_release_read_again(tmp_path):
    def version(rows):
        return context_of(write_clinic(tmp_path, rows, [HOSPITAL])).wanted.version

    assert version("A,,I21,,,,") == version("B,,K40,,,,\nC,,I10,,,,") != version("A,,I21,,,,\nA,opcs4,K40,,,,")


def test_what_the_lists_read_is_known_without_the_data(tmp_path):
    study = write_clinic(tmp_path, "", [HOSPITAL], release='coding = "labels"')
    (study / "releases/1/diagnoses.csv").unlink()
    assert list(context_of(study).wanted.kinds) == [("hospital", "labels")]


@pytest.mark.slow
def test_a_study_with_no_analysis_publishes_what_each_definition_did(tmp_path):
    records = [(person, "read2", "C10F.", 100) for person in range(50)]
    records += [(person, "icd10", "E11.9", 100 if person < 45 else 50) for person in range(30, 90)]
    records += [(90, "icd10", "E11.2", 7), *((person, "icd10", "E10", -1) for person in range(91, 111))]
    rows = "Diabetes,icd10,E11,,,,\nDiabetes,read2,C10F.,,,,\nDiabetes,icd10,E10,,,related,"
    spells = [(person, "gp", -5, 500) for person in range(160)]
    assert "new cases of the one listed disease" in " ".join(
        run(write_clinic(tmp_path, rows, records, spells, [{}] * 200)).split()
    )

    def by(name, column):
        return dict(table(tmp_path, name)[column, "n_cases"].rows())

    assert by("outcome_first_sources", "sources") == {"gp": 30, "hospital gp": 15, "hospital": 46}
    assert by("outcome_overlap", "sources") == {"gp": 30, "hospital gp": 20, "hospital": 41}
    assert by("outcome_codes", "code") == {"C10F.": 45, "E119": 60, "E112": 1}
    assert by("outcome_onsets", "age") == {60: 91}
    page = (tmp_path / "results/1/report.html").read_text()
    text = re.sub(r"(<[^>]*>|\s)+", " ", page[page.index("Its definition, and what that did") :])
    for row in (
        "Related ICD-10 Hospital E10",
        "a source of its cases 40",
        "a related record by entry 20",
        "GP only 30",
    ):
        assert row in text
    assert "E119 Type 2" in text and "E112" not in page
