"""The exposure-wide scan: every exposure against every modelled disease, one at a time."""

from collections.abc import Callable, Mapping

import polars as pl

from ..errors import Skipped
from ..fitting import Fitter
from ..settings import BiomarkerSettings, ScanSettings
from ..stats.arrays import Array
from ..stats.distances import benjamini_hochberg
from ..stats.scan import Exposures, Scan, scan
from ..terms import adjustments, matrix
from .outcomes import Outcome, Outcomes
from .panel import with_confounders


def scan_exposures(
    fitter: Fitter,
    read: Callable[[pl.Series], tuple[list[str], Array, Array]],
    cohort: pl.DataFrame,
    variables: pl.DataFrame,
    outcomes_for: Callable[[pl.DataFrame], Outcomes],
    diseases: list[str],
    biomarkers: BiomarkerSettings,
    reference: Mapping[str, str],
    settings: ScanSettings,
) -> pl.DataFrame:
    """`read` takes person ids, and gives the exposures' names, who has a row, and their values."""
    people, exclusions = with_confounders(cohort, variables, biomarkers.confounders)
    people = people.filter(~pl.any_horizontal(False, *exclusions.values()))
    names, has_row, values = read(cohort["person_id"].gather(people["member"]))
    people = people.filter(has_row)
    exposures = Exposures.of(values, matrix(adjustments(people, biomarkers.confounders, reference)))
    del values

    outcomes = outcomes_for(people)
    tasks = ((disease, (outcomes.of(disease), settings.refit_below, settings.min_cases)) for disease in diseases)
    results = fitter.map(_scan, exposures, tasks, "Scanning exposures", len(diseases))
    frames = [
        pl.DataFrame({"exposure": names} | results[name]._asdict()).with_columns(disease=pl.lit(name))
        for name in diseases
    ]
    table = pl.concat(frames).filter(pl.col("p").is_not_nan()) if frames else pl.DataFrame()
    if table.is_empty():
        raise Skipped(f"No disease has {settings.min_cases} cases among the people with an exposure.")
    method = pl.when("is_exact").then(pl.lit("exact")).otherwise(pl.lit("score"))
    return table.with_columns(q=benjamini_hochberg(table["p"].to_numpy()), method=method)


def _scan(exposures: Exposures, task: tuple[Outcome, float, int]) -> Scan:
    return scan(exposures, *task[0].arrays(), *task[1:])
