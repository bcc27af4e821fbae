"""Chooses the biomarkers, and the people who have them."""

import numpy as np
import polars as pl

from ..errors import Skipped, StudyError
from ..flow import apply_exclusions
from ..rows import Rows
from ..settings import BiomarkerSettings
from ..sources.blood_tests import DEFAULT_PANEL
from ..stats.arrays import Array
from ..variables import column, key, variables_in


def candidates(variables: pl.DataFrame, settings: BiomarkerSettings) -> pl.DataFrame:
    """The candidate biomarkers in order of priority, log-transformed where the settings say so."""
    found = variables_in(variables)
    names = settings.panel or [name for name in DEFAULT_PANEL if name in found and name not in settings.confounders]
    if not names:
        raise Skipped("The release has none of the default blood tests. To use other biomarkers, set biomarkers.panel.")
    for name in names:
        if name in settings.confounders or name not in found or found[name].dtype == pl.String:
            raise StudyError(
                f"study.toml: {name} in biomarkers.panel must be a numeric variable that is not also a confounder."
            )
    if isinstance(settings.log, list) and (unknown := set(settings.log) - set(names)):
        raise StudyError(f"study.toml: biomarkers.log names {min(unknown)}, which is not in the panel.")
    return pl.DataFrame([_log(name, found[name]) if is_logged(name, settings) else found[name] for name in names])


def is_logged(name: str, settings: BiomarkerSettings) -> bool:
    return settings.log if isinstance(settings.log, bool) else name in settings.log


def _log(name: str, values: pl.Series) -> pl.Series:
    """A zero is below the limit of detection, so it is taken as half the smallest value that is not."""
    if (values < 0).any():
        raise StudyError(f"study.toml: biomarkers.log includes {name}, which has negative values; leave it out.")
    return values.clip(lower_bound=float(values.filter(values > 0).min() or 2) / 2).log()  # type: ignore[arg-type]


def choose_panel(values: pl.DataFrame, settings: BiomarkerSettings) -> Rows:
    correlations = pairwise_correlations(values)
    rows: Rows = []
    kept: list[int] = []
    names = list(variables_in(values))
    for position, (name, series) in enumerate(zip(names, values, strict=True)):
        row = {
            "position": position,
            "biomarker": name,
            "n_missing": series.null_count(),
            "is_logged": is_logged(name, settings),
        }
        closest = max(kept, key=lambda other: abs(correlations[position, other]), default=None)
        r = 0.0 if closest is None else correlations[position, closest]
        row |= {} if closest is None else {"closest": names[closest], "r": r}
        if series.null_count() > settings.max_missing * len(series):
            reason = f"missing in over {settings.max_missing:.0%} of the cohort"
        elif series.min() == series.max():
            reason = "the same for everyone"
        elif abs(r) >= settings.max_correlation:
            reason = f"correlated with {row['closest']} (r = {r:.2f})"
        else:
            reason = "kept"
            kept.append(position)
        rows.append(row | {"is_kept": reason == "kept", "reason": reason})
    return rows


def pairwise_correlations(values: pl.DataFrame) -> Array:
    """Pearson's r over the people who have both values; 0 where it is undefined."""
    sums = np.zeros((4, values.width, values.width))
    centre = np.array([series.mean() or 0.0 for series in values])
    for block in values.iter_slices(100_000):
        x = block.to_numpy() - centre
        has = (~np.isnan(x)).astype(float)
        x = np.nan_to_num(x, copy=False)
        sums += [has.T @ has, x.T @ has, (x * x).T @ has, x.T @ x]
    n, total, squares, products = sums
    spread = n * squares - total**2
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.clip(
            np.nan_to_num((n * products - total * total.T) / np.sqrt(spread * spread.T), posinf=0, neginf=0), -1, 1
        )


def with_confounders(
    cohort: pl.DataFrame, variables: pl.DataFrame, confounders: list[str]
) -> tuple[pl.DataFrame, dict[str, pl.Expr]]:
    """The cohort with its confounders, and the exclusions of those who lack one."""
    names = [name for name in confounders if name not in ("sex", "entry_age")]
    if absent := [name for name in names if key(name) not in variables.columns]:
        raise Skipped(f"The release has no {absent[0]}, a default confounder. To go on, set biomarkers.confounders.")
    people = cohort.drop("person_id").hstack([variables[key(name)] for name in names])
    people = people.with_columns(_in_both_sexes(people, name, confounders) for name in names)
    return people, {f"Missing {name}": column(name).is_null() for name in names}


def _in_both_sexes(people: pl.DataFrame, name: str, confounders: list[str]) -> pl.Series:
    """A confounder that one sex lacks is constant in that sex, where the term for sex absorbs it."""
    values = people[key(name)]
    is_unasked = people.select(column(name).is_null().all().over("sex")).to_series()
    if is_unasked.all() or not is_unasked.any():
        return values
    if "sex" not in confounders:
        raise StudyError(f"study.toml: only one sex has the confounder {name}, so add sex to the confounders.")
    return values.set(is_unasked, values.drop_nulls().mode().min())


def select_population(
    cohort: pl.DataFrame, variables: pl.DataFrame, panel: pl.DataFrame, settings: BiomarkerSettings
) -> tuple[pl.DataFrame, Rows]:
    if not panel.width:
        raise Skipped("Every candidate biomarker was dropped; biomarker_panel gives the reasons.")
    people, exclusions = with_confounders(cohort, variables, settings.confounders)
    if not settings.impute:
        exclusions["Missing a biomarker"] = pl.any_horizontal(column(name).is_null() for name in variables_in(panel))
    people, flow = apply_exclusions(people.hstack(panel), "biomarkers", "Cohort", exclusions, "Biomarker population")
    people = people.with_columns(is_test=pl.col("split_draw") < settings.test_share)
    if people["is_test"].n_unique() < 2:
        raise Skipped(
            "Too few people have every biomarker and confounder. Shorten the panel, or set biomarkers.impute."
        )
    filled = (column(name).fill_null(column(name).filter(~pl.col("is_test")).mean()) for name in variables_in(panel))
    return people.with_columns(filled) if settings.impute else people, flow
