"""A Cox model with age as time, fitted to one disease's follow-up."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from diseasemap_assets.stats.arrays import Array
from diseasemap_assets.stats.compact import CompactMatrix
from diseasemap_assets.stats.cox import CoxFit, fit_timeline
from diseasemap_assets.stats.risk_sets import Timeline

from .fits import Failure, Fit, FitKey, Task
from .follow_up import FollowUp


@dataclass(frozen=True)
class CoxModel:
    """One population's matrix. Every disease shares it, and leaves a person out by giving them no follow-up."""

    members: Array
    terms: tuple[str, ...]
    x: CompactMatrix
    entry: Array  # age in days
    strata: Array
    indicators: dict[str, list[int]]  # the columns of each yes/no or categorical variable

    def take(self, rows: Array) -> CoxModel:
        return replace(
            self, members=self.members[rows], x=self.x.take(rows), entry=self.entry[rows], strata=self.strata[rows]
        )

    def fit(self, follow_up: FollowUp, start: Array | None = None) -> CoxFit:
        first_day = self.entry + follow_up.delay
        timeline = Timeline.of(first_day + follow_up.days, follow_up.event, first_day)
        return fit_timeline(self.x, timeline, self.strata, start)


CoxModels = Mapping[str | None, CoxModel]  # by sex


class Normal(NamedTuple):
    mean: Array
    cov: Array


@dataclass(frozen=True)
class CoxEstimate:
    terms: tuple[str, ...]
    coef: Array
    cov: Array
    aliased: tuple[str, ...] = ()
    caseless: tuple[str, ...] = ()  # levels with no case
    n_left_out: int = 0  # their people
    ph_p: float = np.nan
    term_ph_p: Array = field(default_factory=lambda: np.empty(0))

    @property
    def se(self) -> Array:
        return np.sqrt(np.diag(self.cov))

    def has(self, terms: Sequence[str]) -> bool:
        return set(terms) <= set(self.terms)

    def part(self, terms: Sequence[str]) -> Normal:
        """Some coefficients with their block of the covariance matrix. It is never a refit."""
        index = [self.terms.index(term) for term in terms]
        return Normal(self.coef[index], self.cov[np.ix_(index, index)])


CoxFits = Mapping[FitKey, Fit[CoxEstimate]]


def estimate_and_test(models: CoxModels, task: Task) -> CoxEstimate | Failure:
    """With the test of proportional hazards."""
    return estimate_cox(models, task, with_test=True)


def estimate_cox(models: CoxModels, task: Task, with_test: bool = False) -> CoxEstimate | Failure:
    model = models[task.sex]
    names = np.array(model.terms)
    follow_up, is_caseless = without_caseless_levels(model, task.follow_up)
    if variable := _baseline_with_no_case(model, follow_up):
        return Failure(f"the baseline level of {variable} has no case")
    fit = model.fit(follow_up)
    if not fit.converged:
        return Failure(f"it did not converge, as the estimate of {', '.join(names[fit.diverged])} runs off")
    is_kept = ~fit.aliased
    cov = fit.cov[np.ix_(is_kept, is_kept)]
    if not is_kept.any() or not np.linalg.eigvalsh(cov)[0] > 0:
        return Failure("its covariance matrix is not positive definite")
    estimate = CoxEstimate(
        terms=tuple(names[is_kept].tolist()),
        coef=fit.coef[is_kept],
        cov=cov,
        aliased=tuple(names[~is_kept & ~is_caseless].tolist()),
        caseless=tuple(names[is_caseless].tolist()),
        n_left_out=task.follow_up.n_participants - follow_up.n_participants,
    )
    if not with_test:
        return estimate
    test = fit.ph_test()
    return replace(estimate, ph_p=test.p, term_ph_p=test.term_p[is_kept])


def without_caseless_levels(model: CoxModel, follow_up: FollowUp) -> tuple[FollowUp, Array]:
    """The follow-up without the people of any level that no case has, and which terms those levels are.

    Such a level's hazard ratio tends to zero, and in that limit its people add nothing to the likelihood.
    """
    is_indicator = np.zeros(len(model.terms), bool)
    is_indicator[[column for columns in model.indicators.values() for column in columns]] = True
    is_caseless = is_indicator & (model.x.rows(follow_up.cases).sum(axis=0) == 0)
    if not is_caseless.any():  # nearly always, and then no pass over everyone is needed
        return follow_up, is_caseless
    is_caseless &= _n_at_risk(model, follow_up) > 0
    n_caseless_levels = np.log(model.x.exp_product(is_caseless.astype(float)))
    return follow_up.without(n_caseless_levels > 0.5), is_caseless


def _baseline_with_no_case(model: CoxModel, follow_up: FollowUp) -> str | None:
    """A variable whose baseline level has people at risk but no case. Every other level's ratio would be infinite."""
    n_cases = model.x.rows(follow_up.cases).sum(axis=0)
    for variable, columns in model.indicators.items():
        has_no_case = n_cases[columns].sum() == len(follow_up.cases)
        if has_no_case and _n_at_risk(model, follow_up)[columns].sum() < follow_up.n_participants:
            return variable
    return None


def _n_at_risk(model: CoxModel, follow_up: FollowUp) -> Array:
    """In each indicator column."""
    return model.x.weighted_sum(follow_up.is_at_risk.astype(float))
