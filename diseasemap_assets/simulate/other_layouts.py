"""Writes a simulated cohort as plain tables or as an OMOP warehouse."""

from pathlib import Path
from typing import Any

import polars as pl
import tomlkit

from diseasemap_assets.outcomes.vocabularies import icd10
from diseasemap_assets.sources.omop.concepts import BUILT_IN
from diseasemap_assets.sources.ukb.fields import GROUPED

from .ukb_layouts import Biobank, as_date

LOCAL_CONCEPTS = 2_000_000_000  # OMOP leaves ids from here up to each site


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


def _diagnoses(bank: Biobank) -> pl.DataFrame:
    return bank.records.with_columns(person_id=bank.people["eid"].gather(bank.records["row"]))


def write_tables(folder: Path, bank: Biobank) -> None:
    sex = pl.when("is_male").then(pl.lit("male")).otherwise(pl.lit("female"))
    dates = {f"{name}_date": as_date(name) for name in ("birth", "entry", "exit", "death")}
    participants = _follow_up(bank).select("person_id", sex=sex, **dates).hstack(_variables(bank))
    participants.write_csv(folder / "participants.csv")
    diagnoses = _diagnoses(bank).select("person_id", "code", date=as_date("day"), primary="is_primary")
    diagnoses.write_csv(folder / "diagnoses.csv")


def write_omop(folder: Path, bank: Biobank) -> dict[str, Any]:
    """Returns the `[omop]` settings that say how to read it."""
    people = _follow_up(bank)
    for name, frame in _omop_tables(people, _diagnoses(bank)).items():
        frame.write_csv(folder / f"{name}.csv")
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


def _omop_tables(people: pl.DataFrame, records: pl.DataFrame) -> dict[str, pl.DataFrame]:
    codes = sorted(records["code"].unique())
    concept_of = {code: LOCAL_CONCEPTS + 100_000 + position for position, code in enumerate(codes)}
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
        "death": people.drop_nulls("death").select("person_id", death_date=as_date("death")),
        "concept": pl.DataFrame(
            {
                "concept_id": list(concept_of.values()),
                "vocabulary_id": "ICD10",
                "concept_code": list(map(icd10.dotted, codes)),
            }
        ),
        "condition_occurrence": records.select(
            "person_id",
            condition_start_date=as_date("day"),
            condition_source_concept_id=pl.col("code").replace_strict(concept_of),
            condition_status_concept_id=pl.when("is_primary").then(32902).otherwise(32908),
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
