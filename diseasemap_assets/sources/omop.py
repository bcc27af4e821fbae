"""Reads `format = "omop"`: the tables of the OMOP common data model 5.4, whole or in parts."""

import re
from collections.abc import Iterator
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from ..errors import StudyError
from ..settings import OmopSettings, OmopVariable
from ..study import Release
from .cells import YES_NO, Cells
from .omop_concepts import BUILT_IN, SEXES
from .plain_tables import is_person_id
from .records import (
    DIAGNOSES,
    Findings,
    Records,
    Request,
    birth_days,
    data_files,
    day_number,
    diagnoses_frame,
    extra_variables,
    icd9_cancers,
    icd10_codes,
    participants_frame,
    rows_of,
    with_dialect,
    without_placeholders,
)
from .tabular import Table, open_table, try_table

TABLES = ("person", "observation_period", "condition_occurrence", "concept", "measurement", "observation", "death")
MOST_UNCONVERTED = 0.05


def read_omop(release: Release, request: Request) -> Records:
    warehouse = _Warehouse(release, request)
    settings = warehouse.settings
    known = BUILT_IN | settings.variables
    index = settings.index_date
    if isinstance(index, str) and index != "observation_start" and index not in known:
        raise StudyError(f'{release.settings_file}: omop.index_date must be a date, "observation_start" or a variable.')
    wanted = {name: known[name] for name in [*request.all_variables, str(index)] if name in known}
    people = warehouse.people()
    ids = people["person_id"]
    facts = warehouse.facts(ids, [concept for variable in wanted.values() for concept in variable.concepts])

    periods = warehouse.periods(ids)
    if isinstance(index, date):
        entries = pl.select(person=pl.int_range(len(ids), dtype=pl.UInt32), entry_day=day_number(index))
    elif index == "observation_start":
        entries = periods.group_by("person").agg(entry_day=pl.min("start"))
    else:
        entries = _facts_of(facts, known[index]).group_by("person").agg(entry_day=pl.min("day"))
    # Follow-up is the unbroken stretch of observation that holds the index date.
    spans = entries.join(periods, on="person").filter(pl.col("entry_day").is_between("start", "end"))
    last_day = day_number(settings.censor_date or date.max)
    spans = spans.select("person", "entry_day", censor_day=pl.min_horizontal("end", last_day))
    people = people.with_row_index("person").join(spans, on="person", how="left", maintain_order="left")
    people = people.join(warehouse.deaths(ids), on="person", how="left", maintain_order="left")

    facts = facts.with_columns(offset=pl.col("day") - people["entry_day"].gather(facts["person"]))
    facts = facts.filter(pl.col("offset").is_between(*settings.window_days))
    variables = {}
    for name in request.all_variables:
        if name in wanted and len(values := _nearest(name, wanted[name], facts, warehouse)):
            variables[name] = people.join(values, on="person", how="left", maintain_order="left")["value"]
    others = [name for name in request.all_variables if name not in variables]
    variables |= extra_variables(warehouse.extra_tables(), others, ids)
    participants = participants_frame(release.data, **people.drop("person").to_dict())
    return Records(participants, pl.DataFrame(variables), warehouse.conditions(ids), warehouse.findings)


def _facts_of(facts: pl.DataFrame, variable: OmopVariable) -> pl.DataFrame:
    return facts.filter(pl.col("concept").is_in(variable.concepts) | pl.col("source").is_in(variable.concepts))


def _nearest(name: str, variable: OmopVariable, facts: pl.DataFrame, warehouse: _Warehouse) -> pl.DataFrame:
    """Each person's value on the day nearest entry (the earlier of two), averaged if that day has several."""
    facts = _facts_of(facts, variable)
    if variable.levels:
        levels = {concept: level.lower() for concept, level in variable.levels.items()}
        is_yes_no = set(levels.values()) <= set(YES_NO)
        meanings = (
            {concept: float(YES_NO[level]) for concept, level in levels.items()} if is_yes_no else variable.levels
        )
        facts = facts.with_columns(value=pl.col("answer").replace_strict(meanings, default=None))
    else:
        facts = _in_one_unit(name, variable, facts.drop_nulls("value"), warehouse)
    distance = pl.col("offset").abs() * 2 + (pl.col("offset") > 0)
    nearest = facts.drop_nulls("value").filter(distance == distance.min().over("person")).sort("value")
    return nearest.group_by("person").agg(pl.first("value") if variable.levels else pl.mean("value"))


