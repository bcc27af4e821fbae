"""Re-clusters the risk-factor profiles as resampling the people would move them, with no refits."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from diseasemap_assets.declarations.columns import SEXES
from diseasemap_assets.modelling.cox import CoxFits, CoxModels, without_caseless_levels
from diseasemap_assets.modelling.fits import FitKey, Task, estimates_of
from diseasemap_assets.modelling.fitter import Fitter
from diseasemap_assets.modelling.profiles import Profiles
from diseasemap_assets.modelling.stability import multipliers
from diseasemap_assets.stats.arrays import Array
from diseasemap_assets.stats.distances import Bhattacharyya
from diseasemap_assets.stats.hierarchy import cut, ward

from .outcome_rule import ChapterRule


class Resampling(NamedTuple):
    task: Task
    coef: Array  # the main fit's, from which the solver starts
    terms: tuple[str, ...]  # the profile's


def resampled_labels(
    fitter: Fitter,
    main: Profiles,
    n_clusters: int,
    fits: CoxFits,
    models: CoxModels,
    rule: ChapterRule,
    n_resamples: int,
    seed: int,
) -> Array:
    """A row of labels for each resample."""
    weights = {sex: multipliers(len(models[sex].x), n_resamples, [seed, number]) for number, sex in enumerate(SEXES)}
    estimates = estimates_of(fits)

    def tasks() -> Iterator[tuple[FitKey, Resampling]]:
        for key, follow_up in rule.follow_ups(main.keys, models):
            known = dict(zip(estimates[key].terms, estimates[key].coef, strict=True))
            coef = np.array([known.get(term, 0.0) for term in models[key.sex].terms])
            yield key, Resampling(Task(key.sex, follow_up), coef, tuple(main.terms))

    shifts = fitter.map(_shifts, (models, weights), tasks(), "Resampling risk-factor fits", len(main.keys))
    resampled = main.values + np.stack([shifts[key] for key in main.keys], axis=1)
    metric = Bhattacharyya(main.covariances)
    return np.array([cut(ward(metric.distance(values)), n_clusters) for values in resampled])


def _shifts(shared: tuple[CoxModels, Mapping[Any, Array]], resampling: Resampling) -> Array:
    (models, weights), (sex, follow_up) = shared, resampling.task
    model = models[sex]
    follow_up, _ = without_caseless_levels(model, follow_up)
    shifts = model.fit(follow_up, resampling.coef).shifts(weights[sex])
    return shifts[:, [model.terms.index(term) for term in resampling.terms]]
