"""The profiles under resampling, and with follow-up that starts at a landmark."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ..fitting import Fitter
from ..resampling import multipliers
from ..stats.arrays import Array
from ..stats.embedding import Recipe
from ..stats.partitions import NOISE
from ..variations import Variation, landmark_name
from .ensembles import Design, Model, fit_all, profile_shifts
from .mapping import cluster_again
from .outcomes import Outcomes
from .similarity import Profiles

FEWEST_CASES_AFTER_LANDMARK = 20


def resampled_profiles(
    fitter: Fitter,
    design: Design,
    outcomes: Outcomes,
    main: Profiles,
    models: Mapping[str, Model],
    n_resamples: int,
    seed: int,
) -> list[Array]:
    draws = multipliers(len(design.training.x), n_resamples, [seed])
    tasks = ((disease, (outcomes.of(disease), models[disease].ensembles["ridge"])) for disease in main.diseases)
    shifts = fitter.map(profile_shifts, (design, draws), tasks, "Resampling biomarker profiles", len(main.diseases))
    columns = [design.terms.index(name) for name in main.biomarkers]
    return list(main.values + np.stack([shifts[disease][:, columns] for disease in main.diseases], axis=1))


def landmark_variations(
    fitter: Fitter,
    design: Design,
    outcomes: Outcomes,
    main: Profiles,
    recipe: Recipe,
    landmarks: Sequence[float],
    seed: int,
) -> Iterator[Variation]:
    columns = [design.terms.index(name) for name in main.biomarkers]
    for years in landmarks:
        models = fit_all(fitter, design, outcomes, main.diseases, FEWEST_CASES_AFTER_LANDMARK, landmark=years)
        fitted = {
            disease: model.ensembles["ridge"].coef[columns] for disease, model in models.items() if model.ensembles
        }
        values, labels = np.array(list(fitted.values())), np.full(len(fitted), NOISE)
        if len(fitted) > max(recipe.min_size, 3):
            own = recipe._replace(n_neighbors=min(recipe.n_neighbors, len(fitted) - 1))
            labels = cluster_again(fitter, own, [values], seed, "Mapping after the landmark")[0]
        keys, n_cases = [(disease, None) for disease in fitted], [models[disease].n_cases for disease in fitted]
        yield Variation(landmark_name(years), keys, labels, main.biomarkers, values, n_cases=n_cases)
