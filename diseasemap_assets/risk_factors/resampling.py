"""Re-clusters the risk-factor profiles as resampling the people would move them, with no refits."""

from collections.abc import Mapping

import numpy as np

from ..fitting import Fitter
from ..resampling import multipliers
from ..stats.arrays import Array
from ..stats.hierarchy import cut, ward
from .comparison import Profiles
from .fits import Designs, Fit, cox_fit, without_caseless_levels
from .outcomes import FitKey, Outcome, Outcomes


def resampled_labels(
    fitter: Fitter,
    main: Profiles,
    n_clusters: int,
    fits: Mapping[FitKey, Fit],
    designs: Designs,
    outcomes: Outcomes,
    n_resamples: int,
    seed: int,
) -> Array:
    """A row of labels for each resample."""
    draws = {
        sex: multipliers(len(design.x), n_resamples, [seed, position])
        for position, (sex, design) in enumerate(designs.items())
    }

    def start(key: FitKey) -> Array:
        known = dict(zip(fits[key].terms, fits[key].coef, strict=True))
        return np.array([known.get(term, 0.0) for term in designs[key[1]].terms])

    tasks = ((key, (outcome, start(key), tuple(main.terms))) for key, outcome in outcomes.of(main.keys, designs))
    shifts = fitter.map(_shifts, (designs, draws), tasks, "Resampling risk-factor fits", len(main.keys))
    resampled = main.means + np.stack([shifts[key] for key in main.keys], axis=1)
    return np.array([cut(ward(main.metric.distance(means)), n_clusters) for means in resampled])


def _shifts(shared: tuple[Designs, dict[str, Array]], task: tuple[Outcome, Array, tuple[str, ...]]) -> Array:
    outcome, start, terms = task
    design = shared[0][outcome.sex]
    fit = cox_fit(design, without_caseless_levels(design, outcome)[0], start)
    return fit.shifts(shared[1][outcome.sex])[:, [design.terms.index(term) for term in terms]]
