"""Compares a sensitivity analysis with the main one, in either atlas."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from .rows import Row, Rows
from .stats.arrays import Array
from .stats.partitions import adjusted_rand, mates, shared_pairs

Key = tuple[str, str | None]  # a disease, and the sex of its fit if the atlas has one for each


@dataclass(frozen=True)
class Variation:
    name: str
    keys: Sequence[Key]
    labels: Array  # negative for noise
    terms: Sequence[str] = ()
    log_hr: Array | None = None
    se: Array | None = None
    n_cases: Sequence[int] = ()


def landmark_name(years: float) -> str:
    return f"landmark_{years:g}"


def compare(atlas: str, main: Variation, variations: Iterable[Variation]) -> tuple[Rows, Rows, Rows]:
    """The rows of the summary, the clusters and the estimates."""
    summary: Rows = []
    clusters: Rows = []
    estimates: Rows = []
    row_of = {key: row for row, key in enumerate(main.keys)}
    for variation in variations:
        about = {"atlas": atlas, "analysis": variation.name}
        rows = [row_of[key] for key in variation.keys]
        before, after = main.labels[rows], variation.labels
        had_mate, keeps_mate = mates(before).sum(axis=1) > 0, (mates(before) & mates(after)).sum(axis=1) > 0
        for (disease, sex), label, had, keeps in zip(
            variation.keys, after.tolist(), had_mate, keeps_mate.tolist(), strict=True
        ):
            clusters.append(
                about
                | {
                    "disease": disease,
                    "sex": sex,
                    "cluster": label if label >= 0 else None,
                    "keeps_mate": keeps if had else None,
                }
            )
        own = [about | row for row in _estimates(main, variation, rows)]
        estimates += own
        agreement = {"p_ab": shared_pairs(before, after), "ari": adjusted_rand(before, after)} if len(rows) > 1 else {}
        counts = {"n_fits": len(rows), "n_without_mate": int(np.sum(had_mate & ~keeps_mate))}
        summary.append(
            about | counts | agreement | (_movement(own) if list(variation.terms) == list(main.terms) else {})
        )
    return summary, clusters, estimates


def _estimates(main: Variation, variation: Variation, rows: list[int]) -> Iterable[Row]:
    if variation.log_hr is None or main.log_hr is None:
        return
    column_of = {term: column for column, term in enumerate(main.terms)}
    for (row, column), log_hr in np.ndenumerate(variation.log_hr):
        (disease, sex), term = variation.keys[row], variation.terms[column]
        yield {"disease": disease, "sex": sex, "term": term, "log_hr": log_hr} | {
            "n_cases": variation.n_cases[row],
            "se": None if variation.se is None else variation.se[row, column],
            "main_log_hr": main.log_hr[rows[row], column_of[term]] if term in column_of else None,
        }


def _movement(estimates: Rows) -> dict[str, float]:
    if len(estimates) < 3:
        return {}
    now, before = np.array([(row["log_hr"], row["main_log_hr"]) for row in estimates]).T
    return {"estimate_r": np.corrcoef(now, before)[0, 1], "mean_shift": np.abs(now - before).mean()}
