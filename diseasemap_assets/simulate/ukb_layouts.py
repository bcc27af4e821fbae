"""Writes a simulated cohort in each of the ways that UK Biobank data is exported."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from diseasemap_assets.outcomes.vocabularies import icd10
from diseasemap_assets.sources.blood_tests import BLOOD_TESTS
from diseasemap_assets.sources.files.headers import plain
from diseasemap_assets.sources.ukb.fields import BY_INSTANCE, CODINGS, TITLES, Column

from .linked_records import Linked

NO_INSTANCES = (31, 34, 52, 191, 22189, 41202, 41262, 41270, 41280, 41272, 41282)
IN_RECORD_TABLES = (41202, 41262, 41270, 41280, 41272, 41282, 40000, 40001, 40002)
CHOICE_LISTS = (6138, 41202, 41270, 41272)  # one cell on the Research Analysis Platform
ICD10_FIELDS = (41202, 41270, 40006, 40001, 40002)
HAS_ARRAYS = (4080, 93, 41262, 41280, 41282, 40002, 20002, 20008)


@dataclass(frozen=True)
class Biobank:
    people: pl.DataFrame
    blood: pl.DataFrame
    repeats: pl.DataFrame  # the same tests at a second visit
    records: pl.DataFrame
    registry: pl.DataFrame
    linked: Linked

    def with_ids(self, rows: pl.DataFrame, name: str = "eid") -> pl.DataFrame:
        return rows.with_columns(self.people["eid"].gather(rows["row"]).alias(name))


def as_date(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Int32).cast(pl.Date)


def _fields(bank: Biobank) -> dict[int, pl.Series]:
    """Each field's values. One with many values for a person is a list, and one with visits a struct."""
    readings = pl.concat_list("sbp_0", "sbp_1")
    qualification = pl.col("qualification")
    named = {34: "birth_year", 52: "birth_month", 54: "centre", 50: "height", 21001: "bmi", 22189: "townsend"}
    named |= {20116: "smoking", 1558: "alcohol", 924: "walking_pace", 2443: "diabetes", 2814: "hrt", 2734: "births"}
    columns = {field: pl.col(name) for field, name in named.items()} | {
        31: pl.col("is_male").cast(pl.Int8),
        53: as_date("entry"),
        191: as_date("lost"),
        40000: pl.concat_list(as_date("death")),
        4080: pl.when(~pl.col("is_sbp_manual")).then(readings),
        93: pl.when("is_sbp_manual").then(readings),
        6138: pl.concat_list(qualification, pl.when(qualification.is_in([1, 2])).then(3)).list.drop_nulls(),
    }
    fields = {field: bank.people.select(column).to_series() for field, column in columns.items()}
    for first, repeat in zip(bank.blood, bank.repeats, strict=True):
        fields[BLOOD_TESTS[first.name].field] = pl.DataFrame([first, repeat]).to_struct()

    everyone = pl.select(row=pl.int_range(len(bank.people)))

    def listed(rows: pl.DataFrame, *values: pl.Expr) -> list[pl.Series]:
        lists = rows.sort("row", "code").group_by("row", maintain_order=True).agg(*values)
        return everyone.join(lists, on="row", how="left", maintain_order="left").drop("row").get_columns()

    def codes_and_first_dates(records: pl.DataFrame) -> list[pl.Series]:
        first_records = records.group_by("row", "code").agg(pl.min("day"))
        return listed(first_records, pl.col("code"), as_date("day"))

    fields[41202], fields[41262] = codes_and_first_dates(bank.records.filter("is_primary"))
    fields[41270], fields[41280] = codes_and_first_dates(bank.records)
    versions = [pl.when(pl.col("is_icd9") == is_icd9).then("code").alias(str(is_icd9)) for is_icd9 in (False, True)]
    fields[40006], fields[40013], fields[40005] = listed(bank.registry, *versions, as_date("day"))
    fields[41272], fields[41282] = codes_and_first_dates(bank.linked.operations)
    (fields[40001],) = listed(bank.linked.causes.filter(is_primary=True), pl.col("code"))
    (fields[40002],) = listed(bank.linked.causes.filter(is_primary=False), pl.col("code"))
    year = as_date("day").dt.year() + (as_date("day").dt.ordinal_day() - 0.5) / (365 + as_date("day").dt.is_leap_year())
    fields[20002], fields[20008] = listed(bank.linked.self_reports, pl.col("code"), year.round(4))
    return dict(sorted(fields.items()))


