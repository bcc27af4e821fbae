"""A lasso-logistic model of each disease on all the others."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from diseasemap_assets.declarations.rows import Row, Rows
from diseasemap_assets.modelling.fits import FIT_FAILED, TOO_FEW_CASES
from diseasemap_assets.modelling.fitter import Fitter
from diseasemap_assets.stats.lasso_logistic import LassoFit, fit_lasso_logistic
from diseasemap_assets.stats.logistic_loss import IndicatorDesign

from .sources import Source

FEWEST_CASES = 10  # and as many rows without the disease; with fewer, a fold can have none


class Comorbidity(NamedTuple):
    coefficients: Rows
    models: Rows


def fit_source(fitter: Fitter, name: str, source: Source, sexes: Mapping[str, str], n_penalties: int) -> Comorbidity:
    """`sexes` has the sex that each disease applies to, in the order of the source's columns."""
    lacking = [{"source": name, "disease": disease, "status": "not_comparable"} for disease in source.not_comparable]
    result = Comorbidity([], [*lacking])
    for sex in sorted(set(sexes.values())):
        rows = source if sex == "both" else source.take(source.is_female == (sex == "female"))
        outcomes = [disease for disease in sexes if sexes[disease] == sex and disease not in source.not_comparable]
        coefficients, models = _fit_outcomes(fitter, name, rows, list(sexes), outcomes, n_penalties)
        result.coefficients.extend(coefficients)
        result.models.extend(models)
    return result


def _fit_outcomes(
    fitter: Fitter, name: str, rows: Source, diseases: list[str], outcomes: list[str], n_penalties: int
) -> Comorbidity:
    n_rows = len(rows.fold)
    n_cases = dict(zip(diseases, np.bincount(rows.present.indices, minlength=len(diseases)), strict=True))
    fitted = [disease for disease in outcomes if FEWEST_CASES <= n_cases[disease] <= n_rows - FEWEST_CASES]
    fits: dict[str, LassoFit] = {}
    if fitted:
        is_comparable = np.array([disease not in rows.not_comparable for disease in diseases])
        design = IndicatorDesign.of(rows.present.multiply(is_comparable).tocsr(), rows.confounders, rows.fold)
        tasks = [(disease, (diseases.index(disease), n_penalties)) for disease in fitted]
        fits = fitter.map(_fit, design, tasks, f"Fitting comorbidity in {name}", len(tasks))

    result = Comorbidity([], [])
    for disease in outcomes:
        about = {"source": name, "disease": disease}
        fit = fits.get(disease)
        result.models.append(about | {"n_rows": n_rows, "n_cases": n_cases[disease]} | _standing(fit))
        if fit and fit.converged:
            result.coefficients.extend(
                about | {"predictor": predictor, "log_or": log_or}
                for predictor, log_or, varies in zip(diseases, fit.coef, design.varies)
                if varies and predictor != disease
            )
    return result


def _standing(fit: LassoFit | None) -> Row:
    if fit is None:
        return {"status": TOO_FEW_CASES}
    if not fit.converged:
        return {"status": FIT_FAILED, "converged": False}
    return {"status": "modelled", "penalty": fit.penalty, "converged": True}


def _fit(design: IndicatorDesign, task: tuple[int, int]) -> LassoFit:
    outcome, n_penalties = task
    return fit_lasso_logistic(design, outcome, n_penalties)
