"""Ward clustering of fits, and the evidence for each number of clusters."""

from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.spatial.distance import squareform
from scipy.special import chdtrc

from .arrays import Array

N_SPREADS = 41


def ward(condensed: Array) -> Array:
    """R's `hclust(method = "ward.D2")`."""
    return linkage(condensed, "ward")


def cut(tree: Array, n_clusters: int) -> Array:
    """Labels from 1, in the order of the leaves. Tied heights still give exactly `n_clusters`."""
    n_leaves = len(tree) + 1
    top = np.arange(2 * n_leaves - 1)
    for step in range(n_leaves - min(n_clusters, n_leaves) - 1, -1, -1):
        top[tree[step, :2].astype(int)] = top[n_leaves + step]
    order = leaves_list(tree)
    labels = np.empty(n_leaves, int)
    labels[order] = 1 + np.cumsum(np.r_[0, np.diff(top[order]) != 0])
    return labels


class Curve(NamedTuple):
    """Entry k - 1 is for k clusters."""

    chisq: Array
    df: Array
    p: Array
    log_likelihood: Array
    spread: Array

    @property
    def elbow(self) -> int:
        """The point of the log curve farthest below the line between its ends, over 1 to half the fits."""
        logs = np.log(np.maximum(self.chisq[: max(len(self.chisq) // 2, 1)], 1e-300))
        return int(np.argmax(np.linspace(logs[0], logs[-1], len(logs)) - logs)) + 1

    @property
    def most_likely(self) -> int:
        return int(np.argmax(self.log_likelihood)) + 1

    def first_non_significant(self, alpha: float) -> int:
        return int(np.argmax(~(self.p < alpha))) + 1


def cluster_curve(
    tree: Array, mean_term: Array, means: Array, covs: Array, prior_sd: float, max_spread: float
) -> Curve:
    """Webster's Eq. 1 and the marginal likelihood, at every cut of the tree."""
    pairwise = squareform(4 * mean_term)  # the first Bhattacharyya term is a quarter of the chi-square
    members = [[leaf] for leaf in range(len(means))]
    added_chisq, added_pairs = [0.0], [0]
    for left, right in tree[:, :2].astype(int):
        added_chisq.append(pairwise[np.ix_(members[left], members[right])].sum())
        added_pairs.append(len(members[left]) * len(members[right]))
        members.append(members[left] + members[right])
    chisq, df = np.cumsum(added_chisq)[::-1], means.shape[1] * np.cumsum(added_pairs)[::-1]

    spreads = np.unique(np.linspace(0, max_spread, N_SPREADS))
    identity = np.eye(means.shape[1])
    likelihoods = np.array([_log_likelihoods(tree, means, covs + t**2 * identity, prior_sd) for t in spreads])
    p = np.where(df > 0, chdtrc(np.maximum(df, 1), chisq), np.nan)
    return Curve(chisq, df, p, likelihoods.max(axis=0), spreads[likelihoods.argmax(axis=0)])


def _log_likelihoods(tree: Array, means: Array, covs: Array, prior_sd: float) -> Array:
    """The density of all estimates when each cluster's centre has a normal prior and is integrated out."""
    n_fits, n_terms = means.shape
    children = tree[:, :2].astype(int)
    precision = np.r_[np.linalg.inv(covs), np.zeros((n_fits - 1, n_terms, n_terms))]
    pull = np.r_[np.einsum("ijk,ik->ij", precision[:n_fits], means), np.zeros((n_fits - 1, n_terms))]
    constant = np.linalg.slogdet(covs)[1].sum() + np.sum(pull[:n_fits] * means) + means.size * np.log(2 * np.pi)
    for node, (left, right) in enumerate(children, n_fits):
        precision[node], pull[node] = precision[left] + precision[right], pull[left] + pull[right]
    posterior = precision + np.eye(n_terms) / prior_sd**2
    explained = np.sum(pull * np.linalg.solve(posterior, pull[:, :, None])[:, :, 0], axis=1)
    of_node = (explained - np.linalg.slogdet(posterior * prior_sd**2)[1]) / 2
    changes = of_node[n_fits:] - of_node[children].sum(axis=1)
    return (of_node[:n_fits].sum() - constant / 2 + np.cumsum(np.r_[0, changes]))[::-1]


def cochran_q(labels: Array, means: Array, covs: Array) -> tuple[float, int, float]:
    """The statistic, degrees of freedom and p-value for one shared mean in each cluster."""
    precision, statistic = np.linalg.inv(covs), 0.0
    for label in np.unique(labels):
        weights, estimates = precision[labels == label], means[labels == label]
        residuals = estimates - np.linalg.solve(weights.sum(axis=0), np.einsum("ijk,ik->j", weights, estimates))
        statistic += float(np.einsum("ij,ijk,ik->", residuals, weights, residuals))
    df = means.shape[1] * (len(labels) - len(np.unique(labels)))
    return statistic, df, float(chdtrc(df, statistic)) if df else np.nan
