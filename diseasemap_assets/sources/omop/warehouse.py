"""Finds an OMOP release's tables, whole or in parts, and reads each into a frame."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.files.cells import YES_NO, Cells
from diseasemap_assets.sources.files.tabular import Table, open_table, try_table
from diseasemap_assets.sources.findings import Findings
from diseasemap_assets.sources.ids import is_person_id, rows_of
from diseasemap_assets.sources.kinds import DEATHS
from diseasemap_assets.sources.records import (
    Request,
    birth_days,
    birth_years,
    data_files,
    with_dialect,
    without_placeholders,
)
from diseasemap_assets.study.folder import Release

from .concepts import SEX_CONCEPTS
from .settings import OmopReleaseSettings

REQUIRED = ("person", "observation_period")
TABLES = (*REQUIRED, "condition_occurrence", "procedure_occurrence", "measurement", "observation", "death", "aou_death")
KEYS = dict.fromkeys(TABLES, "person_id") | {"concept": "concept_id", "concept_ancestor": "ancestor_concept_id"}


def concept_ids(cells: Cells, column: str | None) -> pl.Series:
    """Concept ids, with 0 for none as OMOP has it."""
    return cells.numbers(column).cast(pl.Int64).fill_null(0) if column else pl.zeros(len(cells), pl.Int64, eager=True)


def has_concept(cells: Cells, columns: list[str | None], concepts: list[int]) -> pl.Series:
    is_in_column = [concept_ids(cells, name).is_in(concepts).alias(str(place)) for place, name in enumerate(columns)]
    return pl.select(pl.any_horizontal(is_in_column)).to_series()


class Warehouse:
    def __init__(self, release: Release, request: Request) -> None:
        self.release, self.findings = release, Findings()
        self.settings = release.settings_as(OmopReleaseSettings).omop
        self.files: dict[str, list[Path]] = {}
        self.time_places: dict[str, str] = {}
        for path in data_files(release, request.other_files):
            # A table in parts is a folder of its name, or files of its name and a number.
            names = [
                re.sub(r"([_-]?(part)?[_-]?\d+)?(\..*)?$", "", part.lower(), count=1)
                for part in (path.name, path.parent.name)
            ]
            name = next((name for name in names if name in KEYS), "")
            self.files.setdefault(name, []).append(path)
        for name in REQUIRED if set(request.wanted.kinds) == {DEATHS} else (*REQUIRED, "condition_occurrence"):
            if name not in self.files:
                raise StudyError(f"{release.data} has no {name} table; add {name}.csv or {name}.parquet.")

    def tables(self, name: str) -> Iterator[Table]:
        key = KEYS[name]
        for path in self.files.get(name, []):
            # The vocabulary is delivered with tabs and no quoting, and its names hold stray quotation marks.
            table = open_table(path, key.__eq__, f"a column named {key}", is_quoted=name != "concept")
            self.findings.use(table, f"the {name} table")
            yield with_dialect(table, self.release)

    @property
    def death_table(self) -> str:
        return "aou_death" if "aou_death" in self.files else "death"

    def extra_tables(self) -> Iterator[tuple[Table, str]]:
        for path in self.files.get("", []):
            table = None if path in self.findings.files else try_table(path, is_person_id)
            if table and not any(name.lower().endswith("_concept_id") for name in table.columns):
                yield with_dialect(table, self.release), table.require("person_id")

    def people(self) -> pl.DataFrame:
        parts = []
        for table in self.tables("person"):
            key = table.require("person_id")
            year = table.require("year_of_birth")
            sex = table.require("sex_at_birth_concept_id", "gender_concept_id")
            month = table.find("month_of_birth")
            cells = table.read([key, sex, year, *([month] if month else [])])
            years = birth_years(cells, year)
            months = concept_ids(cells, month).replace(0, None)
            self.time_places["birth_day"] = self.time_places["entry_day"] = cells.place(year)
            cells.refuse(month or "", ~months.is_between(1, 12), "not a month", "Give a number from 1 to 12")
            sexes = concept_ids(cells, sex).cast(pl.String).replace_strict(SEX_CONCEPTS, default=None)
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
        """Observation periods. One that is still open has a null `end`."""
        parts = []
        for table in self.tables("observation_period"):
            key, start, end = map(
                table.require, ("person_id", "observation_period_start_date", "observation_period_end_date")
            )
            cells = table.read([key, start, end])
            cells.learn_date_order([start, end])
            self.time_places["censor_day"] = cells.place(end)
            person = rows_of(cells.ids(key), ids)
            parts.append(pl.select(person=person, start=cells.days(start), end=without_placeholders(cells.days(end))))
        return pl.concat(parts).drop_nulls(["person", "start"])

    def deaths(self, ids: pl.Series) -> pl.DataFrame:
        parts = [pl.DataFrame(schema={"person": pl.UInt32, "death_day": pl.Int32})]
        for table in self.tables(self.death_table):
            key = table.require("person_id")
            day = table.require("death_date")
            is_main = table.find("primary_death_record")
            cells = table.read([key, day, *([is_main] if is_main else [])])
            self.time_places["death_day"] = cells.place(day)
            deaths = pl.select(person=rows_of(cells.ids(key), ids), death_day=without_placeholders(cells.days(day)))
            self.findings.count("Deaths with no date, left out", deaths["death_day"].null_count(), "settings")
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
                key = table.require("person_id")
                day = table.require(f"{name}_date")
                number = table.find("value_as_number")
                coded = [table.require(f"{name}_concept_id"), table.find(f"{name}_source_concept_id")]
                coded += [table.find("unit_concept_id"), table.find("value_as_concept_id")]
                is_wanted = partial(has_concept, columns=coded[:2], concepts=concepts)
                cells = table.read([key, day, *filter(None, [number, *coded])], where=is_wanted)
                value = cells.numbers(number) if number else pl.lit(None, pl.Float64)
                codes: dict[str, Any] = {
                    role: concept_ids(cells, column) for role, column in zip(whole, coded, strict=True)
                }
                parts.append(
                    pl.select(
                        person=rows_of(cells.ids(key), ids),
                        day=without_placeholders(cells.days(day)),
                        value=value,
                        **codes,
                    )
                )
        return pl.concat(parts).drop_nulls(["person", "day"])
