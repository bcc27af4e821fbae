"""Who is in an analysis: the cohort members with its variables, less its own exclusions."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import polars as pl

from diseasemap_assets.cohort.flow import apply_exclusions
from diseasemap_assets.cohort.plan import OF_THE_COHORT
from diseasemap_assets.cohort.tables import COHORT
from diseasemap_assets.cohort.variables import column, key
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.declarations.rows import Rows
from diseasemap_assets.declarations.steps import Check, Summary
from diseasemap_assets.declarations.tables import Schema
from diseasemap_assets.plumbing.errors import Skipped, StudyError

from .inputs import Inputs


class Population(NamedTuple):
    people: pl.DataFrame  # the cohort's columns, without the id, and the variables
    flow: Rows


def select_population(
    analysis: str,
    label: str,
    members: pl.DataFrame,
    variables: pl.DataFrame,
    required: Sequence[str],
    exclusions: Mapping[str, pl.Expr] | None = None,
) -> Population:
    """A variable that no one of a sex has was not asked of that sex, so none of them lacks it."""
    names = [name for name in required if name not in OF_THE_COHORT]
    if absent := [name for name in names if key(name) not in variables.columns]:
        raise Skipped(f"The release has no {absent[0]}, a default confounder. To go on, set biomarkers.confounders.")
    people = members.drop("person_id").hstack(variables.select(map(key, names)))
    missing = {}
    for name in names:
        was_asked = column(name).is_not_null().any().over("sex") | column(name).is_null().all()
        missing[f"Missing {name}"] = column(name).is_null() & was_asked
    return Population(*apply_exclusions(people, analysis, "Cohort", missing | dict(exclusions or {}), label))


def with_sexes_pooled(people: pl.DataFrame, confounders: Sequence[str]) -> pl.DataFrame:
    """For a model of both sexes. A confounder that one lacks is constant in it, where the term for sex absorbs it."""
    for name in confounders:
        if name not in OF_THE_COHORT and (values := people[key(name)]).has_nulls():
            if "sex" not in confounders:
                raise StudyError(f"study.toml: only one sex has the confounder {name}, so add sex to the confounders.")
            people = people.with_columns(values.fill_null(values.drop_nulls().mode().min()))
    return people


def flow_adds_up(flow: Schema, population: Schema | None = None) -> Check:
    def participant_flow_adds_up(inputs: Inputs) -> str | None:
        """The people at the start, less every exclusion, are the people who are analysed."""
        first, *excluded, last = inputs.table(flow)["n"]
        if first - sum(excluded) != last or (population is not None and last != len(inputs.table(population))):
            return "The exclusions do not account for everyone."
        if population is not COHORT and first != len(inputs.table(COHORT)):
            return "The flow does not start from the whole cohort."
        return None

    return participant_flow_adds_up


def people_in(analysis: str, place: str) -> Callable[[Results], Summary]:
    """A step's summary: those who remain at the end of its flow."""

    def summary(results: Results) -> Summary:
        return {f"people in {place} (rounded)": results["participant_flow"].filter(atlas=analysis)["n"][-1]}

    return summary
