"""lifelines, which shares no code with our engine, refits a few diseases on a sample of the study's own data."""

import warnings
from collections.abc import Iterable, Mapping

import numpy as np

from ..fitting import Fitter
from ..stats import fit_cox
from .fits import Designs, Fit
from .outcomes import FitKey, Outcome, Outcomes

N_FITS, N_CASES, N_CONTROLS = 3, 200, 1200  # lifelines scans every row at every event time
TOLERANCE = 1e-4  # in standard errors


def audit(fitter: Fitter, fits: Mapping[FitKey, Fit], designs: Designs, outcomes: Outcomes) -> dict[FitKey, float]:
    """The largest difference between the two programs' coefficients, for each fit that both could make."""
    keys: Iterable[FitKey] = sorted((key for key in fits if fits[key].terms), key=lambda key: -fits[key].n_cases)[
        :N_FITS
    ]
    differences = fitter.map(_difference, designs, outcomes.of(keys, designs), "Auditing with lifelines", N_FITS)
    return {key: difference for key, difference in differences.items() if difference is not None}


def _difference(designs: Designs, outcome: Outcome) -> float | None:
    import polars as pl
    from lifelines import CoxPHFitter
    from lifelines.exceptions import ConvergenceError, ConvergenceWarning

    design, random = designs[outcome.sex], np.random.default_rng(0)
    controls = np.setdiff1d(np.flatnonzero(outcome.exit > design.entry), outcome.cases)
    cases = random.permutation(outcome.cases)[:N_CASES]
    rows = np.r_[cases, random.permutation(controls)[:N_CONTROLS]]
    follow_up = {"time": outcome.exit[rows], "event": np.arange(len(rows)) < len(cases)}
    follow_up |= {"entry": design.entry[rows], "strata": design.strata[rows]}

    x = design.x.rows(rows)
    x = x[:, np.isfinite(fit_cox(x, **follow_up).coef)]  # a rare level can have no case in the sample
    if not x.size or not fit_cox(x, **follow_up).converged:
        return None
    # lifelines loses its precision on nearly equal columns, so both programs get uncorrelated combinations of them.
    x = np.linalg.qr(x - x.mean(axis=0)).Q * np.sqrt(len(x))
    if not (ours := fit_cox(x, **follow_up)).converged or ours.aliased.any():
        return None
    frame = pl.DataFrame(x).with_columns(**follow_up).to_pandas()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        try:
            precision = {"precision": 1e-12, "r_precision": 0}
            theirs = CoxPHFitter().fit(
                frame, "time", "event", entry_col="entry", strata="strata", fit_options=precision
            )
        except ConvergenceError:
            return None
    return float(np.max(np.abs(theirs.params_.to_numpy() - ours.coef) / ours.se))
