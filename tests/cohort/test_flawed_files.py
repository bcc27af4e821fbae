"""A flawed file gives the clean result, or a refusal whose advice gives it."""

import re

import polars as pl
import pytest
from flawed import (
    DIAGNOSES,
    END,
    N_PEOPLE,
    PEOPLE,
    SETTINGS,
    changed,
    cohort,
    findings,
    read,
    with_records,
    write_study,
)
from hypothesis import given
from hypothesis import strategies as st
from support import checked, cli, cohort_of, records_of, variables_of, write_files

from diseasemap_assets.cohort import diagnoses
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.files import delimited, long_tables

CLEAN = read()
LIVING = [row for row in range(N_PEOPLE) if row % 10 != 9]
some_people = st.sets(st.integers(0, N_PEOPLE - 1), min_size=1, max_size=15)
some_records = st.sets(st.integers(0, len(DIAGNOSES) - 1), min_size=1, max_size=30)


def refusal(*tables, **options):
    with pytest.raises(StudyError) as refused:
        read(*tables, **options)
    return str(refused.value)


def read_or_refused(*tables, **options):
    try:
        return read(*tables, **options)
    except StudyError as error:
        return str(error)


FLAWED_VALUES = [
    *(("bmi", text) for text in ("999", "9999", "-1", "-9", "0", "2700", "unknown", "Prefer not to answer", "n/a")),
    *(("chol", text) for text in ("220", "99.9", "-818", "<0.3", "haemolysed", "Inf")),
    *(("diabetes", text) for text in ("7", "9", "-3", "don't know")),
    *(("smoking", text) for text in ("Prefer not to answer", "-9", "999", "?")),
]


@given(st.sampled_from(FLAWED_VALUES), some_people)
@pytest.mark.slow
def test_a_value_that_is_none_is_never_fitted(flaw, rows):
    name, text = flaw
    people, blank = changed(PEOPLE, rows, **{name: text}), read(changed(PEOPLE, rows, **{name: None}))
    if isinstance(found := read_or_refused(people), str):
        assert "participants.csv" in found and f"column {name}" in found and f"[variables.{name}]" in found
        assert re.search(rf"\b{len(rows)} (such )?(row|cell)", found)
        advice = re.search(r"(missing|range) = \[[-\d., ]+\]", found)
        settled = f"[variables.{name}]\n" + (advice[0] if advice else f'missing = ["{text}"]')
        found = read(people, settings=SETTINGS + settled)
    assert found == blank


def test_readings_get_their_number_and_an_extreme_can_be_real():
    people = changed(changed(PEOPLE, [0], chol="< 2.5"), [1], chol="220")
    settled = '[variables.chol]\nreadings = { "<2.5" = 2 }\nextremes = "real"'
    assert variables_of(cohort(people, settings=SETTINGS + settled))["chol"][:2].to_list() == [2, 220]
    assert "names chl, which is in no model" in refusal(settings=SETTINGS + "[variables.chl]\nmissing = [9]")


@pytest.mark.parametrize("text", [None, "9999-12-31", "2099-12-31", "1900-01-01", "2050-01-01"])
def test_the_living_need_a_true_exit(text):
    people = changed(PEOPLE, LIVING, exit_date=text)
    assert re.search(rf"column exit_date.* in {len(LIVING)} rows.*censor_date", refusal(people))
    if text != "2050-01-01":
        assert read(people, release=f"censor_date = {END}") == CLEAN


@pytest.mark.parametrize("text", ["1900-01-01", "1899-12-30", "9999-12-31"])
def test_a_placeholder_death_is_no_death(text):
    assert read(changed(PEOPLE, LIVING, death_date=text)) == CLEAN


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"birth_date": "2015-01-01"}, "entry is before birth in 2 rows"),
        ({"birth_date": "1858-01-01"}, "entry is at an age over 122 in 2 rows"),
        ({"entry_date": "1970-01-01"}, "like a placeholder, in 2 rows"),
        ({"death_date": "1930-01-01"}, "death is before birth in 2 rows"),
    ],
)
def test_impossible_times_are_refused_until_those_people_are_excluded(cells, message):
    people = changed(PEOPLE, [0, 1], **cells)
    assert message in refusal(people)
    excluded = {"settings": SETTINGS + '[cohort]\nexclude = ["releases/1/out.txt"]', "more": {"out.txt": "1\n2\n"}}
    assert read(people, **excluded) == read(**excluded)


def test_whole_years_of_age_lose_no_day():
    ages = pl.DataFrame({"entry_age": [50, 51, 52, 53], "exit_age": 54})
    people = PEOPLE[:4].drop("birth_date", "entry_date", "exit_date", "death_date").hstack(ages)
    found = cohort(people, "person_id,code,age\n1,I21,53.5\n", settings=SETTINGS + 'reference = { smoking = "never" }')
    assert found.members["entry_age_days"].to_list() == [18263, 18628, 18993, 19358]


