"""Cross-validated lasso-logistic regression of one sparse 0/1 column on all the others.

Only the penalties that could have the least held-out deviance are solved on the data. The rest of the path is
followed on the quadratic expansion about the best solution so far, which is enough to rule them out.
"""

from typing import NamedTuple

import numpy as np

from .arrays import Array
from .descent import Descent
from .logistic_loss import IndicatorDesign, LogisticLoss

SAMPLE_CONTROLS = 25_000
# Newton decrements, in squared standard errors: for a start, to compare penalties, and for the answer.
ROUGH_DECREMENT, CLOSE_DECREMENT, FINAL_DECREMENT = 20.0, 0.3, 1e-4
# A penalty is solved unless its predicted deviance exceeds the best by a margin, plus this share of the quadratic term.
DEVIANCE_MARGIN, DOUBT = 0.5, 0.3
FEW_CASES = 200  # below this, single cases bend the deviance, so the margin grows until every penalty is solved
# A log odds ratio that moves this far changes its curvature by half, and predictions from the old one then mislead.
HESSIAN_REACH = 0.4
SETTLED_DEVIANCE = 2.0  # the most that the last step, which is not evaluated, may change the held-out deviance
HOPELESS = 30.0  # the path is not followed past a penalty whose deviance is this much worse


class LassoFit(NamedTuple):
    coef: Array  # one for each indicator; zero for the outcome itself and for constant columns
    penalty: float
    penalties: Array
    converged: bool


class _Solution(NamedTuple):
    descent: Descent  # as it stood at the last point evaluated
    held_out: tuple[float, Array]
    coef: Array
    converged: bool

    def deviance(self, coef: Array) -> tuple[float, float]:
        """The held-out deviance near this solution, and the part of it that is second order."""
        (loss, slopes), step = self.held_out, (coef - self.descent.coef)[1:]
        curved = np.sum((self.descent.hessians[1:] @ step[:, :, None])[:, :, 0] * step) / max(len(step) - 1, 1)
        return 2 * (loss + np.sum(slopes * step)) + curved, curved


def _predicted_path(
    solution: _Solution, position: int, penalties: Array, unit_l1: Array, margin: float
) -> dict[int, tuple[Array, float]]:
    """Other penalties' predicted solutions, each with the least by which its deviance exceeds this one's."""
    path, own = {}, solution.deviance(solution.coef)[0]
    for outwards in (range(position - 1, -1, -1), range(position + 1, len(penalties))):
        for other in outwards:
            coef = solution.descent.predict(penalties[other] * unit_l1, np.zeros_like(unit_l1), 10.0)
            deviance, curved = solution.deviance(coef)
            path[other] = coef, deviance - DOUBT * curved - own
            if path[other][1] > HOPELESS + margin:
                break
    return path


def fit_lasso_logistic(design: IndicatorDesign, outcome: int, n_penalties: int = 20, ratio: float = 1e-3) -> LassoFit:
    """Minimise the mean negative log-likelihood + L * sum(s |b|), at the L with the least held-out deviance.

    s is each indicator's SD over all rows. L runs from the smallest that zeroes every indicator to `ratio` of it.
    """
    n_dense, share = design.rows.dense.shape[1], design.counts / design.n_rows
    is_predictor = design.varies & (np.arange(len(share)) != outcome)
    spread = np.where(is_predictor, np.sqrt(share * (1 - share)), np.inf)
    n_cases = min(design.counts[outcome], design.n_rows - design.counts[outcome])
    margin = DEVIANCE_MARGIN + (FEW_CASES / n_cases) ** 2
    loss = LogisticLoss(design, outcome)
    every = design.n_rows // SAMPLE_CONTROLS
    sample = LogisticLoss(design, outcome, every) if every > 2 else loss
    unit_l1 = np.outer(np.maximum(loss.trains_on @ np.diff(design.first_of_fold), 1), np.r_[np.zeros(n_dense), spread])
    none = np.zeros_like(unit_l1)

    start, only_confounders = none.copy(), np.where(unit_l1 > 0, np.inf, 0)
    start[:, 0] = np.log(share[outcome] / (1 - share[outcome]))
    rough = Descent(sample, start)
    null = Descent(loss, rough.solve(only_confounders, none, 1.0)[0], rough.hessians)
    step = null.solve(only_confounders, none, 1e-3)[0][0] - null.coef[0]
    pull = np.abs(null.gradient[0] + null.hessians[0] @ step)[n_dense:] / spread
    penalties = pull.max(initial=1e-9) / design.n_rows * np.geomspace(1, ratio, n_penalties)

    def solve(position: int, descent: Descent, tolerance: float) -> _Solution:
        coef, converged = descent.solve(penalties[position] * unit_l1, none, tolerance, HESSIAN_REACH)
        solution = _Solution(descent, loss.held_out(), coef, bool(converged.all()))
        # Where a confounder nearly separates the cases, a step that is nothing in training is much when held out.
        is_unsettled = abs(solution.deviance(coef)[0] - 2 * solution.held_out[0]) > SETTLED_DEVIANCE
        if tolerance > FINAL_DECREMENT and (is_unsettled or n_cases < FEW_CASES):
            return solve(position, descent, tolerance / 100 if n_cases >= FEW_CASES else FINAL_DECREMENT)
        return solution

    # The best penalty is usually near one standard error of the score.
    best = int(np.abs(np.log(penalties / np.sqrt(share[outcome] * (1 - share[outcome]) / design.n_rows))).argmin())
    start = rough.solve(penalties[best] * unit_l1, none, ROUGH_DECREMENT)[0]
    solved = {best: solve(best, Descent(loss, start), CLOSE_DECREMENT)}
    path_of, path = best, _predicted_path(solved[best], best, penalties, unit_l1, margin)
    while True:
        deviance = {position: each.deviance(each.coef)[0] for position, each in solved.items()}
        best = min(deviance, key=deviance.__getitem__)
        if path_of != best:
            path_of, path = best, _predicted_path(solved[best], best, penalties, unit_l1, margin)
        unsure = [i for i in path if i not in solved and path[i][1] <= margin]
        if not unsure:
            break
        nearest = min(unsure, key=lambda i: (abs(i - best), path[i][1]))
        solved[nearest] = solve(nearest, solved[best].descent.moved_to(path[nearest][0]), CLOSE_DECREMENT)

    close = [position for position in solved if deviance[position] <= deviance[best] + margin]
    finals = {i: solve(i, solved[i].descent.moved_to(solved[i].coef), FINAL_DECREMENT) for i in sorted(close)}
    best = min(finals, key=lambda i: finals[i].deviance(finals[i].coef)[0])
    # The largest penalty zeroes everything by definition, but sits on the edge of doing so.
    chosen = finals[best].coef[0, n_dense:] if best else np.zeros(len(share))
    return LassoFit(chosen, float(penalties[best]), penalties, finals[best].converged)
