"""Comparisons between clusterings. A negative label is noise, which shares a cluster with nothing."""

from typing import NamedTuple

import numpy as np

from .arrays import Array

NOISE = -1


def mates(labels: Array) -> Array:
    """Which two different items share a cluster."""
    together = (labels[:, None] == labels) & (labels >= 0)
    np.fill_diagonal(together, False)
    return together


def adjusted_rand(first: Array, second: Array) -> float:
    a, b = mates(first), mates(second)
    n_a, n_b = float(a.sum()), float(b.sum())
    expected = n_a * n_b / max(len(a) * (len(a) - 1), 1)
    room = (n_a + n_b) / 2 - expected
    return float(((a & b).sum() - expected) / room) if room else 1.0


def shared_pairs(first: Array, second: Array) -> float:
    """Webster's p_AB: pairs clustered in both, over the smaller number of clustered pairs."""
    a, b = mates(first), mates(second)
    fewer = min(a.sum(), b.sum())
    return float((a & b).sum() / fewer) if fewer else np.nan


def permutation_p(observed: float, draws: Array) -> float:
    return float((1 + np.sum(draws >= observed - 1e-12)) / (1 + len(draws)))


def variance_between(labels: Array, values: Array) -> float:
    """The share of the clustered items' variance that lies between clusters."""
    _, group = np.unique(labels[labels >= 0], return_inverse=True)
    centred = values[labels >= 0] - values[labels >= 0].mean() if len(group) else np.empty(0)
    total = centred @ centred
    return float(np.sum(np.bincount(group, centred) ** 2 / np.bincount(group)) / total) if total > 1e-12 else 0.0


class Stability(NamedTuple):
    pairs: Array  # how often each two items share a cluster
    items: Array  # NaN for noise
    clusters: dict[int, float]


def stability(labels: Array, resampled: Array) -> Stability:
    """Jaccard overlaps with each row of `resampled`: of each item's mates, and of each cluster with its best match."""
    original = mates(labels)
    names = np.unique(labels[labels >= 0])
    members = (labels == names[:, None]).astype(float)
    pairs, items, clusters = np.zeros(original.shape), np.zeros(len(labels)), np.zeros(len(names))
    for other in resampled:
        together = mates(other)
        pairs += together
        either = (original | together).sum(axis=1)
        items += np.where(either, (original & together).sum(axis=1) / np.maximum(either, 1), 1.0)
        others = (other == np.unique(other[other >= 0])[:, None]).astype(float)
        shared = members @ others.T
        clusters += (shared / (members.sum(axis=1)[:, None] + others.sum(axis=1) - shared)).max(axis=1, initial=0)
    n = len(resampled)
    return Stability(
        pairs / n, np.where(labels >= 0, items / n, np.nan), dict(zip(names.tolist(), (clusters / n).tolist()))
    )