def test_shifted_dates_keep_ages_and_make_no_birth_strata():
    def shifted(table):
        dates = pl.selectors.ends_with("date").str.to_date()
        return table.with_columns(dates + pl.duration(days=65_000))

    found, clean = cohort(shifted(PEOPLE), shifted(DIAGNOSES)), cohort()
    assert found.members.drop("birth_year").equals(clean.members.drop("birth_year"))
    assert sorted(records_of(found).rows()) == CLEAN[2] and found.members["birth_year"].count() == 0


@given(some_records, st.sampled_from(['"', '"ward 3', 'a 5" cut']), st.booleans())
@pytest.mark.slow
def test_a_stray_quotation_mark_swallows_no_row(rows, note, is_last):
    notes = changed(DIAGNOSES.with_columns(note=pl.lit("ward")), rows, note=note)
    table = notes if is_last else notes.select("person_id", "note", "code", "date")
    found = read_or_refused(PEOPLE, table.write_csv(quote_style="never"))
    assert found == CLEAN or ("diagnoses.csv, line" in found and "quot" in found)


def test_a_note_with_a_line_break_is_no_flaw():
    assert read(PEOPLE, changed(DIAGNOSES, [3, 9], note="seen twice,\nand sent home")) == CLEAN


@given(some_records, st.sampled_from([" ", ";", ", ", "|", "/", " and ", " + "]))
@pytest.mark.slow
def test_every_code_in_a_cell_counts(rows, between):
    is_joined = pl.int_range(pl.len()).is_in(list(rows))
    joined = DIAGNOSES.with_columns(code=pl.when(is_joined).then(f"R07.4{between}" + pl.col("code")).otherwise("code"))
    apart = pl.concat([DIAGNOSES, DIAGNOSES.filter(is_joined).with_columns(code=pl.lit("R07.4"))])
    assert read(PEOPLE, joined) == read(PEOPLE, apart)


@given(st.sampled_from(["{:d}", "{:d}.0", "{:.2f}", "{:010d}"]), some_people)
@pytest.mark.slow
def test_ids_match_however_a_spreadsheet_saved_them(form, withdrawn):
    def saved(ids):
        return [form.format(int(person)) for person in ids]

    ids = PEOPLE["person_id"].gather(sorted(withdrawn))
    diagnoses = DIAGNOSES.with_columns(person_id=pl.Series(saved(DIAGNOSES["person_id"])))
    found = read(PEOPLE, diagnoses, more={"withdraw12345_80_20231013.txt": "\n".join(saved(ids))})
    assert found == read(PEOPLE.filter(~pl.col("person_id").is_in(ids.implode())))


def test_ids_with_another_prefix_are_neither_matched_nor_lost():
    assert "diagnoses.csv, column person_id: in 2 rows" in refusal(
        PEOPLE, changed(DIAGNOSES, [0, 1], person_id="P000001")
    )
    assert "withdrawals: in 1 rows" in refusal(more={"withdrawals.csv": "ID-7\n"})


def test_deaths_and_people_in_another_table_are_not_passed_over():
    assert read(PEOPLE.rename({"death_date": "Date of death"})) == CLEAN
    assert "holds deaths" in refusal(PEOPLE.drop("death_date"), more={"deaths.csv": PEOPLE["person_id", "death_date"]})
    assert "name it participants_2" in refusal(PEOPLE[:300], more={"participants_wales.csv": PEOPLE[300:]})
    assert read(PEOPLE[:300], more={"participants_2.csv": PEOPLE[300:]}) == CLEAN


def test_national_editions_are_icd10():
    assert read(PEOPLE, DIAGNOSES.with_columns(vocabulary=pl.lit("ICD-10-GM"))) == CLEAN


def test_a_second_wave_is_no_list_of_withdrawals():
    wave = PEOPLE.select("person_id", weight=70)
    assert read(more={"w2_2014.csv": wave}) == CLEAN
    assert "named like a list of withdrawals" in refusal(more={"alcohol_withdrawal.csv": wave})


@given(st.integers(1, len(DIAGNOSES) - 1), st.sampled_from(["diagnoses_2.csv", "Diagnoses-part2.csv"]))
@pytest.mark.slow
def test_diagnoses_may_come_in_parts(cut, name):
    assert read(PEOPLE, DIAGNOSES[:cut], more={name: DIAGNOSES[cut:]}) == CLEAN


def test_every_file_is_used_listed_or_refused():
    more = {"gp.csv": DIAGNOSES, "notes.pdf": "x", "bulk/000007_20227_2_0.zip": "x"}
    assert re.search(r'gp.csv holds people and codes.*ignore = \["gp.csv"\]', refusal(more=more))
    listed = "\n".join(findings(cohort(more=more, release='ignore = ["gp.csv"]')))
    assert "gp.csv: not used, as ignore" in listed and "notes.pdf: not used, as it is not a table" in listed
    assert "[id]_[id]_2_0.zip: not used" in listed and "000007" not in listed


