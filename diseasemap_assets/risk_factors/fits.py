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
    counts = Fit(outcome.n_participants, len(outcome.cases))
    if level := _level_with_no_case(design, outcome):
        return replace(counts, failure=f"{level} has no case")
    fit, names = cox_fit(design, outcome), np.array(design.terms)
    if not fit.converged:
        return replace(
            counts, failure=f"it did not converge, as the estimate of {', '.join(names[fit.diverged])} runs off"
        )
    is_kept = ~fit.aliased
    cov = fit.cov[np.ix_(is_kept, is_kept)]
    if not is_kept.any() or not np.linalg.eigvalsh(cov)[0] > 0:
        return replace(counts, failure="its covariance matrix is not positive definite")
    result = replace(
        counts,
        terms=tuple(names[is_kept].tolist()),
        aliased=tuple(names[~is_kept].tolist()),
        coef=fit.coef[is_kept],
        cov=cov,
    )
    if not test_ph:
        return result
    test = fit.ph_test()
    return replace(result, ph_p=test.p, term_ph_p=test.term_p[is_kept])


def _level_with_no_case(design: Design, outcome: Outcome) -> str | None:
    """A level that people at risk have but no case has. Its hazard ratio would be zero or infinite."""
    in_cases = design.x.rows(outcome.cases).sum(axis=0)
    for variable, columns in design.levels.items():
        is_caseless = _by_level(in_cases[columns], len(outcome.cases)) == 0
        if is_caseless.any():  # seldom, and only then is a pass over everyone needed
            at_risk = design.x.weighted_sum((outcome.exit > design.entry + outcome.delay).astype(float))
            is_caseless &= _by_level(at_risk[columns], outcome.n_participants) > 0
        if is_caseless.any():
            names = [f"the baseline level of {variable}", *(design.terms[column] for column in columns)]
            return names[is_caseless.argmax()]
    return None


def _by_level(counts: Array, total: int) -> Array:
    """The baseline level's count, and then the others'."""
    return np.r_[total - counts.sum(), counts]