def _in_one_unit(name: str, variable: OmopVariable, facts: pl.DataFrame, warehouse: _Warehouse) -> pl.DataFrame:
    if facts["unit"].n_unique() <= 1 and not facts["unit"].is_in(list(variable.units)).any():
        return facts  # every variable is standardised, so one unknown unit does no harm
    unknown = facts.filter(~pl.col("unit").is_in(list(variable.units)))["unit"]
    is_stated = name in warehouse.settings.variables and variable.units
    if len(unknown) > MOST_UNCONVERTED * len(facts) and not is_stated:
        raise StudyError(
            f"{warehouse.release.settings_file}: {name} is recorded in several units, and the unit concepts "
            f"{', '.join(map(str, unknown.unique().sort()))} have no conversion. List the units to use and their "
            f"factors under [omop.variables.{name}], as in units = {{ 8840 = 0.0555, 8753 = 1 }}."
        )
    warehouse.findings.count(f"Measurements of {name} left out because their unit has no conversion", len(unknown))
    pairs = {unit: rule if isinstance(rule, tuple) else (rule, 0.0) for unit, rule in variable.units.items()}
    factor, offset = (
        pl.col("unit").replace_strict({u: pair[i] for u, pair in pairs.items()}, default=None) for i in (0, 1)
    )
    return facts.with_columns(value=pl.col("value") * factor + offset)


def _concepts(cells: Cells, column: str | None) -> pl.Series:
    """Concept ids, with 0 for none as OMOP has it."""
    return cells.numbers(column).cast(pl.Int64).fill_null(0) if column else pl.zeros(len(cells), pl.Int64, eager=True)


def _is_icd(cells: Cells, column: str) -> pl.Series:
    return cells.text(column).is_in(["ICD10", "ICD10CM", "ICD9CM"])


def _has_concept(cells: Cells, columns: list[str | None], concepts: list[int]) -> pl.Series:
    return pl.select(
        pl.any_horizontal(_concepts(cells, name).is_in(concepts).alias(str(i)) for i, name in enumerate(columns))
    ).to_series()


