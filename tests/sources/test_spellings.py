import json
from datetime import date

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from diseasemap_assets.outcomes.vocabularies import icd9, icd10
from diseasemap_assets.outcomes.vocabularies.classifications import codes_in
from diseasemap_assets.outcomes.vocabularies.icd10 import normalise
from diseasemap_assets.sources.files.spellings import as_list, day_numbers, numbers_with, one_spelling
from diseasemap_assets.sources.records import day_number
from diseasemap_assets.sources.ukb.fields import Column, first_occurrence_fields, parse_column

dates = st.dates(date(1900, 1, 1), date(2099, 12, 31))
UNAMBIGUOUS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y%m%d",
    "%d %B %Y",
    "%d-%b-%Y",
    "%b %d, %Y",
    "%d%b%Y",
    "%Y-%m-%dT00:00:00Z",
    "%Y-%m-%d 13:05",
]


def code_of(text):
    return next(iter(codes_in(text, normalise)), None)


@given(dates, st.sampled_from(UNAMBIGUOUS), st.sampled_from(["day_first", "month_first"]))
def test_unambiguous_dates_read_the_same_in_either_order(day, form, order):
    assert day_numbers(pl.Series([day.strftime(form)]), order)[0] == day_number(day)


@given(dates, st.sampled_from("/.-"))
def test_numeric_dates_follow_the_order(day, mark):
    for order, parts in (
        ("day_first", (day.day, day.month, day.year)),
        ("month_first", (day.month, day.day, day.year)),
    ):
        assert day_numbers(pl.Series([mark.join(map(str, parts))]), order)[0] == day_number(day)


@pytest.mark.parametrize(
    "text", ["03/04/10", "2010-02-30", "40179", "2010", "2010-03-1x", "soon", "201011", "1 May 10"]
)
def test_what_is_not_a_date_is_not_read(text):
    assert day_numbers(pl.Series([text]), "day_first")[0] is None


def test_a_birth_may_be_a_month_or_a_year():
    assert day_numbers(pl.Series(["1950", "1950-03"]), "day_first", True).to_list() == [
        day_number(date(1950, 7, 1)),
        day_number(date(1950, 3, 15)),
    ]


@given(st.integers(-(10**10), 10**10), st.booleans())
def test_numbers_round_trip_with_either_decimal_mark(cents, is_grouped):
    text = f"{cents / 100:,.2f}" if is_grouped else f"{cents / 100:.2f}"
    assert numbers_with(pl.Series([text]), ".")[0] == cents / 100
    assert numbers_with(pl.Series([text.translate(str.maketrans(".,", ",."))]), ",")[0] == cents / 100


@given(st.text(max_size=12))
def test_no_text_breaks_a_parser(text):
    cells = pl.Series([text])
    assert len(numbers_with(cells, ",")) == len(day_numbers(cells, "day_first")) == 1
    assert (code := code_of(text)) is None or icd10.chapter(code) in icd10.CHAPTER_TITLES


@given(st.lists(st.sampled_from(["I10", "E119", "K50.0 Crohn's disease, small [bowel]"]), min_size=2, max_size=5))
def test_lists_keep_their_order_in_every_spelling(items):
    spellings = ["|".join(items), json.dumps(items), repr(items)] + [f"[{', '.join(items)}]"] * all(
        " " not in item for item in items
    )
    assert as_list(pl.Series(spellings)).to_list() == [items] * len(spellings)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("i21.0", "I210"),
        (" I21 ", "I21"),
        ("I21X", "I21"),
        ("M45X0", "M45"),
        ("M48.15", "M4815"),
        ("S72.001A", "S72001A"),
        ("X59", "X59"),
        ("I21.0 Acute transmural (anterior)", "I210"),
        ("c4a.0", "C4A0"),
        ("4109", None),
        ("invl", None),
        ("", None),
    ],
)
def test_codes(text, code):
    assert code_of(text) == code


@pytest.mark.parametrize(
    ("code", "chapter"),
    [
        ("B99", "A00"),
        ("C4A", "C00"),
        ("D3A", "C00"),
        ("D49", "C00"),
        ("D50", "D50"),
        ("H59", "H00"),
        ("H60", "H60"),
        ("M1A", "M00"),
        ("O9A", "O00"),
        ("QA0", "Q00"),
        ("T98", "S00"),
        ("Y98", "V01"),
    ],
)
def test_chapters(code, chapter):
    assert icd10.chapter(code).startswith(chapter)


def test_cancers():
    assert [icd10.is_cancer(code) for code in ("C00", "C4A", "C97", "C449", "D05")] == [True, True, True, False, False]
    old = [icd9.is_cancer(code) for code in ("1400", "2089", "1733", "209", "V10")]
    assert old == [True, True, False, False, False]


@given(st.integers(1, 199_999).filter(lambda field: field != 189), st.integers(0, 21), st.integers(0, 300))
def test_every_naming_of_a_column(field, instance, array):
    forms = [
        "{}-{}.{}",
        "f.{}.{}.{}",
        "n_{}_{}_{}",
        "ts_{}_{}_{}",
        "X{}.{}.{}",
        "p{}_i{}_a{}",
        "participant.p{}_i{}_a{}",
        "some_title_f{}_{}_{}",
    ]
    assert {parse_column(form.format(field, instance, array)) for form in forms} == {Column(field, instance, array)}


def test_titles_and_renumbered_fields():
    assert parse_column("Systolic blood pressure, automated reading | Instance 0 | Array 1") == Column(4080, 0, 1)
    assert parse_column("Weight | Instance 2(participant - p21002_i2)") == Column(21002, 2)
    assert parse_column("p189") == Column(22189)
    assert (
        first_occurrence_fields()[
            parse_column("Date E11 first reported (non-insulin-dependent diabetes mellitus)").field
        ]
        == "E11"
    )
    assert (first_occurrence_fields()[130708], first_occurrence_fields()[131286], len(first_occurrence_fields())) == (
        "E11",
        "I10",
        1165,
    )


def test_levels_that_are_typed_differently_are_one():
    typed = pl.Series(["Caf\u00e9", "Caf\u00e9", "cafe\u0301", " CAF\u00c9.", "\uff43af\u00e9", "tea"])
    assert one_spelling(typed).to_list() == ["Caf\u00e9"] * 5 + ["tea"]
