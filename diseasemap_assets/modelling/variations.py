"""Compares each sensitivity analysis with the main one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from diseasemap_assets.declarations.rows import Row, Rows
from diseasemap_assets.declarations.tables import Schema
from diseasemap_assets.stats.arrays import Array
from diseasemap_assets.stats.partitions import adjusted_rand, mates, shared_pairs

from .profiles import Profiles
from .tables import SensitivityTables


@dataclass(frozen=True)
class Variation:
    name: str
    profiles: Profiles
    labels: Array  # negative for noise
    n_cases: Sequence[int] | None = None  # None if nothing was refitted, and only the clustering differs


def landmark_name(years: float) -> str:
    return f"landmark_{years:g}"


def compare_variations(
    tables: SensitivityTables, atlas: str, main: Profiles, main_labels: Array, variations: Iterable[Variation]
) -> dict[Schema, Rows]:
    made: dict[Schema, Rows] = {schema: [] for schema in tables}
    row_in_main = {key: row for row, key in enumerate(main.keys)}
    for variation in variations:
        rows = [row_in_main[key] for key in variation.profiles.keys]
        before, after = main_labels[rows], variation.labels
        had_mate = mates(before).any(axis=1)
        keeps_mate = (mates(before) & mates(after)).any(axis=1)
        estimates = list(_estimates(variation, main.terms, main.values[rows]))

        summary: Row = {"n_fits": len(rows), "n_without_mate": int(np.sum(had_mate & ~keeps_mate))}
        if len(rows) > 1:
            summary |= {"p_ab": shared_pairs(before, after), "ari": adjusted_rand(before, after)}
        if list(variation.profiles.terms) == list(main.terms):
            summary |= _movement(estimates)
        clusters = [
            key._asdict() | {"cluster": label if label >= 0 else None, "keeps_mate": keeps if had else None}
            for key, label, had, keeps in zip(variation.profiles.keys, after.tolist(), had_mate, keeps_mate.tolist())
        ]
        about = {"atlas": atlas, "analysis": variation.name}
        made[tables.summary].append(about | summary)
        made[tables.clusters] += [about | row for row in clusters]
        made[tables.estimates] += [about | row for row in estimates]
    return made


def _estimates(variation: Variation, main_terms: Sequence[str], main_values: Array) -> Iterator[Row]:
    if variation.n_cases is None:
        return
    profiles = variation.profiles
    for row, key in enumerate(profiles.keys):
        in_main = dict(zip(main_terms, main_values[row], strict=True))
        for column, term in enumerate(profiles.terms):
            yield key._asdict() | {
                "term": term,
                "n_cases": variation.n_cases[row],
                "log_hr": profiles.values[row, column],
                "se": None if profiles.covs is None else np.sqrt(profiles.covs[row, column, column]),
                "main_log_hr": in_main.get(term),
            }


def _movement(estimates: Rows) -> dict[str, float]:
    if len(estimates) < 3:
        return {}
    now, before = np.array([(row["log_hr"], row["main_log_hr"]) for row in estimates]).T
    return {"estimate_r": np.corrcoef(now, before)[0, 1], "mean_shift": np.abs(now - before).mean()}
