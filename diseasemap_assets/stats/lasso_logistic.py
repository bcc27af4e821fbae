"""Cross-validated lasso-logistic regression of one sparse 0/1 column on all the others.

Only the penalties that could have the least held-out deviance are solved on the data. The rest of the path is
followed on the quadratic expansion about the best solution so far, which is enough to rule them out.
"""

from dataclasses import dataclass
from functools import cached_property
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


@dataclass(frozen=True)
class _Solution:
    descent: Descent  # as it stood at the last point evaluated
    held_out_loss: float  # at that point
    held_out_slopes: Array
    coef: Array
    converged: bool

    def deviance(self, coef: Array) -> tuple[float, float]:
        """The held-out deviance near this solution, and the part of it that is second order."""
        step = (coef - self.descent.coef)[1:]  # of each fold's model
        n_training_folds = max(len(step) - 1, 1)
        bent = (self.descent.hessians[1:] @ step[:, :, None])[:, :, 0]
        second_order = np.sum(bent * step) / n_training_folds
        first_order = np.sum(self.held_out_slopes * step)
        return 2 * (self.held_out_loss + first_order) + second_order, second_order

    @cached_property
    def own_deviance(self) -> float:
        return self.deviance(self.coef)[0]


class _Prediction(NamedTuple):
    coef: Array
    least_excess: float  # of its held-out deviance over that of the solution from which it was predicted


def fit_lasso_logistic(design: IndicatorDesign, outcome: int, n_penalties: int = 20, ratio: float = 1e-3) -> LassoFit:
    """Minimise the mean negative log-likelihood + L * sum(s |b|), at the L with the least held-out deviance.

    s is each indicator's SD over all rows. L runs from the smallest that zeroes every indicator to `ratio` of it.
    """
    search = _PathSearch(design, outcome, np.geomspace(1, ratio, n_penalties))
    finals = {position: search.polish(position, solution) for position, solution in search.contenders().items()}
    best = _least_deviance(finals)
    # The largest penalty zeroes everything by definition, but sits on the edge of doing so.
    coef = finals[best].coef[0, search.n_dense :] if best else np.zeros(len(design.counts))
    return LassoFit(coef, float(search.penalties[best]), search.penalties, finals[best].converged)


def _least_deviance(solutions: dict[int, _Solution]) -> int:
    return min(solutions, key=lambda position: solutions[position].own_deviance)


class _PathSearch:
    """One outcome's path of penalties. A penalty is known by its position on the path, from the largest."""

    def __init__(self, design: IndicatorDesign, outcome: int, shares_of_largest: Array) -> None:
        self.n_dense = design.rows.dense.shape[1]
        self.n_cases = min(design.counts[outcome], design.n_rows - design.counts[outcome])
        self.margin = DEVIANCE_MARGIN + (FEW_CASES / self.n_cases) ** 2
        self.loss = LogisticLoss(design, outcome)

        prevalence = design.counts / design.n_rows
        variance = prevalence * (1 - prevalence)
        is_predictor = design.varies & (np.arange(len(prevalence)) != outcome)
        spread = np.where(is_predictor, np.sqrt(variance), np.inf)
        n_training_rows = np.maximum(self.loss.trains_on @ np.diff(design.first_of_fold), 1)
        self.unit_l1 = np.outer(n_training_rows, np.r_[np.zeros(self.n_dense), spread])
        self.no_l2 = np.zeros_like(self.unit_l1)

        intercept_only = np.zeros_like(self.unit_l1)
        intercept_only[:, 0] = np.log(prevalence[outcome] / (1 - prevalence[outcome]))
        every = design.n_rows // SAMPLE_CONTROLS
        sample = LogisticLoss(design, outcome, every) if every > 2 else self.loss
        self.rough = Descent(sample, intercept_only)

        pull = np.abs(self._gradient_given_confounders()) / spread
        self.penalties = pull.max(initial=1e-9) / design.n_rows * shares_of_largest
        # The best penalty is usually near one standard error of the score.
        score_se = np.sqrt(variance[outcome] / design.n_rows)
        self.first_guess = int(np.abs(np.log(self.penalties / score_se)).argmin())

    def _gradient_given_confounders(self) -> Array:
        """Of the loss on all rows with respect to each indicator, at the fit of the confounders alone."""
        only_confounders = np.where(self.unit_l1 > 0, np.inf, 0)
        start, _ = self.rough.solve(only_confounders, self.no_l2, 1.0)
        null = Descent(self.loss, start, self.rough.hessians)
        coef, _ = null.solve(only_confounders, self.no_l2, 1e-3)
        last_step = coef[0] - null.coef[0]
        gradient = null.gradient[0] + null.hessians[0] @ last_step
        return gradient[self.n_dense :]

    def contenders(self) -> dict[int, _Solution]:
        """The solutions within the margin of the least deviance, once every other penalty is ruled out."""
        best = self.first_guess
        start, _ = self.rough.solve(self.penalties[best] * self.unit_l1, self.no_l2, ROUGH_DECREMENT)
        solved = {best: self._solve(best, Descent(self.loss, start), CLOSE_DECREMENT)}
        path = self._predicted_path(solved[best], best)
        while unsure := [other for other in path if other not in solved and path[other].least_excess <= self.margin]:
            nearest = min(unsure, key=lambda other: (abs(other - best), path[other].least_excess))
            descent = solved[best].descent.moved_to(path[nearest].coef)
            solved[nearest] = self._solve(nearest, descent, CLOSE_DECREMENT)
            if _least_deviance(solved) != best:
                best = _least_deviance(solved)
                path = self._predicted_path(solved[best], best)
        limit = solved[best].own_deviance + self.margin
        return {position: solved[position] for position in sorted(solved) if solved[position].own_deviance <= limit}

    def polish(self, position: int, solution: _Solution) -> _Solution:
        return self._solve(position, solution.descent.moved_to(solution.coef), FINAL_DECREMENT)

    def _solve(self, position: int, descent: Descent, tolerance: float) -> _Solution:
        l1 = self.penalties[position] * self.unit_l1
        coef, converged = descent.solve(l1, self.no_l2, tolerance, HESSIAN_REACH)
        held_out_loss, held_out_slopes = self.loss.held_out()
        solution = _Solution(descent, held_out_loss, held_out_slopes, coef, bool(converged.all()))
        if tolerance <= FINAL_DECREMENT:
            return solution
        if self.n_cases < FEW_CASES:
            return self._solve(position, descent, FINAL_DECREMENT)
        # Where a confounder nearly separates the cases, a step that is nothing in training is much when held out.
        is_unsettled = abs(solution.own_deviance - 2 * held_out_loss) > SETTLED_DEVIANCE
        return self._solve(position, descent, tolerance / 100) if is_unsettled else solution

    def _predicted_path(self, solution: _Solution, position: int) -> dict[int, _Prediction]:
        larger = range(position - 1, -1, -1)
        smaller = range(position + 1, len(self.penalties))
        path = {}
        for outwards in (larger, smaller):
            for other in outwards:
                coef = solution.descent.predict(self.penalties[other] * self.unit_l1, self.no_l2, 10.0)
                deviance, second_order = solution.deviance(coef)
                path[other] = _Prediction(coef, deviance - DOUBT * second_order - solution.own_deviance)
                if path[other].least_excess > HOPELESS + self.margin:
                    break
        return path
