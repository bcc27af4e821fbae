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
    n_merges = n_leaves - min(n_clusters, n_leaves)
    top_node = np.arange(2 * n_leaves - 1)
    for merge in reversed(range(n_merges)):
        children = tree[merge, :2].astype(int)
        top_node[children] = top_node[n_leaves + merge]
    order = leaves_list(tree)
    starts_cluster = np.r_[True, np.diff(top_node[order]) != 0]
    labels = np.empty(n_leaves, int)
    labels[order] = np.cumsum(starts_cluster)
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
        n_considered = max(len(self.chisq) // 2, 1)
        logs = np.log(np.maximum(self.chisq[:n_considered], 1e-300))
        line = np.linspace(logs[0], logs[-1], n_considered)
        return int(np.argmax(line - logs)) + 1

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
    n_terms = means.shape[1]
    chisq = np.cumsum(added_chisq)[::-1]
    df = n_terms * np.cumsum(added_pairs)[::-1]

    spreads = np.unique(np.linspace(0, max_spread, N_SPREADS))
    identity = np.eye(n_terms)
    likelihoods = np.array([_log_likelihoods(tree, means, covs + t**2 * identity, prior_sd) for t in spreads])
    p = np.where(df > 0, chdtrc(np.maximum(df, 1), chisq), np.nan)
    return Curve(chisq, df, p, likelihoods.max(axis=0), spreads[likelihoods.argmax(axis=0)])


def _log_likelihoods(tree: Array, means: Array, covs: Array, prior_sd: float) -> Array:
    """The density of all estimates when each cluster's centre has a normal prior and is integrated out."""
    n_fits, n_terms = means.shape
    n_nodes = 2 * n_fits - 1
    children = tree[:, :2].astype(int)

    # Each node's precision, and its precision-weighted sum of estimates, are the sums of its children's.
    precision = np.zeros((n_nodes, n_terms, n_terms))
    weighted_sum = np.zeros((n_nodes, n_terms))
    precision[:n_fits] = np.linalg.inv(covs)
    weighted_sum[:n_fits] = np.einsum("ijk,ik->ij", precision[:n_fits], means)
    for node, (left, right) in enumerate(children, n_fits):
        precision[node] = precision[left] + precision[right]
        weighted_sum[node] = weighted_sum[left] + weighted_sum[right]

    # What a node adds to the log density if it is a cluster.
    posterior_precision = precision + np.eye(n_terms) / prior_sd**2
    centres = np.linalg.solve(posterior_precision, weighted_sum[:, :, None])[:, :, 0]
    explained = np.sum(weighted_sum * centres, axis=1)
    cost_of_centre = np.linalg.slogdet(posterior_precision * prior_sd**2).logabsdet
    as_cluster = (explained - cost_of_centre) / 2

    log_determinants = np.linalg.slogdet(covs).logabsdet.sum()
    squares = np.sum(weighted_sum[:n_fits] * means)
    constant = log_determinants + squares + means.size * np.log(2 * np.pi)
    all_apart = as_cluster[:n_fits].sum() - constant / 2
    change_at_merge = as_cluster[n_fits:] - as_cluster[children].sum(axis=1)
    return (all_apart + np.cumsum(np.r_[0, change_at_merge]))[::-1]


class Heterogeneity(NamedTuple):
    statistic: float
    df: int
    p: float


def cochran_q(labels: Array, means: Array, covs: Array) -> Heterogeneity:
    """The test of one shared mean in each cluster."""
    precision = np.linalg.inv(covs)
    clusters = np.unique(labels)
    statistic = 0.0
    for cluster in clusters:
        weights = precision[labels == cluster]
        estimates = means[labels == cluster]
        weighted_sum = np.einsum("ijk,ik->j", weights, estimates)
        pooled = np.linalg.solve(weights.sum(axis=0), weighted_sum)
        residuals = estimates - pooled
        statistic += float(np.einsum("ij,ijk,ik->", residuals, weights, residuals))
    df = means.shape[1] * (len(labels) - len(clusters))
    return Heterogeneity(statistic, df, float(chdtrc(df, statistic)) if df else np.nan)
