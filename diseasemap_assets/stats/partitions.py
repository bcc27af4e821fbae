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
    from sklearn.metrics import adjusted_rand_score

    return float(adjusted_rand_score(_noise_apart(first), _noise_apart(second)))


def _noise_apart(labels: Array) -> Array:
    """The labels with each noise point in a cluster of its own."""
    return np.where(labels >= 0, labels, -1 - np.arange(len(labels)))


def shared_pairs(first: Array, second: Array) -> float:
    """Webster's p_AB: pairs clustered in both, over the smaller number of clustered pairs."""
    a, b = mates(first), mates(second)
    fewer = min(a.sum(), b.sum())
    return float((a & b).sum() / fewer) if fewer else np.nan


def permutation_p(observed: float, draws: Array) -> float:
    return float((1 + np.sum(draws >= observed - 1e-12)) / (1 + len(draws)))


def variance_between(labels: Array, values: Array) -> float:
    """The share of the clustered items' variance that lies between clusters."""
    is_clustered = labels >= 0
    if not is_clustered.any():
        return 0.0
    _, cluster = np.unique(labels[is_clustered], return_inverse=True)
    centred = values[is_clustered] - values[is_clustered].mean()
    total = centred @ centred
    between = np.sum(np.bincount(cluster, centred) ** 2 / np.bincount(cluster))
    return float(between / total) if total > 1e-12 else 0.0


class Stability(NamedTuple):
    pairs: Array  # how often each two items share a cluster
    items: Array  # NaN for noise
    clusters: dict[int, float]


def stability(labels: Array, resampled: Array) -> Stability:
    """Mean agreement of `labels` with each row of `resampled`."""
    pairs = sum(mates(other) for other in resampled) / np.float64(len(resampled))
    items = np.mean([_overlap_of_mates(labels, other) for other in resampled], axis=0)
    clusters = np.mean([_overlap_with_best_match(labels, other) for other in resampled], axis=0)
    names = np.unique(labels[labels >= 0]).tolist()
    return Stability(np.asarray(pairs), np.where(labels >= 0, items, np.nan), dict(zip(names, clusters.tolist())))


def _overlap_of_mates(labels: Array, other: Array) -> Array:
    """For each item, the Jaccard overlap of its mates in the two clusterings; 1 if it has none in either."""
    before, after = mates(labels), mates(other)
    in_both = (before & after).sum(axis=1)
    in_either = (before | after).sum(axis=1)
    return np.where(in_either, in_both / np.maximum(in_either, 1), 1.0)


def _overlap_with_best_match(labels: Array, other: Array) -> Array:
    """For each cluster of `labels`, its greatest Jaccard overlap with a cluster of `other`."""
    before, after = _members(labels), _members(other)
    in_both = before @ after.T
    in_either = before.sum(axis=1)[:, None] + after.sum(axis=1) - in_both
    return (in_both / in_either).max(axis=1, initial=0)


def _members(labels: Array) -> Array:
    """A row for each cluster, with 1 for each item in it."""
    clusters = np.unique(labels[labels >= 0])
    return (labels == clusters[:, None]).astype(float)
