"""The partial-correlation network of diseases. Biomarkers are the observations, so they make the folds."""

from typing import NamedTuple

import numpy as np

from diseasemap_assets.declarations.rows import Rows
from diseasemap_assets.modelling.fitter import Fitter
from diseasemap_assets.modelling.profiles import Profiles
from diseasemap_assets.stats.arrays import Array
from diseasemap_assets.stats.network import fit_precision, held_out_log_likelihood, partial_correlations, penalty_grid

from .similarity import require_size

N_FOLDS = 5


class Network(NamedTuple):
    edges: Rows
    penalties: Rows
    is_at_edge_of_grid: bool


class Trial(NamedTuple):
    log_likelihood: float  # the mean over folds
    edge_shares: Array  # the share of folds that have each edge


def cross_validated_network(fitter: Fitter, profiles: Profiles, seed: int) -> Network:
    require_size(profiles, 3, 2 * N_FOLDS, "The network")
    observations = profiles.values.T
    penalties = penalty_grid(observations)
    trials = _trials(fitter, observations, penalties, seed)
    best = int(np.argmax([trial.log_likelihood for trial in trials]))
    precision = fitter.map(fit_precision, observations, [(0, penalties[best])], "Fitting the network", 1)[0]

    names, partial_r, stability = profiles.diseases, partial_correlations(precision), trials[best].edge_shares
    edges = [
        {"disease_a": names[a], "disease_b": names[b], "partial_r": partial_r[a, b], "stability": stability[a, b]}
        for a, b in zip(*np.nonzero(np.triu(precision, 1)), strict=True)
    ]
    tried = [
        {
            "penalty": penalty,
            "log_likelihood": trials[i].log_likelihood if i < len(trials) else None,
            "is_chosen": i == best,
        }
        for i, penalty in enumerate(penalties)
    ]
    return Network(edges, tried, best in (0, len(penalties) - 1))


def _trials(fitter: Fitter, observations: Array, penalties: Array, seed: int) -> list[Trial]:
    """Down the penalties until the held-out likelihood falls. Smaller ones overfit more, and cost the most."""
    fold = np.random.default_rng(seed).permutation(len(observations)) % N_FOLDS
    trials: list[Trial] = []
    for penalty in penalties:
        tasks = ((held_out, (held_out, penalty)) for held_out in range(N_FOLDS))
        folds = fitter.map(_cross_validate, (observations, fold), tasks, "Cross-validating the network", N_FOLDS)
        scores, has_edge = zip(*(folds[held_out] for held_out in range(N_FOLDS)), strict=True)
        trials.append(Trial(float(np.mean(scores)), np.mean(has_edge, axis=0)))
        if trials[-1].log_likelihood < max(trial.log_likelihood for trial in trials):
            break
    return trials


def _cross_validate(shared: tuple[Array, Array], task: tuple[int, float]) -> tuple[float, Array]:
    (observations, fold), (held_out, penalty) = shared, task
    training = observations[fold != held_out]
    precision = fit_precision(training, penalty)
    return held_out_log_likelihood(precision, training, observations[fold == held_out]), precision != 0
