"""The exposure-wide scan: every exposure against every modelled disease, one at a time."""

from collections.abc import Callable
from typing import cast

import polars as pl

from ..cohort.inputs import references
from ..errors import Skipped
from ..fitting import Fitter
from ..settings import Settings
from ..stats.distances import benjamini_hochberg
from ..stats.scan import Exposures, Scan, scan
from ..terms import adjustments, is_yes_no, matrix
from ..variables import variables_in
from .outcomes import Outcome, Outcomes
from .panel import with_confounders

MOST_NAMED = 10


def scan_exposures(
    fitter: Fitter,
    measured: pl.DataFrame,
    cohort: pl.DataFrame,
    variables: pl.DataFrame,
    outcomes_for: Callable[[pl.DataFrame], Outcomes],
    diseases: list[str],
    study: Settings,
) -> pl.DataFrame:
    """`measured` has the exposures of the cohort members who have a row, in the cohort's order."""
    biomarkers, settings, reference = study.biomarkers, study.scan, references(study, "biomarkers")
    people, exclusions = with_confounders(cohort, variables, biomarkers.confounders)
    has_row = pl.col("member").is_in(measured["member"].implode())
    people = people.filter(has_row, ~pl.any_horizontal(False, *exclusions.values()))
    if people.is_empty():
        raise Skipped("No one with a row of exposures has every confounder.")
    analysed = measured.filter(pl.col("member").is_in(people["member"].implode()))
    confounders = matrix(adjustments(people, biomarkers.confounders, reference))
    exposures = Exposures.of(analysed.drop("member").to_numpy().T, confounders)

    outcomes = outcomes_for(people)
    tasks = ((disease, (outcomes.of(disease), settings.refit_below, settings.min_cases)) for disease in diseases)
    results = fitter.map(_scan, exposures, tasks, "Scanning exposures", len(diseases))
    scales = _scales(measured, analysed)
    frames = [scales.with_columns(**results[name]._asdict(), disease=pl.lit(name)) for name in diseases]
    table = pl.concat(frames).filter(pl.col("p").is_not_nan()) if frames else pl.DataFrame()
    if table.is_empty():
        raise Skipped(f"No disease has {settings.min_cases} cases among the people with an exposure.")
    return table.with_columns(
        pl.col("log_hr", "se") * pl.col("step") / pl.col("analysed_sd"),
        q=benjamini_hochberg(table["p"].to_numpy()),
        method=pl.when("is_exact").then(pl.lit("exact")).otherwise(pl.lit("score")),
    )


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
    names = ", ".join(untested[:MOST_NAMED]) + ", ..." * (len(untested) > MOST_NAMED)
    why = "they are constant, follow from the confounders, or are measured in too few cases"
    return [f"{len(untested):,} exposures have no estimate, as {why}: {names}."]


def _scan(exposures: Exposures, task: tuple[Outcome, float, int]) -> Scan:
    return scan(exposures, *task[0].arrays(), *task[1:])
