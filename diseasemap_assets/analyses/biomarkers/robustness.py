"""The profiles under resampling, and with follow-up that starts at a landmark."""

import numpy as np

from diseasemap_assets.modelling.fits import estimates_of
from diseasemap_assets.modelling.fitter import Fitter
from diseasemap_assets.modelling.follow_up import FirstEventRule, FollowUp
from diseasemap_assets.modelling.profiles import Profiles
from diseasemap_assets.modelling.stability import multipliers
from diseasemap_assets.modelling.variations import Variation, landmark_name
from diseasemap_assets.stats.arrays import Array
from diseasemap_assets.stats.embedding import Recipe
from diseasemap_assets.stats.partitions import NOISE
from diseasemap_assets.stats.penalised_cox import ridge_shifts

from .ensembles import Ensemble, Ensembles, PenalisedModel, fit_ensembles
from .mapping import cluster_again

FEWEST_CASES_AFTER_LANDMARK = 20
FEWEST_TO_MAP = 4


def resampled_profiles(
    fitter: Fitter,
    model: PenalisedModel,
    rule: FirstEventRule,
    main: Profiles,
    fits: Ensembles,
    n_resamples: int,
    seed: int,
) -> list[Array]:
    weights = multipliers(len(model.training.x), n_resamples, [seed])
    ensembles = estimates_of(fits)
    tasks = ((key, (rule.follow_up(key.disease), ensembles[key])) for key in main.keys)
    shifts = fitter.map(_shifts, (model, weights), tasks, "Resampling biomarker profiles", len(main.keys))
    columns = [model.terms.index(name) for name in main.terms]
    by_draw = np.stack([shifts[key][:, columns] for key in main.keys], axis=1)
    return list(main.values + by_draw)


def _shifts(shared: tuple[PenalisedModel, Array], task: tuple[FollowUp, Ensemble]) -> Array:
    """How the coefficients move in each resample of the training set."""
    (model, weights), (follow_up, ensemble) = shared, task
    time, event = follow_up.time_and_event(~model.is_test)
    coef = np.array([*ensemble.confounders.values(), *ensemble.profile.values()])
    return ridge_shifts(model.training, time, event, model.penalty, ensemble.weights, coef, weights)


def after_landmark(
    fitter: Fitter,
    model: PenalisedModel,
    rule: FirstEventRule,
    main: Profiles,
    recipe: Recipe,
    years: float,
    seed: int,
) -> Variation:
    fits = fit_ensembles(fitter, model, rule, main.keys, FEWEST_CASES_AFTER_LANDMARK, years)
    ensembles = estimates_of(fits)
    values = np.array([[ensemble.profile[name] for name in main.terms] for ensemble in ensembles.values()])
    labels = np.full(len(ensembles), NOISE)
    if len(ensembles) >= max(recipe.min_size + 1, FEWEST_TO_MAP):
        recipe = recipe._replace(n_neighbors=min(recipe.n_neighbors, len(ensembles) - 1))
        (labels,) = cluster_again(fitter, recipe, [values], seed, "Mapping after the landmark")
    profiles = Profiles(list(ensembles), main.terms, values)
    return Variation(landmark_name(years), profiles, labels, [fits[key].n_cases for key in ensembles])
