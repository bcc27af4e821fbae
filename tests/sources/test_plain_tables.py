import gzip
import io

import polars as pl
import pytest
import xlsxwriter
from support import cli, cohort_of, context_of, records_of, variables_of, write_files

from diseasemap_assets.outcomes.vocabularies.builtin import builtin_list
from diseasemap_assets.outcomes.vocabularies.icd10 import categories, chapter
from diseasemap_assets.plumbing.errors import StudyError

SETTINGS = '[risk_factors]\ncovariates = ["bmi", "smoking"]\n[biomarkers]\nenabled = false\n'
PEOPLE = """person_id,sex,birth_date,entry_date,exit_date,bmi,smoking
007,female,1950-01-15,2008-03-04,2020-01-31,27.5,never
7,male,1960-06-15,2009-05-06,2019-02-03,31.25,current
9223372036854775807,male,1955-02-15,2007-11-20,2020-01-31,,never
9223372036854775806,female,1945-12-15,2008-08-08,2015-07-01,22,never
"""
DIAGNOSES = "person_id,code,date,primary\n007,I21.0,2012-04-25,1\n7,K80,2010-01-02,0\n9223372036854775806,J44,,1\n"
DISEASES = "disease,codes,category,sex\nHeart,I21 I22,acute,both\nGallstones,K80,chronic,female\n"


def study_with(folder, release="", **files):
    files = {name.replace("_", "."): content for name, content in files.items()}
    for stem, content in (("participants", PEOPLE), ("diagnoses", DIAGNOSES), ("diseases", DISEASES)):
        files |= {} if any(name.startswith(stem) for name in files) else {f"{stem}.csv": content}
    placed = {name if name.startswith("diseases") else f"releases/1/{name}": content for name, content in files.items()}
    return write_files(
        folder, placed | {"study.toml": SETTINGS, "releases/1/release.toml": f'format = "tables"\n{release}'}
    )


def everything(folder):
    cohort = cohort_of(folder)
    return (
        cohort.members.rows(),
        cohort.variables.rows(),
        sorted(records_of(cohort).rows()),
        context_of(folder).lists,
    )


def with_header(text, change):
    header, rest = text.split("\n", 1)
    return f"{change(header)}\n{rest}"


def workbook(text):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        book.add_worksheet("Notes").write(0, 0, "About this file")
        sheet = book.add_worksheet()
        for number, line in enumerate(text.splitlines(), 2):
            sheet.write_row(
                number, 0, [float(cell) if cell in ("7", "27.5", "22", "1", "0") else cell for cell in line.split(",")]
            )
    return content.getvalue()


def parquet(text):
    content = io.BytesIO()
    pl.read_csv(text.encode(), try_parse_dates=True, schema_overrides={"person_id": pl.String}).write_parquet(content)
    return content.getvalue()


FORMS = {
    "semicolons and decimal commas": (
        "csv",
        lambda text: text.replace(",", ";").replace("27.5", "27,5").replace("31.25", "31,25"),
    ),
    "tabs": ("tsv", lambda text: text.replace(",", "\t")),
    "a BOM and CRLF": ("csv", lambda text: "\ufeff" + text.replace("\n", "\r\n")),
    "UTF-16": ("txt", lambda text: text.replace(",", "\t").encode("utf-16")),
    "a Windows title": ("csv", lambda text: f"Cohorte générale \u2013 2020\n\n{text}".encode("cp1252")),
    "header case and spaces": (
        "csv",
        lambda text: with_header(text, lambda line: line.upper().replace("_", " ").replace(",", " , ")),
    ),
    "empty rows": ("csv", lambda text: text.replace("\n", "\n\n" + "," * text.split("\n")[0].count(",") + "\n  \n")),
    "no last newline": ("csv", str.rstrip),
    "quotes": ("csv", lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines())),
    "spellings": (
        "csv",
        lambda text: (
            text.replace("female", "F").replace(",male", ",Male").replace("never", " Never", 1).replace(",,", ",NA,")
        ),
    ),
    "day first": ("csv", lambda text: pl.Series([text]).str.replace_all(r"(\d{4})-(\d\d)-(\d\d)", "$3/$2/$1").item()),
    "gzip": ("csv_gz", lambda text: gzip.compress(text.encode())),
    "a workbook": ("xlsx", workbook),
    "Parquet": ("parquet", parquet),
}


@pytest.mark.parametrize("form", FORMS)
def test_files_as_people_save_them_give_the_same_cohort(form, tmp_path):
    end, change = FORMS[form]
    files = {f"participants_{end}": change(PEOPLE), f"diagnoses_{end}": change(DIAGNOSES)}
    files |= {f"diseases_{end}": change(DISEASES)} if end in ("csv", "xlsx") else {}
    assert everything(study_with(tmp_path / "changed", **files)) == everything(study_with(tmp_path / "clean"))


