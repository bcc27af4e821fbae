"""The score test of proportional hazards, as R's `cox.zph` with its default Kaplan-Meier transform of time."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from .arrays import Array
from .kernels.linear_algebra import partial_inverse
from .partial_likelihood import Likelihood
from .risk_sets import Timeline


@dataclass(frozen=True)
class PHTest:
    """The global test, and a test on one degree of freedom for each column (NaN where there is nothing to test)."""

    chisq: float
    df: int
    p: float
    term_chisq: Array
    term_p: Array


def score_test(at: Likelihood, timeline: Timeline, is_fitted: Array, inverse: Array) -> PHTest:
    """Test adding x * g(t) for every fitted column, where g is one minus the pooled Kaplan-Meier curve.

    `inverse` is that of the fitted columns' information.
    """
    cases = at.problem.risk_sets.cases
    g = 1 - timeline.survival_before()[timeline.stop[cases] - 1]
    cross = at.weighted_information(g)
    square = at.weighted_information(g * g)
    regression = cross @ inverse
    score = g @ (at.problem.case_x - at.risk_set_means) - regression @ at.score
    variance = square - regression @ cross

    size = at.size * np.mean(g * g)
    is_tested, precision = partial_inverse(variance, np.where(is_fitted, size, np.inf))
    chisq = float(score @ precision @ score)
    df = int(is_tested.sum())
    term_chisq = score**2 / np.where(is_tested, np.diag(variance), np.nan)
    return PHTest(chisq, df, float(chdtrc(df, chisq)) if df else np.nan, term_chisq, chdtrc(1, term_chisq))
