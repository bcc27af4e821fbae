"""Writes a simulated cohort as plain tables or as an OMOP warehouse."""

from pathlib import Path
from typing import Any

import polars as pl
import tomlkit

from diseasemap_assets.sources.omop.concepts import BUILT_IN
from diseasemap_assets.sources.ukb.fields import GROUPED

from .omop_records import LOCAL_CONCEPTS, coded_tables
from .ukb_layouts import Biobank, as_date


def _variables(bank: Biobank) -> pl.DataFrame:
    answers = {
        name: pl.col("births" if name == "children" else name)
        for name in GROUPED
        if name not in ("centre", "ethnicity")
    }
    education = {1: "degree", 2: "post_16", 5: "post_16", 6: "post_16"}
    return bank.people.select(
        "height",
        "bmi",
        "townsend",
        *(answer.replace_strict(GROUPED[name][1], default=None).alias(name) for name, answer in answers.items()),
        sbp=(pl.col("sbp_0") + pl.col("sbp_1")) / 2,
        education=pl.col("qualification").replace_strict(education, default="to_16"),
    ).hstack([*bank.blood, *bank.repeats])


def _follow_up(bank: Biobank) -> pl.DataFrame:
    return bank.people.with_columns(person_id="eid", exit=pl.min_horizontal("censor", "death", "lost"))


def _records(bank: Biobank) -> pl.DataFrame:
    """Of every source and vocabulary."""

    def of(rows: pl.DataFrame, source: str, vocabulary: str | pl.Expr) -> pl.DataFrame:
        named = pl.lit(vocabulary) if isinstance(vocabulary, str) else vocabulary
        is_primary = "is_primary" if "is_primary" in rows else True
        return rows.select("row", "code", "day", is_primary=is_primary, vocabulary=named, source=pl.lit(source))

    parts = [
        of(bank.records, "hospital", "icd10"),
        of(bank.registry, "registry", pl.when("is_icd9").then(pl.lit("icd9")).otherwise(pl.lit("icd10"))),
        of(bank.linked.operations, "hospital", "opcs4"),
        of(bank.linked.causes, "death", "icd10"),
        of(bank.linked.gp, "gp", pl.col("vocabulary")),
        of(bank.linked.self_reports, "self_report", "self_report"),
    ]
    return bank.with_ids(pl.concat(parts, how="vertical_relaxed"), "person_id")


def _write_coverage(folder: Path, bank: Biobank) -> None:
    spells = bank.with_ids(bank.linked.cover, "person_id")
    spells.select("person_id", "source", start_date=as_date("start"), end_date=as_date("end")).write_csv(
        folder / "coverage.csv"
    )


def write_tables(folder: Path, bank: Biobank) -> None:
    sex = pl.when("is_male").then(pl.lit("male")).otherwise(pl.lit("female"))
    dates = {f"{name}_date": as_date(name) for name in ("birth", "entry", "exit", "death")}
    participants = _follow_up(bank).select("person_id", sex=sex, **dates).hstack(_variables(bank))
    participants.write_csv(folder / "participants.csv")
    diagnoses = _records(bank).select(
        "person_id", "code", "vocabulary", "source", date=as_date("day"), primary="is_primary"
    )
    diagnoses.write_csv(folder / "diagnoses.csv")
    _write_coverage(folder, bank)


def write_omop(folder: Path, bank: Biobank) -> dict[str, Any]:
    """Returns the `[omop]` settings that say how to read it."""
    people = _follow_up(bank)
    for name, frame in (_omop_people(people) | coded_tables(_records(bank), people)).items():
        frame.write_csv(folder / f"{name}.csv")
    _write_coverage(folder, bank)
    facts, declared = [], {}
    for position, values in enumerate(_variables(bank)):
        known = BUILT_IN.get(values.name)
        concept = known.concepts[0] if known else LOCAL_CONCEPTS + position
        unit = next(iter(known.units)) if known else 0
        levels = sorted(values.drop_nulls().unique()) if values.dtype == pl.String else []
        first_answer = LOCAL_CONCEPTS + 1000 + 10 * position
        answers = {level: answer for answer, level in enumerate(levels, first_answer)}
        facts.append(_measurements(people, values, concept, unit, answers))
        if not known:
            declared[values.name] = _declaration(concept, answers)
    pl.concat(facts).write_parquet(folder / "measurement.parquet")
    return {"index_date": "observation_start", "variables": declared}


def _omop_people(people: pl.DataFrame) -> dict[str, pl.DataFrame]:
    return {
        "person": people.select(
            "person_id",
            gender_concept_id=pl.when("is_male").then(8507).otherwise(8532),
            year_of_birth="birth_year",
            month_of_birth="birth_month",
        ),
        "observation_period": people.select(
            "person_id", observation_period_start_date=as_date("entry"), observation_period_end_date=as_date("exit")
        ),
    }


def _measurements(
    people: pl.DataFrame, values: pl.Series, concept: int, unit: int, answers: dict[str, int]
) -> pl.DataFrame:
    rows = people.select(
        "person_id",
        measurement_date=as_date("entry"),
        measurement_concept_id=pl.lit(concept, pl.Int64),
        value_as_number=pl.lit(None, pl.Float64) if answers else values,
        value_as_concept_id=values.replace_strict(answers, default=None) if answers else pl.lit(None, pl.Int64),
        unit_concept_id=unit,
    )
    return rows.filter(values.is_not_null())


def _declaration(concept: int, answers: dict[str, int]) -> dict[str, Any]:
    declaration = tomlkit.inline_table()
    declaration["concepts"] = [concept]
    if answers:
        declaration["levels"] = {str(answer): level for level, answer in answers.items()}
    return declaration
