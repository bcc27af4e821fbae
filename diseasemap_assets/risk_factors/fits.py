"""One Cox fit for each disease and sex."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..fitting import Fitter
from ..stats.arrays import Array
from ..stats.cox import CoxFit, fit_timeline
from ..stats.risk_sets import Timeline
from .outcomes import FitKey, Outcome
from .population import Design

Designs = Mapping[str, Design]


@dataclass(frozen=True)
class Fit:
    n_participants: int
    n_cases: int
    failure: str | None = None
    terms: tuple[str, ...] = ()  # empty if there is no estimate
    aliased: tuple[str, ...] = ()
    caseless: tuple[str, ...] = ()  # levels with no case, whose people left the fit
    n_left_out: int = 0  # those people, who are not among `n_participants`
    coef: Array = field(default_factory=lambda: np.empty(0))
    cov: Array = field(default_factory=lambda: np.empty((0, 0)))
    ph_p: float = np.nan
    term_ph_p: Array = field(default_factory=lambda: np.empty(0))

    def has(self, terms: Sequence[str]) -> bool:
        return set(terms) <= set(self.terms)

    def profile(self, terms: Sequence[str]) -> tuple[Array, Array]:
        """Part of the estimate with its block of the covariance matrix. It is never a refit."""
        index = [self.terms.index(term) for term in terms]
        return self.coef[index], self.cov[np.ix_(index, index)]


def fit_all(
    fitter: Fitter,
    designs: Designs,
    outcomes: Iterable[tuple[FitKey, Outcome]],
    n_fits: int,
    label: str,
    min_cases: int = 1,
    test_ph: bool = False,
) -> dict[FitKey, Fit]:
    unfitted = {}

    def tasks() -> Iterator[tuple[FitKey, Outcome | None]]:
        for key, outcome in outcomes:
            if len(outcome.cases) < min_cases:
                unfitted[key] = Fit(outcome.n_participants, len(outcome.cases))
            yield key, None if key in unfitted else outcome

    fitted = fitter.map(_fit_and_test if test_ph else _fit, designs, tasks(), label, n_fits)
    return dict(sorted((fitted | unfitted).items()))


def cox_fit(design: Design, outcome: Outcome, start: Array | None = None) -> CoxFit:
    event = np.zeros(len(design.x), bool)
    event[outcome.cases] = True
    timeline = Timeline.of(outcome.exit, event, design.entry + outcome.delay)
    return fit_timeline(design.x, timeline, design.strata, start)


def _fit_and_test(designs: Designs, outcome: Outcome) -> Fit:
    return _fit(designs, outcome, test_ph=True)


def _fit(designs: Designs, outcome: Outcome, test_ph: bool = False) -> Fit:
    design = designs[outcome.sex]
    names, counts = np.array(design.terms), Fit(outcome.n_participants, len(outcome.cases))
    outcome, is_caseless = without_caseless_levels(design, outcome)
    if variable := _baseline_with_no_case(design, outcome):
        return replace(counts, failure=f"the baseline level of {variable} has no case")
    fit = cox_fit(design, outcome)
    if not fit.converged:
        return replace(
            counts, failure=f"it did not converge, as the estimate of {', '.join(names[fit.diverged])} runs off"
        )
    is_kept = ~fit.aliased
    cov = fit.cov[np.ix_(is_kept, is_kept)]
    if not is_kept.any() or not np.linalg.eigvalsh(cov)[0] > 0:
        return replace(counts, failure="its covariance matrix is not positive definite")
    result = Fit(
        outcome.n_participants,
        counts.n_cases,
        terms=tuple(names[is_kept].tolist()),
        aliased=tuple(names[~is_kept & ~is_caseless].tolist()),
        caseless=tuple(names[is_caseless].tolist()),
        n_left_out=counts.n_participants - outcome.n_participants,
        coef=fit.coef[is_kept],
        cov=cov,
    )
    if not test_ph:
        return result
    test = fit.ph_test()
    return replace(result, ph_p=test.p, term_ph_p=test.term_p[is_kept])


def without_caseless_levels(design: Design, outcome: Outcome) -> tuple[Outcome, Array]:
    """The outcome without the people of any level that no case has, and which terms those levels are.

    Such a level's hazard ratio tends to zero, and in that limit its people add nothing to the likelihood.
    """
    is_indicator = np.zeros(len(design.terms), bool)
    is_indicator[[column for columns in design.levels.values() for column in columns]] = True
    is_caseless = is_indicator & (design.x.rows(outcome.cases).sum(axis=0) == 0)
    if not is_caseless.any():  # nearly always, and then no pass over everyone is needed
        return outcome, is_caseless
    start = design.entry + outcome.delay
    is_at_risk = outcome.exit > start
    is_caseless &= design.x.weighted_sum(is_at_risk.astype(float)) > 0.5
    leaves = is_at_risk & (design.x.exp_product(is_caseless.astype(float)) > 1.5)
    n_remaining = outcome.n_participants - int(leaves.sum())
    return replace(outcome, exit=np.where(leaves, start, outcome.exit), n_participants=n_remaining), is_caseless


def _baseline_with_no_case(design: Design, outcome: Outcome) -> str | None:
    """A variable whose baseline level has people at risk but no case. Every other level's ratio would be infinite."""
    in_cases = design.x.rows(outcome.cases).sum(axis=0)
    for variable, columns in design.levels.items():
        if in_cases[columns].sum() == len(outcome.cases):
            at_risk = design.x.weighted_sum((outcome.exit > design.entry + outcome.delay).astype(float))
            if at_risk[columns].sum() < outcome.n_participants:
                return variable
    return None
