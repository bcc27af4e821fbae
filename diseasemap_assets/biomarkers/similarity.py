"""How alike the profiles are: correlations and their nulls, directions of risk, and the partial-correlation network."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.spatial.distance import cdist

from ..errors import Skipped
from ..fitting import Fitter
from ..rows import Row, Rows
from ..sources.ukb_fields import MEASURED
from ..sources.ukb_variables import source_of
from ..stats.arrays import Array
from ..stats.network import correlations, fit_precision, held_out_log_likelihood, partial_correlations, penalty_grid

N_SHUFFLES = 100
N_FOLDS = 5


def apart_from(biomarkers: pl.Series, without: Sequence[str]) -> list[str]:
    """The distinct biomarkers in order, less those of `without` under any of their names."""
    fields = {MEASURED[name] for name in without if name in MEASURED}
    names = sorted(name for name in biomarkers.unique() if name.lower() not in map(str.lower, without))
    return [name for name in names if not ((source := source_of(name)) and source.field in fields)]


@dataclass(frozen=True)
class Profiles:
    """Diseases and biomarkers are sorted, so the order of the inputs changes nothing."""

    diseases: list[str]
    biomarkers: list[str]
    values: Array

    @classmethod
    def of(cls, table: pl.DataFrame, without: Sequence[str] = ()) -> Profiles:
        """From rows of disease, biomarker and log_hr. A pair with no row counts as no effect."""
        biomarkers = apart_from(table["biomarker"], without)
        table = table.filter(pl.col("biomarker").is_in(biomarkers))
        diseases = sorted(set(table["disease"]))
        values = np.zeros((len(diseases), len(biomarkers)))
        rows, columns = (
            table[name].cast(pl.Enum(levels)).to_physical()
            for name, levels in (("disease", diseases), ("biomarker", biomarkers))
        )
        values[rows.to_numpy(), columns.to_numpy()] = table["log_hr"].to_numpy()
        return cls(diseases, biomarkers, values)

    def require(self, n_diseases: int, n_biomarkers: int, purpose: str) -> None:
        if len(self.diseases) < n_diseases or len(self.biomarkers) < n_biomarkers:
            raise Skipped(
                f"{purpose} needs at least {n_diseases} modelled diseases and {n_biomarkers} biomarkers, "
                f"and there are {len(self.diseases)} and {len(self.biomarkers)}."
            )


def correlation_table(profiles: Profiles) -> pl.DataFrame:
    profiles.require(2, 3, "Comparing profiles")
    a, b = np.nonzero(~np.eye(len(profiles.diseases), dtype=bool))
    names, values = pl.Series(profiles.diseases), profiles.values
    return pl.DataFrame(
        {
            "disease_a": names[a],
            "disease_b": names[b],
            "r": correlations(values)[a, b],
            "distance": cdist(values, values)[a, b],
        }
    )


def correlation_nulls(profiles: Profiles, seed: int) -> Iterator[Row]:
    random, pairs = np.random.default_rng(seed), np.triu_indices(len(profiles.diseases), 1)
    samples = {
        "observed": [profiles.values],
        "shuffled_within_disease": [random.permuted(profiles.values, axis=1) for _ in range(N_SHUFFLES)],
        "shuffled_within_biomarker": [random.permuted(profiles.values, axis=0) for _ in range(N_SHUFFLES)],
    }
    thresholds = np.arange(-20, 21) / 20
    for name, copies in samples.items():
        r = np.sort(np.concatenate([correlations(values)[pairs] for values in copies]))
        for threshold, n_below in zip(thresholds, np.searchsorted(r, thresholds), strict=True):
            yield {"profiles": name, "r": threshold, "share_at_least": 1 - n_below / len(r)}


def directions(profiles: Profiles, min_effect: float) -> pl.DataFrame:
    values = profiles.values
    counts = {"n_raised": (values >= min_effect).sum(axis=0), "n_lowered": (values <= -min_effect).sum(axis=0)}
    return pl.DataFrame({"biomarker": profiles.biomarkers, "total_log_hr": values.sum(axis=0)} | counts)


def network(fitter: Fitter, profiles: Profiles, seed: int) -> tuple[Rows, Rows, list[str]]:
    """The edges, the penalties tried, and any warning. Biomarkers are the observations, so they make the folds."""
    profiles.require(3, 2 * N_FOLDS, "The network")
    observations = profiles.values.T
    fold = np.random.default_rng(seed).permutation(len(observations)) % N_FOLDS
    penalties = penalty_grid(observations)
    tried: list[tuple[float, list[Array]]] = []
    for penalty in penalties:
        tasks = ((held_out, (held_out, penalty)) for held_out in range(N_FOLDS))
        results = fitter.map(_cross_validate, (observations, fold), tasks, "Cross-validating the network", N_FOLDS)
        folds = [result for _, result in sorted(results.items())]
        tried.append((float(np.mean([score for score, _ in folds])), [edges for _, edges in folds]))
        if tried[-1][0] < max(score for score, _ in tried):
            break  # smaller penalties overfit more, and cost the most
    best = max(range(len(tried)), key=lambda position: tried[position][0])
    precision = fitter.map(fit_precision, observations, [(0, penalties[best])], "Fitting the network", 1)[0]

    partial, stability = partial_correlations(precision), np.mean(tried[best][1], axis=0)
    names = profiles.diseases
    edges = [
        {"disease_a": names[a], "disease_b": names[b], "partial_r": partial[a, b], "stability": stability[a, b]}
        for a, b in zip(*np.nonzero(np.triu(precision, 1)), strict=True)
    ]
    scores = [score for score, _ in tried] + [np.nan] * (len(penalties) - len(tried))
    grid = [
        {"penalty": penalty, "log_likelihood": scores[i], "is_chosen": i == best} for i, penalty in enumerate(penalties)
    ]
    at_edge = best in (0, len(penalties) - 1)
    return edges, grid, ["The network's penalty is at the edge of its grid."] * at_edge


def _cross_validate(shared: tuple[Array, Array], task: tuple[int, float]) -> tuple[float, Array]:
    (observations, fold), (held_out, penalty) = shared, task
    training = observations[fold != held_out]
    precision = fit_precision(training, penalty)
    return held_out_log_likelihood(precision, training, observations[fold == held_out]), precision != 0