class _Warehouse:
    def __init__(self, release: Release, request: Request) -> None:
        assert release.settings.omop is not None
        self.release, self.findings = release, Findings()
        self.settings: OmopSettings = release.settings.omop
        self.files: dict[str, list[Path]] = {}
        for path in data_files(release, request.other_files):
            # A table in parts is a folder of its name, or files of its name and a number.
            names = [
                re.sub(r"([_-]?(part)?[_-]?\d+)?(\..*)?$", "", part.lower(), count=1)
                for part in (path.name, path.parent.name)
            ]
            name = next((name for name in names if name in (*TABLES, "aou_death")), "")
            self.files.setdefault(name, []).append(path)
        for name in TABLES[:3]:
            if name not in self.files:
                raise StudyError(f"{release.data} has no {name} table; add {name}.csv or {name}.parquet.")

    def tables(self, name: str) -> Iterator[Table]:
        key = "concept_id" if name == "concept" else "person_id"
        for path in self.files.get(name, []):
            self.findings.files[path] = f"the {name} table"
            # The vocabulary is delivered with tabs and no quoting, and its names hold stray quotation marks.
            table = open_table(path, key.__eq__, f"a column named {key}", is_quoted=name != "concept")
            yield with_dialect(table, self.release)

    def extra_tables(self) -> Iterator[tuple[Table, str]]:
        for path in self.files.get("", []):
            table = try_table(path, is_person_id)
            if table and not any(name.lower().endswith("_concept_id") for name in table.columns):
                self.findings.files[path] = "extra variables"
                yield with_dialect(table, self.release), table.require("person_id")

    def people(self) -> pl.DataFrame:
        parts = []
        for table in self.tables("person"):
            key, year = table.require("person_id"), table.require("year_of_birth")
            sex, month = table.require("sex_at_birth_concept_id", "gender_concept_id"), table.find("month_of_birth")
            cells = table.read([key, sex, year, *([month] if month else [])])
            years, months = cells.numbers(year).cast(pl.Int32), _concepts(cells, month).replace(0, None)
            cells.refuse(year, ~years.is_between(1850, 2100), "not a year", "Write it in full, as 1950")
            cells.refuse(month or "", ~months.is_between(1, 12), "not a month", "Give a number from 1 to 12")
            sexes = _concepts(cells, sex).cast(pl.String).replace_strict(SEXES, default=None)
            parts.append(
                pl.select(
                    person_id=cells.unique_ids(key), sex=sexes, birth_year=years, birth_day=birth_days(years, months)
                )
            )
        people = pl.concat(parts)
        if n_repeats := len(people) - people["person_id"].n_unique():
            raise StudyError(f"{self.release.data}: {n_repeats:,} people are in two parts of the person table.")
        return people

    def periods(self, ids: pl.Series) -> pl.DataFrame:
        """Observation periods, with those that touch or overlap joined."""
        parts = []
        for table in self.tables("observation_period"):
            key, start, end = map(
                table.require, ("person_id", "observation_period_start_date", "observation_period_end_date")
            )
            cells = table.read([key, start, end])
            cells.learn_date_order([start, end])
            parts.append(pl.select(person=rows_of(cells.ids(key), ids), start=cells.days(start), end=cells.days(end)))
        is_after_gap = (pl.col("start") > pl.col("end").cum_max().shift() + 1).fill_null(False)
        stretches = (
            pl.concat(parts)
            .drop_nulls()
            .sort("person", "start")
            .with_columns(stretch=is_after_gap.cum_sum().over("person"))
        )
        return stretches.group_by("person", "stretch").agg(pl.min("start"), pl.max("end"))

    def deaths(self, ids: pl.Series) -> pl.DataFrame:
        parts = [pl.DataFrame(schema={"person": pl.UInt32, "death_day": pl.Int32})]
        for table in self.tables("aou_death" if "aou_death" in self.files else "death"):
            key, day, is_main = (
                table.require("person_id"),
                table.require("death_date"),
                table.find("primary_death_record"),
            )
            cells = table.read([key, day, *([is_main] if is_main else [])])
            deaths = pl.select(person=rows_of(cells.ids(key), ids), death_day=cells.days(day))
            parts.append(deaths.filter(cells.decoded(is_main, YES_NO, "true or false") == 1) if is_main else deaths)
        if len(parts) == 1:
            self.findings.remarks.append("There is no death table, so follow-up ends only with the observation period.")
        return pl.concat(parts).drop_nulls().group_by("person").min()

    def facts(self, ids: pl.Series, concepts: list[int]) -> pl.DataFrame:
        """The measurements and observations of these concepts."""
        whole = dict.fromkeys(["concept", "source", "unit", "answer"], pl.Int64)
        parts = [pl.DataFrame(schema={"person": pl.UInt32, "day": pl.Int32, "value": pl.Float64} | whole)]
        for name in ("measurement", "observation"):
            for table in self.tables(name):
                key, day, number = (
                    table.require("person_id"),
                    table.require(f"{name}_date"),
                    table.find("value_as_number"),
                )
                coded = [table.require(f"{name}_concept_id"), table.find(f"{name}_source_concept_id")]
                coded += [table.find("unit_concept_id"), table.find("value_as_concept_id")]
                is_wanted = partial(_has_concept, columns=coded[:2], concepts=concepts)
                cells = table.read([key, day, *filter(None, [number, *coded])], where=is_wanted)
                value = cells.numbers(number) if number else pl.lit(None, pl.Float64)
                codes: dict[str, Any] = {
                    role: _concepts(cells, column) for role, column in zip(whole, coded, strict=True)
                }
                parts.append(pl.select(person=rows_of(cells.ids(key), ids), day=cells.days(day), value=value, **codes))
        return pl.concat(parts).drop_nulls(["person", "day"])

    def vocabulary(self) -> pl.DataFrame:
        parts = [pl.DataFrame(schema={"source": pl.Int64, "vocabulary": pl.String, "code": pl.String})]
        for table in self.tables("concept"):
            key, vocabulary, code = map(table.require, ("concept_id", "vocabulary_id", "concept_code"))
            cells = table.read([key, vocabulary, code], where=partial(_is_icd, column=vocabulary))
            parts.append(
                pl.select(source=_concepts(cells, key), vocabulary=cells.text(vocabulary), code=cells.text(code))
            )
        return pl.concat(parts).unique("source")

    def conditions(self, ids: pl.Series) -> pl.DataFrame:
        vocabulary, parts = self.vocabulary(), [DIAGNOSES.to_frame()]
        for table in self.tables("condition_occurrence"):
            key, day = table.require("person_id"), table.require("condition_start_date")
            source, text = table.find("condition_source_concept_id"), table.find("condition_source_value")
            if not text and not (source and len(vocabulary)):
                raise StudyError(f"{table.path} has no ICD codes: add condition_source_value, or the concept table.")
            marks = [table.find("condition_status_concept_id"), table.find("condition_type_concept_id")]
            cells = table.read([key, day, *filter(None, [source, text, *marks])])
            coded = pl.select(source=_concepts(cells, source)).join(
                vocabulary, on="source", how="left", maintain_order="left"
            )
            code = coded["code"].fill_null(cells.text(text)) if text else coded["code"]
            # With no vocabulary to ask, only a code that starts with a digit is known to be ICD-9.
            is_icd9 = (
                (coded["vocabulary"] == "ICD9CM").fill_null(code.str.contains(r"^\d{3}(\.?\d{1,2})?$")).fill_null(False)
            )
            self.findings.count("Records in ICD-9, used only where they mark a cancer", is_icd9.sum())
            person, days = rows_of(cells.ids(key), ids), without_placeholders(cells.days(day))
            is_primary = _has_concept(cells, marks, self.settings.primary_concepts)
            parts.append(diagnoses_frame(person, icd10_codes(code.set(is_icd9, None), self.findings), days, is_primary))
            parts.append(diagnoses_frame(person, icd9_cancers(code.set(~is_icd9, None)), days, False, "registry"))
        return pl.concat(parts)
