"""Invented GP records, operations, causes of death and self-reports. They carry no planted effect of their own."""

from dataclasses import dataclass
from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl

from diseasemap_assets.sources.records import day_number
from diseasemap_assets.sources.ukb.fields import NATIONS
from diseasemap_assets.sources.ukb.settings import PROVIDERS

from .events import RECORDS_START, UNDATED
from .people import RECORDS_END, People

LAST_DAYS = {
    "gp": {
        "england_vision": date(2017, 5, 31),
        "england_tpp": date(2016, 5, 31),
        "scotland": date(2017, 3, 31),
        "wales": date(2017, 8, 31),
    },
    "registry": {"england": date(2020, 12, 31), "scotland": date(2021, 11, 30), "wales": date(2016, 12, 31)},
    "death": {"england": date(2022, 11, 30), "scotland": date(2022, 11, 30), "wales": date(2021, 11, 30)},
}
GP_SHARE, TPP = 0.45, 3
UNDERLYING_CAUSES, OTHER_CAUSE = ("I219", "I639", "C349", "J449", "G309"), "J189"
OPERATIONS = ("K751", "K401", "J183", "W371")
BLOOD_PRESSURE_READING = "246.."


class Illness(NamedTuple):
    category: str
    read2: str
    ctv3: str
    self_report: str


ILLNESSES = (
    Illness("I21", "G30..", "X200E", "1075"),
    Illness("E11", "C10F.", "X40J5", "1223"),
    Illness("J45", "H33..", "H33..", "1111"),
)
DEFINITIONS = """\
disease,vocabulary,codes,except,sources,role,min_records
Heart attack,icd10,I21 I22,,hospital death,,
Heart attack,read2,G30..,,,history,
Heart attack,ctv3,X200E,,,history,
Heart attack,self_report,1075,,,history,
Type 2 diabetes,icd10,E11,,,,
Type 2 diabetes,read2,C10F.,,,,
Type 2 diabetes,ctv3,X40J5,,,,
Type 2 diabetes,icd10,E10,,,related,
Asthma seen twice by a GP,read2,H33..,,,,2
Asthma seen twice by a GP,ctv3,H33..,,,,
Coronary procedure,opcs4,K40-K46 K49 K75,,,,
Registered cancer,icd10,C00-C97,C44,registry,,
Death from stroke,icd10,I60-I64,,death,,
Death from any cause,vital_status,death,,,,
"""


@dataclass(frozen=True)
class Linked:
    """Each has the person's `row`."""

    registrations: pl.DataFrame  # provider, start, end
    gp: pl.DataFrame  # provider, vocabulary, code, day
    operations: pl.DataFrame  # code, day, is_primary
    causes: pl.DataFrame  # code, day, is_primary
    self_reports: pl.DataFrame  # code, day
    cover: pl.DataFrame  # source, start, end: what the registrations and LAST_DAYS come to


def simulate_linked(people: People, diagnoses: pl.DataFrame, random: np.random.Generator) -> Linked:
    nation = pl.col("centre").replace_strict(NATIONS, default="england")
    table = people.table.select("entry", "death", row=pl.int_range(pl.len()), nation=nation)
    dated = diagnoses.filter(pl.col("day") != UNDATED)
    onsets = pl.concat(_onsets(illness, table, dated, random) for illness in ILLNESSES).join(
        table, on="row", maintain_order="left"
    )
    registrations = _registrations(table, random)
    self_reports = onsets.filter(pl.col("day") < pl.col("entry")).select("row", "day", code="self_report")
    admissions = dated.filter(random.random(len(dated)) < 0.03).unique(["row", "day"], maintain_order=True)
    codes = random.choice(OPERATIONS, len(admissions))
    operations = admissions.select("row", "day", code=pl.Series(codes, dtype=pl.String), is_primary=True)
    gp = _gp_records(onsets, table, registrations, random)
    return Linked(registrations, gp, operations, _causes(table, random), self_reports, _cover(table, registrations))


def _onsets(
    illness: Illness, table: pl.DataFrame, diagnoses: pl.DataFrame, random: np.random.Generator
) -> pl.DataFrame:
    """Most who are admitted with it have it noted within a year or so, and some others are never admitted."""
    admitted = (
        diagnoses.filter(pl.col("code").str.starts_with(illness.category))
        .group_by("row")
        .agg(pl.min("day"))
        .sort("row")
    )
    noted = admitted.with_columns(pl.col("day") + random.integers(-700, 200, len(admitted)))
    others = np.flatnonzero(random.random(len(table)) < 0.08)
    never_admitted = pl.DataFrame({"row": others, "day": random.integers(RECORDS_START, RECORDS_END, len(others))})
    onsets = pl.concat([noted.filter(random.random(len(noted)) < 0.8), never_admitted]).unique(
        "row", keep="first", maintain_order=True
    )
    return onsets.with_columns(**{name: pl.lit(code) for name, code in illness._asdict().items()})


def _registrations(table: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    patients = table.filter(random.random(len(table)) < GP_SHARE)
    n = len(patients)
    in_england = pl.Series(random.choice([1, TPP], n, p=[0.2, 0.8]))
    start = pl.col("entry") + pl.Series(random.integers(-9000, 500, n))
    has_moved = pl.Series(random.random(n) < 0.15)
    return patients.select(
        "row",
        provider=pl.col("nation").replace_strict({"scotland": 2, "wales": 4}, default=in_england),
        start=start,
        end=pl.when(has_moved).then(start + pl.Series(random.integers(3000, 9000, n))),
    )


def _gp_records(
    onsets: pl.DataFrame, table: pl.DataFrame, registrations: pl.DataFrame, random: np.random.Generator
) -> pl.DataFrame:
    first = onsets.select("row", "day", "read2", "ctv3")
    again = first.with_columns(pl.col("day") + random.integers(0, 400, len(first))).filter(
        random.random(len(first)) < 0.6
    )
    reading = pl.lit(BLOOD_PRESSURE_READING)
    readings = table.select(
        "row", day=pl.col("entry") + random.integers(-999, 999, len(table)), read2=reading, ctv3=reading
    )
    records = pl.concat([first, again, readings]).join(registrations, on="row", maintain_order="left")
    is_tpp = pl.col("provider") == TPP
    return records.select(
        "row",
        "provider",
        "day",
        vocabulary=pl.when(is_tpp).then(pl.lit("ctv3")).otherwise(pl.lit("read2")),
        code=pl.when(is_tpp).then("ctv3").otherwise("read2"),
    ).sort("row", "day", "code")


def _causes(table: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    dead = table.drop_nulls("death").select("row", day="death")
    codes = pl.Series(random.choice(UNDERLYING_CAUSES, len(dead)), dtype=pl.String)
    others = dead.filter(random.random(len(dead)) < 0.3).with_columns(code=pl.lit(OTHER_CAUSE), is_primary=False)
    return pl.concat([dead.with_columns(code=codes, is_primary=True), others])


def _cover(table: pl.DataFrame, registrations: pl.DataFrame) -> pl.DataFrame:
    days = {source: {name: day_number(day) for name, day in own.items()} for source, own in LAST_DAYS.items()}
    last_day = pl.col("provider").replace_strict({number: days["gp"][name] for number, (name, _) in PROVIDERS.items()})
    parts = [registrations.select("row", source=pl.lit("gp"), start="start", end=pl.min_horizontal("end", last_day))]
    for source in ("registry", "death"):
        parts.append(
            table.select("row", source=pl.lit(source), start=0, end=pl.col("nation").replace_strict(days[source]))
        )
    return pl.concat(parts, how="vertical_relaxed")