def test_an_unknown_column_of_a_disease_list_is_refused_and_a_note_is_not(tmp_path):
    write_files(write_study(tmp_path), {"diseases.csv": "disease,codes,min_codes\nI21,I21,2\n"})
    assert "has the column min_codes" in cli("check", tmp_path, ok=False)
    write_files(tmp_path, {"diseases.csv": "disease,codes,Notes,# by\nI21,I21,new,me\n"})
    n_without = N_PEOPLE - DIAGNOSES["person_id"].n_unique()
    assert f"no record at all: {n_without}" in cli("check", tmp_path)


def test_a_setting_with_no_effect_is_named():
    remarks = findings(cohort(settings=SETTINGS + "[map]\nseeds = 3"))
    assert "[map] does not run, so these of its settings have no effect: seeds." in remarks


def test_one_mans_answer_to_a_question_for_women_drops_no_man():
    women = PEOPLE.with_columns(parous=pl.when(sex="F").then("diabetes"))
    settings = SETTINGS.replace('"bmi",', '"bmi", "parous",')
    assert read(changed(women, [1], parous="1"), settings=settings) == read(women, settings=settings)
    assert 'sex = "female"' in refusal(changed(women, range(1, 41, 2), parous="1"), settings=settings)


@pytest.mark.parametrize(("code", "vocabulary"), [("G20..00", "Read"), ("C10F.", "read2"), ("E849.0", "ICD-9")])
def test_a_code_is_read_only_in_its_own_vocabulary(code, vocabulary):
    def in_icd10(found):
        members, variables, records = found
        return members, variables, [record for record in records if "icd10" in record]

    assert in_icd10(read(PEOPLE, with_records(range(50), code, "2012-01-01", vocabulary=vocabulary))) == CLEAN
    unstated = read_or_refused(PEOPLE, with_records(range(50), code, "2012-01-01"))
    assert "vocabulary" in unstated or in_icd10(unstated) == CLEAN


def test_a_code_that_could_be_of_either_icd_is_refused_among_icd9():
    mixed = pl.concat([with_records(range(5), "4109", "2003-01-01"), with_records(range(5), "E8809", "2012-01-01")])
    assert "could be ICD-9 or ICD-10" in refusal(PEOPLE, mixed)


@pytest.mark.parametrize(("day", "n_prevalent"), [("2003-01-01", 1), ("2012-01-01", 0)])
def test_icd9_marks_prevalent_disease_and_is_never_an_outcome(day, n_prevalent, tmp_path):
    write_study(tmp_path, PEOPLE, with_records([0], "401.9", day))
    assert sorted(records_of(cohort_of(tmp_path)).filter(vocabulary="icd10").rows()) == CLEAN[2]
    write_files(tmp_path, {"diseases.csv": "disease,codes\nI10,I10\nI21,I21"})
    assert checked(tmp_path, "outcome_counts").filter(disease="I10")["n_prevalent", "n_cases"].row(0) == (
        n_prevalent,
        0,
    )


def test_each_day_of_a_code_is_kept():
    twice = pl.concat([with_records([0], "N20", day) for day in ("2011-01-01", "2011-01-01", "2012-01-01")])
    assert records_of(cohort(PEOPLE, twice)).filter(code="N20")["age_days"].sort().diff().to_list() == [None, 365]


@pytest.mark.parametrize("birth", ["2008-01", "2008"])
def test_a_baby_may_enter_before_the_middle_of_its_month_or_year_of_birth(birth):
    assert cohort(changed(PEOPLE, [0], birth_date=birth)).members["entry_age_days"][0] == 0
    assert "entry is before birth" in refusal(changed(PEOPLE, [0], birth_date="2008-02"))


def test_the_size_of_a_batch_changes_nothing(monkeypatch):
    repeated = pl.concat([DIAGNOSES, DIAGNOSES]).with_columns(source=pl.lit("hospital"), primary=pl.lit("1"))
    for module, name in ((long_tables, "BATCH_ROWS"), (diagnoses, "ROWS_AT_ONCE")):
        monkeypatch.setattr(module, name, 50)
    monkeypatch.setattr(diagnoses, "KEYS_IN_CACHE", 7)
    monkeypatch.setattr(delimited, "MAX_LINE_BYTES", 500)
    with_empty_rows = repeated.write_csv().replace("\n", "\n,,,,\n", 3)
    assert read(PEOPLE, with_empty_rows) == CLEAN
    n_lines = with_empty_rows.count("\n")
    assert f"line {n_lines + 1}, column date" in refusal(PEOPLE, with_empty_rows + "000001,I21,soon,hospital,1\n")
