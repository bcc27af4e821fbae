"""A fit: its counts, and either an estimate or the status that says why there is none."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from .fitter import Fitter
from .follow_up import FollowUp

TOO_FEW_CASES, FIT_FAILED, FITTED = "too_few_cases", "fit_failed", "fitted"


class FitKey(NamedTuple):
    disease: str
    sex: str | None = None  # if each sex has its own fit


class Task(NamedTuple):
    """All that differs between two fits of one model. It has no disease's name, so equal work is done once."""

    sex: str | None
    follow_up: FollowUp


@dataclass(frozen=True)
class Failure:
    cause: str
    status: str = FIT_FAILED


@dataclass(frozen=True)
class Fit[Estimate]:
    n_participants: int
    n_cases: int
    estimate: Estimate | None = None
    failure: Failure | None = None

    @property
    def status(self) -> str:
        return self.failure.status if self.failure else FITTED


def fit_each[Model, Estimate](
    fitter: Fitter,
    estimate: Callable[[Model, Task], Estimate | Failure],
    model: Model,
    keys: Sequence[FitKey],
    follow_ups: Iterable[tuple[FitKey, FollowUp]],
    label: str,
    min_cases: int = 1,
) -> dict[FitKey, Fit[Estimate]]:
    """`follow_ups` has one for each of `keys`, in any order. They are made as needed, since each is a long column."""
    counts: dict[FitKey, Fit[Estimate]] = {}

    def tasks() -> Iterator[tuple[FitKey, Task | None]]:
        for key, follow_up in follow_ups:
            counts[key] = Fit(follow_up.n_participants, len(follow_up.cases))
            yield key, Task(key.sex, follow_up) if len(follow_up.cases) >= min_cases else None

    results = fitter.map(estimate, model, tasks(), label, len(keys))
    too_few = Failure(f"it has fewer than {min_cases:,} cases", TOO_FEW_CASES)
    fits = {}
    for key in keys:
        result = results.get(key, too_few)
        fits[key] = (
            replace(counts[key], failure=result)
            if isinstance(result, Failure)
            else replace(counts[key], estimate=result)
        )
    return fits


def estimates_of[Estimate](fits: Mapping[FitKey, Fit[Estimate]]) -> dict[FitKey, Estimate]:
    return {key: fit.estimate for key, fit in fits.items() if fit.estimate is not None}
