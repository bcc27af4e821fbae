"""A lasso-logistic model of each disease on all the others."""

from collections.abc import Mapping

import numpy as np

from ..fitting import Fitter
from ..rows import Rows
from ..stats.lasso_logistic import LassoFit, fit_lasso_logistic
from ..stats.logistic_loss import IndicatorDesign
from .sources import Source

FEWEST_CASES = 10  # and as many rows without the disease; with fewer, a fold can have none


def fit_source(
    fitter: Fitter, name: str, source: Source, sexes: Mapping[str, str], n_penalties: int
) -> tuple[Rows, Rows]:
    """The coefficients and the models. `sexes` has the diseases in the order of the source's columns."""
    diseases = list(sexes)
    is_comparable = np.array([disease not in source.not_comparable for disease in diseases])
    coefficients: Rows = []
    models: Rows = [
        {"source": name, "disease": disease, "status": "not_comparable"} for disease in source.not_comparable
    ]
    for sex in sorted(set(sexes.values())):
        rows = source if sex == "both" else source.take(source.is_female == (sex == "female"))
        n_rows, n_cases = len(rows.fold), np.bincount(rows.present.indices, minlength=len(diseases))
        outcomes = [j for j, disease in enumerate(diseases) if sexes[disease] == sex and is_comparable[j]]
        tasks = [(j, (j, n_penalties)) for j in outcomes if FEWEST_CASES <= n_cases[j] <= n_rows - FEWEST_CASES]
        fits: dict[int, LassoFit] = {}
        if tasks:
            design = IndicatorDesign.of(rows.present.multiply(is_comparable).tocsr(), rows.confounders, rows.fold)
            fits = fitter.map(_fit, design, tasks, f"Fitting comorbidity in {name}", len(tasks))
        for j in outcomes:
            about = {"source": name, "disease": diseases[j]}
            counts = {"n_rows": n_rows, "n_cases": n_cases[j]}
            if j not in fits:
                models.append(about | counts | {"status": "too_few_cases"})
                continue
            if not fits[j].converged:
                models.append(about | counts | {"status": "fit_failed", "converged": False})
                continue
            models.append(about | counts | {"status": "modelled", "penalty": fits[j].penalty, "converged": True})
            coefficients += [
                about | {"predictor": diseases[k], "log_or": fits[j].coef[k]}
                for k in np.flatnonzero(design.varies)
                if k != j
            ]
    return coefficients, models


def _fit(design: IndicatorDesign, task: tuple[int, int]) -> LassoFit:
    return fit_lasso_logistic(design, *task)