def _with_labels(field: int, values: pl.Series) -> pl.Series:
    is_list = isinstance(values.dtype, pl.List)
    if field in ICD10_FIELDS:
        codes = values.explode().drop_nulls().unique()
        labels: dict[Any, str] = {code: f"{icd10.dotted(code)} {icd10.title(code)}" for code in codes}
    elif field in CODINGS:
        labels = CODINGS[field]
    else:
        return values
    relabel = (pl.element() if is_list else pl.first()).replace_strict(labels, default=None, return_dtype=pl.String)
    return values.list.eval(relabel) if is_list else values.to_frame().select(relabel).to_series()


def _rap_name(column: Column) -> str:
    instance = "" if column.field in NO_INSTANCES else f"_i{column.instance}"
    return f"p{column.field}{instance}" + (f"_a{column.array}" if column.field in HAS_ARRAYS else "")


def _title(column: Column) -> str:
    parts = [TITLES[column.field]]
    if column.field not in NO_INSTANCES:
        parts.append(f"Instance {column.instance}")
    if column.field in HAS_ARRAYS:
        parts.append(f"Array {column.array}")
    return " | ".join(parts)


@dataclass(frozen=True)
class Style:
    file: str
    id_name: str
    name: Callable[[Column], str]
    lists: str = "columns"  # or "pipes", "json", "native"
    has_labels: bool = False
    options: tuple[tuple[str, str], ...] = ()


STYLES = {
    "rap": Style("participant.csv", "eid", _rap_name, "pipes"),
    "rap_titles": Style("data.csv", "Participant ID", _title, "pipes", has_labels=True),
    "dx": Style("extract.csv", "participant.eid", lambda column: f"participant.{_rap_name(column)}", "json"),
    "ukbconv": Style(
        "ukb12345.csv", "eid", lambda column: "{}-{}.{}".format(*column), options=(("quote_style", "always"),)
    ),
    "ukbconv_txt": Style(
        "ukb12345.txt", "eid", lambda column: "{}-{}.{}".format(*column), options=(("separator", "\t"),)
    ),
    "tab": Style(
        "ukb12345.tab",
        "f.eid",
        lambda column: "f.{}.{}.{}".format(*column),
        options=(("separator", "\t"), ("null_value", "NA")),
    ),
    "stata": Style(
        "ukb.csv", "n_eid", lambda column: "{}_{}_{}_{}".format("s" if column.field in ICD10_FIELDS else "n", *column)
    ),
    "r": Style("ukb.csv", "eid", lambda column: "X{}.{}.{}".format(*column), options=(("null_value", "NA"),)),
    "ukbtools": Style(
        "ukb.csv", "eid", lambda column: "{}_f{}_{}_{}".format(plain(TITLES[column.field]), *column), has_labels=True
    ),
    "parquet": Style("participant.parquet", "eid", _rap_name, "native"),
}


def _wide(ids: pl.Series, fields: dict[int, pl.Series], style: Style) -> pl.DataFrame:
    columns = [ids.alias(style.id_name)]
    for field, values in fields.items():
        values = _with_labels(field, values) if style.has_labels else values
        if isinstance(values.dtype, pl.Struct):
            visits = enumerate(values.struct.unnest())
            columns += [visit.alias(style.name(Column(field, instance))) for instance, visit in visits]
        elif not isinstance(values.dtype, pl.List) or (field in CHOICE_LISTS and style.lists == "native"):
            columns.append(values.alias(style.name(Column(field))))
        elif field in CHOICE_LISTS and style.lists != "columns":
            text = values.cast(pl.List(pl.String))
            cell = text.list.join("|") if style.lists == "pipes" else '["' + text.list.join('","') + '"]'
            columns.append(cell.alias(style.name(Column(field))))
        else:
            for slot in range(int(values.list.len().max() or 1)):  # type: ignore[arg-type]
                column = Column(field, slot, 0) if field in BY_INSTANCE else Column(field, 0, slot)
                columns.append(values.list.get(slot, null_on_oob=True).alias(style.name(column)))
    return pl.DataFrame(columns)


def write_ukb(folder: Path, bank: Biobank, layout: str) -> None:
    fields = _fields(bank)
    ids = bank.people["eid"]
    style = STYLES.get(layout, STYLES["rap"])
    if layout == "hesin":
        fields = {field: values for field, values in fields.items() if field not in IN_RECORD_TABLES}
    if layout == "split":
        for part in range(3):
            some = {field: fields[field] for field in list(fields)[part::3]}
            shuffled = _wide(ids, some, style).sample(fraction=1, shuffle=True, seed=part)
            shuffled.write_csv(folder / f"part_{part + 1}.csv")
    elif style.lists == "native":
        _wide(ids, fields, style).write_parquet(folder / style.file)
    else:
        _wide(ids, fields, style).write_csv(folder / style.file, **dict(style.options))  # type: ignore[call-overload]
