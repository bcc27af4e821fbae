"""The exposure-wide scan: every exposure against every modelled disease, one at a time."""

from typing import cast

import polars as pl

from diseasemap_assets.cohort.variables import variables_in
from diseasemap_assets.declarations.text import first_few
from diseasemap_assets.modelling.design import Design
from diseasemap_assets.modelling.fitter import Fitter
from diseasemap_assets.modelling.follow_up import FirstEventRule, FollowUp
from diseasemap_assets.modelling.population import select_population, with_sexes_pooled
from diseasemap_assets.plumbing.errors import Skipped
from diseasemap_assets.sources.values import is_yes_no
from diseasemap_assets.stats.distances import benjamini_hochberg
from diseasemap_assets.stats.scan import Exposures, Scan, scan

from .settings import ScanSettings


def scanned_people(
    members: pl.DataFrame, variables: pl.DataFrame, measured: pl.DataFrame, confounders: list[str]
) -> pl.DataFrame:
    """Those with every confounder and a row in `measured`, which has the exposures in the cohort's order."""
    people = select_population("scan", "", members, variables, confounders).people
    people = people.filter(pl.col("member").is_in(measured["member"].implode()))
    if people.is_empty():
        raise Skipped("No one with a row of exposures has every confounder.")
    return with_sexes_pooled(people, confounders)


def scan_exposures(
    fitter: Fitter,
    measured: pl.DataFrame,
    people: pl.DataFrame,
    confounders: Design,
    rule: FirstEventRule,
    diseases: list[str],
    settings: ScanSettings,
) -> pl.DataFrame:
    analysed = measured.filter(pl.col("member").is_in(people["member"].implode()))
    exposures = Exposures.of(analysed.drop("member").to_numpy().T, confounders.matrix(people))
    tasks = ((name, (rule.follow_up(name), settings.refit_below, settings.min_cases)) for name in diseases)
    results = fitter.map(_scan, exposures, tasks, "Scanning exposures", len(diseases))

    scales = _scales(measured, analysed)
    frames = [scales.with_columns(**results[name]._asdict(), disease=pl.lit(name)) for name in diseases]
    tested = pl.concat(frames).filter(pl.col("p").is_not_nan()) if frames else pl.DataFrame()
    if tested.is_empty():
        raise Skipped(f"No disease has {settings.min_cases} cases among the people with an exposure.")
    return tested.with_columns(
        pl.col("log_hr", "se") * pl.col("step") / pl.col("analysed_sd"),
        q=benjamini_hochberg(tested["p"].to_numpy()),
        method=pl.when("is_exact").then(pl.lit("exact")).otherwise(pl.lit("score")),
    ).drop("step", "analysed_sd", "is_exact")


def _scales(measured: pl.DataFrame, analysed: pl.DataFrame) -> pl.DataFrame:
    """The engine works in SDs of the people analysed. Results are per SD of the cohort, or for 1 against 0."""
    rows = []
    for name, values in variables_in(measured).items():
        sd = None if is_yes_no(values) else values.std()
        per = "1 against 0" if sd is None else "sd"
        own = analysed[values.name].drop_nulls()
        n_differing = len(own) - cast(int, own.unique_counts().max() or 0)
        rows.append((name, per, n_differing, sd, sd or 1.0, own.std()))
    numbers = dict.fromkeys(("sd", "step", "analysed_sd"), pl.Float64)
    return pl.DataFrame(
        rows, {"exposure": pl.String, "per": pl.String, "n_differing": pl.Int64, **numbers}, orient="row"
    )


def untested_note(measured: pl.DataFrame, results: pl.DataFrame) -> list[str]:
    untested = sorted(set(variables_in(measured)) - set(results["exposure"]))
    if not untested:
        return []
    why = "they are constant, follow from the confounders, or are measured in too few cases"
    return [f"{len(untested):,} exposures have no estimate, as {why}: {first_few(untested)}."]


def _scan(exposures: Exposures, task: tuple[FollowUp, float, int]) -> Scan:
    follow_up, refit_below, min_cases = task
    return scan(exposures, *follow_up.time_and_event(), refit_below, min_cases)
