"""Simulated problems with the size and shape of UK Biobank's."""

import numpy as np
import polars as pl
from scipy import sparse

from diseasemap_assets.modelling.design import Spline
from diseasemap_assets.stats.arrays import Array


def follow_up(predictor: Array, share: float, random: np.random.Generator) -> tuple[Array, Array]:
    """Whole days to the event or to censoring, with about `share` of people as cases."""
    hazard = np.exp(predictor - predictor.mean())
    event_day = np.ceil(random.exponential(size=len(hazard)) * 4500 * hazard.mean() / (share * hazard))
    last_day = random.integers(3500, 5500, len(hazard))
    return np.minimum(event_day, last_day), event_day <= last_day


def cox(n: int, share: float, seed: int) -> dict[str, Array]:
    """Entry age, 3 numbers and 13 indicators, with age as time and three strata."""
    random = np.random.default_rng(seed)
    entry = random.integers(40 * 365, 70 * 365, n).astype(float)
    x = np.c_[entry / 365.25, random.normal(size=(n, 3)), random.random((n, 13)) < random.uniform(0.05, 0.5, 13)]
    days, event = follow_up(x @ np.r_[0.05, random.normal(0, 0.25, 16)], share, random)
    strata = np.digitize(entry + random.normal(0, 400, n), [50 * 365, 60 * 365])
    return {"x": x, "time": entry + days, "event": event, "entry": entry, "strata": strata}


def age_spline(ages: Array) -> Array:
    return np.stack(Spline("age", "age", ages.min(), ages.max()).columns(pl.Series(ages)), axis=1)


def confounders(n: int, n_columns: int, random: np.random.Generator) -> Array:
    indicators = random.random((n, 3)) < [0.46, 0.35, 0.1]
    return np.c_[age_spline(random.uniform(40, 70, n)), indicators, random.normal(size=(n, n_columns - 7))]


def orthogonal(columns: Array) -> Array:
    """The same unpenalised model in the basis that suits coordinate descent, so that the peers are at their best."""
    return np.linalg.qr(columns - columns.mean(axis=0))[0] * np.sqrt(len(columns))


def ridge(n: int, n_diseases: int, seed: int) -> tuple[Array, Array, Array]:
    """10 confounders and 42 correlated biomarkers, half of them skewed, all standardised; and outcomes by column."""
    random = np.random.default_rng(seed)
    biomarkers = 0.85 * random.normal(size=(n, 42)) + random.normal(size=(n, 6)) @ random.normal(0, 0.2, (6, 42))
    biomarkers[:, ::2] = np.exp(0.4 * biomarkers[:, ::2])
    x = np.c_[orthogonal(confounders(n, 10, random)), biomarkers]
    x = (x - x.mean(axis=0)) / x.std(axis=0, ddof=1)
    outcomes = [
        follow_up(x @ random.normal(0, 0.07, 52), share, random) for share in np.geomspace(0.005, 0.1, n_diseases)
    ]
    return x, np.stack([time for time, _ in outcomes], 1), np.stack([event for _, event in outcomes], 1)


def comorbidity(n: int, seed: int) -> tuple[sparse.csr_array, Array, Array]:
    """209 diseases (about five a person) in 14 groups, 9 confounders and five folds: 217 predictors a model."""
    random = np.random.default_rng(seed)
    dense, factors = confounders(n, 9, random), random.normal(size=(15, n))
    frailty = 0.5 * factors[14] + dense[:, 3] + 0.3 * dense[:, 8]
    columns = []
    for j, share in enumerate(np.geomspace(0.004, 0.08, 209)):
        odds = np.exp(frailty + 0.8 * factors[j % 14])
        columns.append(sparse.csr_array((random.random(n) < 1 / (1 + odds.mean() / (share * odds)))[None]))
    return sparse.vstack(columns).T.tocsr(), orthogonal(dense), random.integers(0, 5, n)
