"""Ward clusters of the selected fits, the choice of their number, and a test of them on other people."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.cluster.hierarchy import leaves_list

from diseasemap_assets.declarations.rows import Row
from diseasemap_assets.declarations.steps import Made
from diseasemap_assets.modelling.cox import CoxFits, CoxModels, estimate_cox
from diseasemap_assets.modelling.fits import fit_each
from diseasemap_assets.modelling.fitter import Fitter
from diseasemap_assets.modelling.profiles import Profiles
from diseasemap_assets.plumbing.errors import Skipped
from diseasemap_assets.stats.arrays import Array
from diseasemap_assets.stats.distances import Bhattacharyya
from diseasemap_assets.stats.hierarchy import Curve, cluster_curve, cochran_q, cut, ward

from . import tables
from .comparison import profiles_of
from .outcome_rule import ChapterRule
from .settings import RiskFactorSettings


@dataclass(frozen=True)
class Clustering:
    tree: Array
    curve: Curve
    choice: Row
    labels: Array


def cluster(profiles: Profiles, settings: RiskFactorSettings) -> Clustering:
    if len(profiles.keys) < 2:
        raise Skipped("No disease passed every selection test in both sexes, so there is nothing to cluster.")
    metric = Bhattacharyya(profiles.covariances)
    mean_term = metric.mean_term(profiles.values)
    tree = ward(mean_term + metric.shape_term)
    curve = cluster_curve(
        tree, mean_term, profiles.values, profiles.covariances, settings.prior_sd, settings.max_spread
    )
    rule = "setting" if settings.clusters else settings.cluster_rule
    n_by_rule = {
        "setting": min(settings.clusters or 0, len(profiles.keys)),
        "likelihood": curve.most_likely,
        "elbow": curve.elbow,
    }
    choice = {
        "n_clusters": n_by_rule[rule],
        "rule": rule,
        "by_likelihood": curve.most_likely,
        "by_elbow": curve.elbow,
        "first_non_significant": curve.first_non_significant(settings.alpha),
    }
    return Clustering(tree, curve, choice, cut(tree, n_by_rule[rule]))


def cluster_tables(profiles: Profiles, clustering: Clustering) -> Made:
    tree, n_fits = clustering.tree, len(profiles.keys)
    # The leaves are numbered along the dendrogram, and the merges follow them.
    leaves = np.argsort(leaves_list(tree))
    merges = np.arange(n_fits, 2 * n_fits - 1)
    left, right = np.r_[leaves, merges][tree[:, :2].astype(int)].T
    return {
        tables.CLUSTERS: profiles.frame().with_columns(cluster=clustering.labels, leaf=leaves),
        tables.MERGES: pl.DataFrame({"node": merges, "left": left, "right": right, "height": tree[:, 2]}),
        tables.CLUSTER_CURVE: pl.DataFrame({"n_clusters": np.arange(1, n_fits + 1)} | clustering.curve._asdict()),
        tables.CLUSTER_CHOICE: [clustering.choice],
    }


def split_half_test(
    fitter: Fitter,
    main: Profiles,
    models: CoxModels,
    rule: ChapterRule,
    split_draw: Array,
    settings: RiskFactorSettings,
) -> Row:
    """No test is valid on the estimates that chose the clusters, so one half chooses and the other is tested."""

    def fit_half(is_in_half: Array, label: str) -> CoxFits:
        half = {sex: model.take(np.flatnonzero(is_in_half[model.members])) for sex, model in models.items()}
        return fit_each(fitter, estimate_cox, half, main.keys, rule.follow_ups(main.keys, half), label)

    choosing = fit_half(split_draw < 0.5, "Fitting half 1")
    testing = fit_half(split_draw >= 0.5, "Fitting half 2")
    in_first = profiles_of(choosing, main.keys, main.terms).keys
    tested = profiles_of(testing, in_first, main.terms)
    if len(tested.keys) < 2:
        raise Skipped("Too few fits succeed in both halves of the people.")
    labels = cluster(profiles_of(choosing, tested.keys, main.terms), settings).labels
    q, df, p = cochran_q(labels, tested.values, tested.covariances)
    return {"n_fits": len(labels), "n_clusters": labels.max(), "q": q, "df": df, "p": p}
