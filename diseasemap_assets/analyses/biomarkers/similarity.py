"""How alike the profiles are: their correlations with two nulls, and the directions of risk."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from scipy.spatial.distance import cdist

from diseasemap_assets.declarations.rows import Row
from diseasemap_assets.modelling.fits import FitKey
from diseasemap_assets.modelling.profiles import Profiles, ordered_pairs
from diseasemap_assets.plumbing.errors import Skipped
from diseasemap_assets.sources.ukb.fields import MEASURED
from diseasemap_assets.sources.ukb.variables import source_of
from diseasemap_assets.stats.network import correlations

N_SHUFFLES = 100


def apart_from(biomarkers: pl.Series, without: Sequence[str]) -> list[str]:
    """The distinct biomarkers in order, less those of `without` under any of their names."""
    fields = {MEASURED[name] for name in without if name in MEASURED}
    names = sorted(name for name in biomarkers.unique() if name.lower() not in map(str.lower, without))
    return [name for name in names if not ((source := source_of(name)) and source.field in fields)]


def profiles_in(table: pl.DataFrame, without: Sequence[str] = ()) -> Profiles:
    """From rows of disease, biomarker and log_hr. A pair with no row counts as no effect.

    Diseases and biomarkers are sorted, so the order of the inputs changes nothing.
    """
    biomarkers = apart_from(table["biomarker"], without)
    table = table.filter(pl.col("biomarker").is_in(biomarkers))
    diseases = sorted(set(table["disease"]))
    rows = table["disease"].cast(pl.Enum(diseases)).to_physical().to_numpy()
    columns = table["biomarker"].cast(pl.Enum(biomarkers)).to_physical().to_numpy()
    values = np.zeros((len(diseases), len(biomarkers)))
    values[rows, columns] = table["log_hr"].to_numpy()
    return Profiles([FitKey(disease) for disease in diseases], biomarkers, values)


def require_size(profiles: Profiles, n_diseases: int, n_biomarkers: int, purpose: str) -> None:
    if len(profiles.keys) < n_diseases or len(profiles.terms) < n_biomarkers:
        raise Skipped(
            f"{purpose} needs at least {n_diseases} modelled diseases and {n_biomarkers} biomarkers, "
            f"and there are {len(profiles.keys)} and {len(profiles.terms)}, less any that map.without names."
        )


def correlation_table(profiles: Profiles, seed: int) -> pl.DataFrame:
    require_size(profiles, 2, 3, "Comparing profiles")
    a, b = ordered_pairs(len(profiles.keys))
    names, values = pl.Series(profiles.diseases), profiles.values
    shuffled = np.random.default_rng(seed).permuted(values, axis=1)
    return pl.DataFrame(
        {
            "disease_a": names[a],
            "disease_b": names[b],
            "r": correlations(values)[a, b],
            "distance": cdist(values, values)[a, b],
            "shuffled_r": correlations(shuffled)[a, b],
        }
    )


def correlation_nulls(profiles: Profiles, seed: int) -> Iterator[Row]:
    random = np.random.default_rng(seed)
    pairs = np.triu_indices(len(profiles.diseases), 1)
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
    return pl.DataFrame({"biomarker": profiles.terms, "total_log_hr": values.sum(axis=0)} | counts)