def test_long_ids_and_leading_zeros_are_kept(tmp_path):
    cohort = cohort_of(study_with(tmp_path))
    assert cohort.members["person_id"].to_list() == ["007", "7", "9223372036854775806", "9223372036854775807"]
    assert sorted(records_of(cohort).select("member", "code").rows()) == [(0, "I210"), (1, "K80"), (2, "J44")]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"participants_csv": PEOPLE + PEOPLE.splitlines()[1]}, r"line 6, column person_id: a duplicate id.*\(1 such"),
        (
            {"participants_csv": PEOPLE.replace(",31.25,current", "")},
            "participants.csv, line 3: 5 cells where the header has 7",
        ),
        ({"participants_csv": PEOPLE[:-20]}, "participants.csv, line 5: 5 cells"),
        (
            {"participants_csv_gz": gzip.compress(PEOPLE.encode())[:-20]},
            "participants.csv.gz cannot be read: it is cut off",
        ),
        (
            {"participants_csv": PEOPLE.replace("current", '"current')},
            "quotation mark in column smoking is never closed",
        ),
        ({"participants_xlsx": b"not a workbook"}, "participants.xlsx cannot be read"),
        ({"participants_parquet": parquet(PEOPLE)[:-9]}, "participants.parquet cannot be read"),
        ({"participants_csv": ""}, "no header with a column named person_id"),
        ({"participants_csv": PEOPLE.replace("exit_date", "last")}, "no column named exit_date"),
        (
            {"participants_csv": PEOPLE.replace("bmi", "weight")},
            "bmi, which risk_factors.covariates asks for, is in no file",
        ),
        ({"participants_csv": PEOPLE.replace(",male", ",1").replace("female", "0")}, "line 2, column sex.*sex_codes"),
        ({"participants_csv": PEOPLE.replace("9223372036854775807", "9.22337E+18")}, "line 4.*rounded"),
        ({"participants_csv": PEOPLE.replace("27.5", '"27,500"').replace("31.25", "31")}, "decimals or thousands"),
        ({"participants_csv": PEOPLE.replace("31.25", "3l.25")}, "line 3, column bmi: not a number"),
        (
            {"diagnoses_csv": DIAGNOSES.replace("2012-04-25", "05/04/2012")},
            "line 2, column date: a date that could be day-first",
        ),
        (
            {"diagnoses_csv": DIAGNOSES.replace("2012-04-25", "25/04/2012").replace("2010-01-02", "01/22/2010")},
            "column date: not a date",
        ),
        ({"diagnoses_csv": "person_id,code,date\n8,I21,2012-01-01\n"}, "No diagnosis .* is usable"),
        ({"diagnoses_csv": DIAGNOSES.replace(",1\n", ",0\n")}, 'marked as primary.*position = "any"'),
        ({"extra_csv": "person_id,bmi\n007,28\n7,31.25\n"}, "disagree on bmi for 1 people"),
        ({"diseases_csv": DISEASES.replace("K80", "")}, "line 3: Gallstones has a blank code"),
        ({"diseases_csv": DISEASES.replace("K80", "gall")}, "line 3: GALL .* is not an ICD-10 code"),
    ],
)
def test_broken_files_are_refused_by_place_and_never_by_value(files, message, tmp_path):
    with pytest.raises(StudyError, match=message) as refusal:
        everything(study_with(tmp_path, **files))
    assert not any(value in str(refusal.value) for value in ("92233720368547758", "3l.25", "2012-04-25", "05/04/2012"))


def test_an_ambiguous_date_follows_the_stated_order(tmp_path):
    diagnoses = DIAGNOSES.replace("2012-04-25", "05/04/2012")
    ages = [
        records_of(cohort_of(study_with(tmp_path / order, f'date_order = "{order}"', diagnoses_csv=diagnoses))).filter(
            code="I210"
        )["age_days"][0]
        for order in ("day_first", "month_first")
    ]
    assert ages[1] - ages[0] == 29


def test_input_past_a_limit_is_refused(tmp_path):
    with pytest.raises(StudyError, match="line of over 8 MB"):
        cohort_of(study_with(tmp_path / "line", participants_csv="x" * 9_000_000))
    with pytest.raises(StudyError, match="over 100,000 columns"):
        cohort_of(study_with(tmp_path / "columns", participants_csv="person_id" + ",x" * 100_000 + "\n"))


