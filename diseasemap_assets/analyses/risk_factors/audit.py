"""lifelines, which shares no code with our engine, refits a few diseases on a sample of the study's own data."""

import warnings
from itertools import batched

import numpy as np
import polars as pl

from diseasemap_assets.modelling.cox import CoxFits, CoxModel, CoxModels
from diseasemap_assets.modelling.fits import FitKey, Task, estimates_of
from diseasemap_assets.modelling.fitter import Fitter
from diseasemap_assets.modelling.follow_up import FollowUp
from diseasemap_assets.stats.arrays import Array
from diseasemap_assets.stats.cox import fit_cox

from .outcome_rule import ChapterRule

N_FITS, MOST_TRIED = 3, 30
N_CASES, N_CONTROLS = 200, 1200  # lifelines scans every row at every event time
TOLERANCE = 1e-4  # in standard errors


def audit(fitter: Fitter, fits: CoxFits, models: CoxModels, rule: ChapterRule) -> dict[FitKey, float]:
    """The largest difference between the two programs' coefficients, for the commonest fits that both can make."""
    commonest = sorted(estimates_of(fits), key=lambda key: -fits[key].n_cases)[:MOST_TRIED]
    for keys in batched(commonest, N_FITS, strict=False):
        tasks = ((key, Task(key.sex, follow_up)) for key, follow_up in rule.follow_ups(keys, models))
        differences = fitter.map(_difference, models, tasks, "Auditing with lifelines", len(keys))
        if audited := {key: difference for key, difference in differences.items() if difference is not None}:
            return audited
    return {}


def _difference(models: CoxModels, task: Task) -> float | None:
    from lifelines import CoxPHFitter
    from lifelines.exceptions import ConvergenceError, ConvergenceWarning

    x, follow_up = _sample(models[task.sex], task.follow_up)
    x = x[:, np.isfinite(fit_cox(x, **follow_up).coef)]  # a rare level can have no case in the sample
    if not x.size:
        return None
    # lifelines loses its precision on nearly equal columns, so both programs get uncorrelated combinations of them.
    x = np.linalg.qr(x - x.mean(axis=0)).Q * np.sqrt(len(x))
    ours = fit_cox(x, **follow_up)
    if not ours.converged or ours.aliased.any():
        return None
    frame = pl.DataFrame(x).with_columns(**follow_up).to_pandas()
    precision = {"precision": 1e-12, "r_precision": 0}
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            theirs = CoxPHFitter().fit(
                frame, "time", "event", entry_col="entry", strata="strata", fit_options=precision
            )
    except ConvergenceError:
        return None
    gaps = np.abs(theirs.params_.to_numpy() - ours.coef)
    return float(np.max(gaps / ours.se))


def _sample(model: CoxModel, follow_up: FollowUp) -> tuple[Array, dict[str, Array]]:
    random = np.random.default_rng(0)
    cases = random.permutation(follow_up.cases)[:N_CASES]
    controls = random.permutation(np.flatnonzero(follow_up.is_at_risk & ~follow_up.event))[:N_CONTROLS]
    rows = np.r_[cases, controls]
    entry = model.entry[rows]
    times = {"time": entry + follow_up.days[rows], "event": follow_up.event[rows], "entry": entry}
    return model.x.rows(rows), times | {"strata": model.strata[rows]}
