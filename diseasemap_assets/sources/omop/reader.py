"""Reads `format = "omop"`: entry, follow-up and variables from the tables of the OMOP common data model 5.4."""

from datetime import date

import polars as pl

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.ages import DAYS_PER_YEAR
from diseasemap_assets.sources.coverage import coverage_tables, read_spells, stretches
from diseasemap_assets.sources.files.cells import YES_NO
from diseasemap_assets.sources.records import (
    Conventions,
    Records,
    Request,
    day_number,
    extra_variables,
    participants_frame,
)
from diseasemap_assets.sources.values import Variable
from diseasemap_assets.study.folder import Release

from .coded_tables import CodedTables
from .concepts import BUILT_IN
from .settings import OmopSettings, OmopVariable
from .warehouse import Warehouse

STANDARD_TABLES = (
    r"(visit|procedure)_occurrence|visit_detail|(drug|device)_exposure|(condition|drug|dose)_era|note(_nlp)?"
    r"|specimen|cost|payer_plan_period|episode(_event)?|cohort(_\w+)?|death|concept_\w+|vocabulary|domain|relationship"
    r"|location|care_site|provider|cdm_source|metadata|drug_strength|fact_relationship|source_to_concept_map"
    r"|survey_conduct|\w+_ext"
)
MOST_UNCONVERTED = 0.05
STILL_OPEN = day_number(date.max)


def read_omop(release: Release, request: Request) -> Records:
    warehouse = Warehouse(release, request)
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
    spans = _follow_up(entries, periods, warehouse)
    people = people.with_row_index("person").join(spans, on="person", how="left", maintain_order="left")
    people = people.join(warehouse.deaths(ids), on="person", how="left", maintain_order="left")

    facts = facts.with_columns(offset=pl.col("day") - people["entry_day"].gather(facts["person"]))
    facts = facts.filter(pl.col("offset").is_between(*settings.window_days))
    variables, findings = {}, warehouse.findings
    for name in request.all_variables:
        if name not in wanted:
            continue
        values = _nearest(request.reader_of(name, findings), wanted[name], facts, warehouse)
        if len(values):
            variables[name] = people.join(values, on="person", how="left", maintain_order="left")["value"]
            findings.places[name] = f"{release.data}, the measurements of {name}"
    others = [request.reader_of(name, findings) for name in request.all_variables if name not in variables]
    spells = read_spells(coverage_tables(release), ids, findings)
    variables |= extra_variables(warehouse.extra_tables(), others, ids, findings)
    participants = participants_frame(release.data, **people.drop("person").to_dict())
    coded = CodedTables(warehouse, ids, request.wanted)
    return Records(
        participants,
        variables,
        coded.codes,
        findings,
        warehouse.time_places,
        _conventions(settings),
        spells=spells,
        stay_days=coded.stay_days,
        concept_names=coded.concept_names,
    )


def _conventions(settings: OmopSettings) -> Conventions:
    return Conventions(
        standard_tables=STANDARD_TABLES,
        to_add_codes="add its rows to condition_occurrence",
        about_entry=" In OMOP, entry is omop.index_date, inside an observation period.",
        about_variables=f" (OMOP values count only on days {list(settings.window_days)} from entry: omop.window_days)",
        to_add_records=(
            "Codes come from each table's source concept (with the concept table) or source value, and SNOMED also "
            "from its standard concept. If the site is coded in SNOMED, give the disease list a column vocabulary "
            "that says snomed"
        ),
        place_of_censor_date="under [omop] in release.toml",
    )


def _follow_up(entries: pl.DataFrame, periods: pl.DataFrame, warehouse: Warehouse) -> pl.DataFrame:
    """Follow-up is the stretch of observation that holds the index date, with short gaps bridged."""
    settings = warehouse.settings
    last_day = day_number(settings.censor_date) if settings.censor_date else STILL_OPEN
    periods = periods.with_columns(pl.col("end").fill_null(STILL_OPEN))

    def spans(bridge_days: int) -> pl.DataFrame:
        holding = entries.join(stretches(periods, bridge_days), on="person")
        holding = holding.filter(pl.col("entry_day").is_between("start", "end"))
        end = pl.min_horizontal("end", last_day)
        return holding.select("person", "entry_day", censor_day=pl.when(end < STILL_OPEN).then(end))

    def person_years(rows: pl.DataFrame) -> int:
        days = (rows["censor_day"] - rows["entry_day"]).cast(pl.Int64).clip(lower_bound=0)
        return round(float(days.sum()) / DAYS_PER_YEAR)

    bridged = spans(settings.bridge_days)
    if periods["person"].is_duplicated().any():
        unbridged = person_years(spans(0))
        kept = person_years(bridged)
        whole = person_years(spans(STILL_OPEN))
        gaps = f"{settings.bridge_days:,} days between observation periods (omop.bridge_days)"
        warehouse.findings.count(f"Person-years gained by bridging gaps of up to {gaps}", kept - unbridged, "settings")
        warehouse.findings.count(f"Person-years lost at gaps of over {gaps}", whole - kept, "settings")
    return bridged


def _facts_of(facts: pl.DataFrame, variable: OmopVariable) -> pl.DataFrame:
    return facts.filter(pl.col("concept").is_in(variable.concepts) | pl.col("source").is_in(variable.concepts))


def _nearest(reader: Variable, variable: OmopVariable, facts: pl.DataFrame, warehouse: Warehouse) -> pl.DataFrame:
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
        facts = facts.with_columns(value=reader.without_codes(facts["value"])).drop_nulls("value")
        facts = _in_one_unit(reader.name, variable, facts, warehouse)
        facts = facts.with_columns(value=reader.in_range(facts["value"]))
    distance = pl.col("offset").abs() * 2 + (pl.col("offset") > 0)
    nearest = facts.drop_nulls("value").filter(distance == distance.min().over("person")).sort("value")
    return nearest.group_by("person").agg(pl.first("value") if variable.levels else pl.mean("value"))


def _in_one_unit(name: str, variable: OmopVariable, facts: pl.DataFrame, warehouse: Warehouse) -> pl.DataFrame:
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
    warehouse.findings.count(
        f"Measurements of {name} left out because their unit has no conversion", len(unknown), "variables"
    )
    conversions = {unit: rule if isinstance(rule, tuple) else (rule, 0.0) for unit, rule in variable.units.items()}
    factor = pl.col("unit").replace_strict({unit: factor for unit, (factor, _) in conversions.items()}, default=None)
    offset = pl.col("unit").replace_strict({unit: offset for unit, (_, offset) in conversions.items()}, default=None)
    return facts.with_columns(value=pl.col("value") * factor + offset)
