"""Chooses the biomarkers, and the people who have them."""

from typing import cast

import numpy as np
import polars as pl

from diseasemap_assets.cohort.variables import column, variables_in
from diseasemap_assets.declarations.rows import Rows
from diseasemap_assets.modelling.population import Population, select_population, with_sexes_pooled
from diseasemap_assets.plumbing.errors import Skipped, StudyError
from diseasemap_assets.sources.blood_tests import DEFAULT_PANEL
from diseasemap_assets.stats.arrays import Array

from .settings import PanelSettings


def candidates(variables: pl.DataFrame, settings: PanelSettings) -> pl.DataFrame:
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


def is_logged(name: str, settings: PanelSettings) -> bool:
    return settings.log if isinstance(settings.log, bool) else name in settings.log


def _log(name: str, values: pl.Series) -> pl.Series:
    """A zero is below the limit of detection, so it is taken as half the smallest value that is not."""
    if (values < 0).any():
        raise StudyError(f"study.toml: biomarkers.log includes {name}, which has negative values; leave it out.")
    smallest = cast(float | None, values.filter(values > 0).min())
    return values.clip(lower_bound=smallest / 2 if smallest else 1.0).log()


def choose_panel(values: pl.DataFrame, settings: PanelSettings) -> Rows:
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
        if closest is not None:
            row |= {"closest": names[closest], "r": r}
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
        r = (n * products - total * total.T) / np.sqrt(spread * spread.T)
    return np.clip(np.nan_to_num(r, posinf=0, neginf=0), -1, 1)


def biomarker_population(
    members: pl.DataFrame, variables: pl.DataFrame, panel: pl.DataFrame, settings: PanelSettings
) -> Population:
    """`panel` has the values of the kept biomarkers."""
    if not panel.width:
        raise Skipped("Every candidate biomarker was dropped; biomarker_panel gives the reasons.")
    biomarkers = [column(name) for name in variables_in(panel)]
    exclusions = {} if settings.impute else {"Missing a biomarker": pl.any_horizontal(b.is_null() for b in biomarkers)}
    people, flow = select_population(
        "biomarkers", "Biomarker population", members.hstack(panel), variables, settings.confounders, exclusions
    )
    people = people.with_columns(is_test=pl.col("split_draw") < settings.test_share)
    if people["is_test"].n_unique() < 2:
        raise Skipped(
            "Too few people have every biomarker and confounder. Shorten the panel, or set biomarkers.impute."
        )
    if settings.impute:
        people = people.with_columns(b.fill_null(b.filter(~pl.col("is_test")).mean()) for b in biomarkers)
    return Population(with_sexes_pooled(people, settings.confounders), flow)
