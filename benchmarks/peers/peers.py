"""Usage: peers.py NAME FOLDER. Each peer reads the problem in FOLDER and times only its own work.

It needs survival, lifelines, adelie, glum and skglm, in an environment of their own: adelie pins an old NumPy.
"""

import json
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from scipy import sparse

folder = Path(sys.argv[2])
shapes = json.loads((folder / "shapes.json").read_text())
p = SimpleNamespace(**{name: np.fromfile(folder / name).reshape(shape, order="F") for name, shape in shapes.items()})
warnings.simplefilter("ignore")


def cox_columns() -> dict[str, np.ndarray]:
    outcome = {"entry": p.entry, "time": p.time, "event": p.event.astype(int), "stratum": p.strata.astype(int)}
    return {f"x{j}": column for j, column in enumerate(p.x.T)} | outcome


def survival() -> dict:
    import survival

    data, terms = cox_columns(), " + ".join(f"x{j}" for j in range(p.x.shape[1]))
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        fit = survival.coxph(f"Surv(entry, time, event) ~ {terms} + strata(stratum)", data)
        cov, test = survival.vcov(fit), survival.cox_zph(fit)
        seconds.append(time.perf_counter() - start)
    chisq = next(row["chisq"] for row in test.table if row["name"] == "GLOBAL")
    return {"seconds": np.median(seconds), "coef": survival.coef(fit), "se": np.sqrt(np.diag(cov)), "chisq": chisq}


def lifelines() -> dict:
    """It has no test of proportional hazards with delayed entry, so this is the fit alone."""
    import pandas as pd
    from lifelines import CoxPHFitter

    start = time.perf_counter()
    options = {"precision": 1e-12, "r_precision": 0}  # its defaults stop short of 1e-6
    fit = CoxPHFitter().fit(
        pd.DataFrame(cox_columns()), "time", "event", entry_col="entry", strata="stratum", fit_options=options
    )
    return {"seconds": time.perf_counter() - start, "coef": fit.params_, "se": fit.standard_errors_}


def adelie_ridge() -> dict:
    import adelie

    start, coef = time.perf_counter(), []
    for stop, event in zip(p.times.T, p.events.T):
        glm = adelie.glm.cox(start=np.zeros(len(stop)), stop=stop.copy(), status=event.copy(), tie_method="efron")
        path = p.sizes[::-1] * event.mean()
        fit = adelie.grpnet(
            p.x,
            glm,
            alpha=0,
            lmda_path=path,
            penalty=p.is_penalised,
            intercept=False,
            early_exit=False,
            progress_bar=False,
        )
        coef.append(fit.betas.toarray()[::-1])
    return {"seconds": time.perf_counter() - start, "coef": coef}


def cross_validated(path: Callable) -> dict:
    """`path(x, y, penalties, weights)` gives the intercepts, and the coefficients with a row for each penalty."""
    present = sparse.csc_matrix(
        (np.ones(len(p.rows)), (p.rows.astype(int), p.columns.astype(int))), (len(p.dense), 209)
    )
    share, result = np.asarray(present.mean(axis=0)).ravel(), {"seconds": 0.0, "chosen": [], "coef": []}
    for j, penalties in zip(p.outcomes.astype(int), p.penalties):
        others = np.delete(np.arange(209), j)
        x, y = sparse.hstack([p.dense, present[:, others]], "csr"), present[:, j].toarray().ravel()
        weights = np.r_[np.zeros(p.dense.shape[1]), np.sqrt(share * (1 - share))[others]]
        folds = [(x[p.fold != k].tocsc(), y[p.fold != k], x[p.fold == k], y[p.fold == k]) for k in range(5)]
        whole = x.tocsc()
        path(whole[:20_000], y[:20_000], penalties[:2], weights)  # compiles what needs it
        start, deviance = time.perf_counter(), np.zeros(len(penalties))
        for training_x, training_y, held_x, held_y in folds:
            intercepts, coef = path(training_x, training_y, penalties, weights)
            predictor = held_x @ coef.T + intercepts
            deviance += np.logaddexp(0, predictor).sum(axis=0) - held_y @ predictor
        coef = path(whole, y, penalties, weights)[1]
        result["seconds"] += time.perf_counter() - start
        result["chosen"].append(deviance.argmin())
        result["coef"].append(coef[deviance.argmin(), p.dense.shape[1] :])
    return result


def adelie_lasso() -> dict:
    import adelie

    def path(x, y, penalties, weights):
        fit = adelie.grpnet(
            adelie.matrix.sparse(x),
            adelie.glm.binomial(y),
            lmda_path=penalties.copy(),
            penalty=weights,
            early_exit=False,
            progress_bar=False,
        )
        return fit.intercepts, fit.betas.toarray()

    return cross_validated(path)


def glum_lasso() -> dict:
    from glum import GeneralizedLinearRegressor

    def path(x, y, penalties, weights):
        fit = GeneralizedLinearRegressor(
            family="binomial", alpha=list(penalties), l1_ratio=1, P1=weights, alpha_search=True
        ).fit(x, y)
        return fit.intercept_path_, fit.coef_path_

    return cross_validated(path)


def skglm_lasso() -> dict:
    from skglm.datafits import Logistic
    from skglm.penalties import WeightedL1
    from skglm.solvers import ProxNewton

    def path(x, y, penalties, weights):
        # The intercept is a column, as skglm's own fails on sparse data.
        x, weights = sparse.hstack([np.ones((len(y), 1)), x], "csc"), np.r_[0.0, weights]
        solver, fits = ProxNewton(tol=1e-6, fit_intercept=False), [np.zeros(x.shape[1])]
        for penalty in penalties:
            fits.append(
                solver.solve(x, 2 * y - 1, Logistic(), WeightedL1(penalty, weights), fits[-1].copy(), x @ fits[-1])[0]
            )
        return np.array(fits)[1:, 0], np.array(fits)[1:, 1:]

    return cross_validated(path)


(folder / "result.json").write_text(
    json.dumps(globals()[sys.argv[1]](), default=lambda value: np.asarray(value).tolist())
)