def test_extra_tables_and_id_lists(tmp_path):
    folder = study_with(tmp_path, diet_csv="Person ID,Diet\n7,vegan\n007,mixed\n")
    write_files(
        folder, {"releases/1/diagnoses.csv": DIAGNOSES.replace(",0", ",1"), "w1_20200101.csv": "9223372036854775807\n"}
    )
    lists = {"in.txt": "007\n7\n9223372036854775807\n", "out.csv": "person_id,why\n007,moved\n"}
    write_files(
        folder,
        lists
        | {
            "study.toml": SETTINGS.replace("bmi", "diet")
            + 'reference = { diet = "vegan" }\n[cohort]\ninclude = ["in.txt"]\nexclude = ["out.csv"]'
        },
    )
    cohort = cohort_of(folder)
    assert [step["n"] for step in cohort.flow] == [4, 1, 1, 1, 0, 0, 1]
    assert variables_of(cohort)["diet"].to_list() == ["vegan"]


def test_check_says_what_is_odd(tmp_path):
    diagnoses = DIAGNOSES + "8,I21,2012-01-01,1\n7,???,2012-01-01,1\n7,K80,2010-01-02,0\n"
    people = PEOPLE.replace("bmi", "height").replace("27.5", "165").replace("31.25", "180").replace(",22,", ",170,")
    folder = study_with(tmp_path, diagnoses_csv=diagnoses, participants_csv=people)
    output = cli("check", write_files(folder, {"study.toml": SETTINGS.replace("bmi", "height")}))
    for finding in (
        "participants.csv: participants",
        "no participant, left out: 1",
        "placed in ICD-10: 1",
        "counted once: 1",
        "placeholder), taken as prevalent: 1",
        "height (numeric): 1 (25.0%)",
        "Gallstones is of females only; the other sex has: 1",
    ):
        assert finding in output
    assert not (folder / ".diseasemap").exists()


def test_code_ranges_and_separators(tmp_path):
    listed = everything(
        study_with(tmp_path, diseases_csv='disease,codes\nBowel,"c18 - C20; C21.1,C21.2"\nPart,J12.0-J12.2\n')
    )[-1]
    assert [disease.codes for disease in listed["risk_factors"]] == [
        ("C18", "C19", "C20", "C211", "C212"),
        ("J120", "J121", "J122"),
    ]


def test_the_builtin_list_covers_icd10_once_and_follows_the_papers_chapters():
    diseases = builtin_list(is_by_chapter=True)
    codes = [code for disease in diseases for code in disease.codes]
    assert len(codes) == len(set(codes)) and {code[:3] for code in codes} == set(categories())
    assert all(disease.is_excluded for disease in diseases if disease.name[0] in "OPQTUVWXYZ")
    assert all(bool(disease.reason) == disease.is_excluded and disease.title for disease in diseases)
    assert [disease.name for disease in diseases if len(set(map(chapter, disease.codes))) > 1] == ["I84+K64"]
    by_name = {disease.name: disease for disease in diseases}
    assert (by_name["C61"].sex, by_name["N39.0"].category, by_name["R07"].category) == ("male", "infection", "unknown")


def test_numbers_in_a_workbook_keep_every_digit(tmp_path):
    content, values = io.BytesIO(), [1 / 3, 2.5e-11]
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        rows = [["person_id", "sex", "entry_age", "exit_age", "bmi", "smoking"], ["007", "F", 50, 60, "NA", "never"]]
        for number, row in enumerate(rows + [[i, "M", 50, 60, bmi, "never"] for i, bmi in enumerate(values, 7)]):
            sheet.write_row(number, 0, row)
    diagnoses = "person_id,code,age\n7,I21,55\n"
    cohort = cohort_of(study_with(tmp_path, participants_xlsx=content.getvalue(), diagnoses_csv=diagnoses))
    assert cohort.members["person_id"].to_list() == ["007", "7", "8"]
    assert variables_of(cohort)["bmi"].to_list() == [
        None,
        *(pytest.approx(value, rel=1e-15, abs=0) for value in values),
    ]


def test_a_diagnosis_on_the_last_day_counts_however_many_digits_each_file_has(tmp_path):
    # At 18,362.49 days the last digit decides which way an age rounds.
    age = 18_362.49 / 365.25
    people = f"person_id,sex,entry_age,exit_age,death_age,bmi,smoking\n1,F,50,{age - 1e-9},{age + 1e-9},25,never\n"
    diagnoses = f"person_id,code,age\n1,I21,{age + 1e-9}\n1,K80,{age + 0.003}\n"
    cohort = cohort_of(study_with(tmp_path, participants_csv=people, diagnoses_csv=diagnoses))
    assert records_of(cohort).select("code", "age_days").rows() == [("I21", 18362)] and cohort.members["has_died"].all()
