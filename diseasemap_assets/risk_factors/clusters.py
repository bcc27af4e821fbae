"""Ward clusters of the selected fits, the choice of their number, and a test of them on other people."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy.cluster.hierarchy import leaves_list

from ..errors import Skipped
from ..fitting import Fitter
from ..rows import Row
from ..settings import RiskFactorSettings
from ..stats.arrays import Array
from ..stats.hierarchy import Curve, cluster_curve, cochran_q, cut, ward
from .comparison import Profiles
from .fits import Designs, fit_all
from .outcomes import Outcomes


@dataclass(frozen=True)
class Clustering:
    tree: Array
    curve: Curve
    choice: Row
    labels: Array


def cluster(profiles: Profiles, settings: RiskFactorSettings) -> Clustering:
    if len(profiles.keys) < 2:
        raise Skipped("No disease passed every selection test in both sexes, so there is nothing to cluster.")
    tree = ward(profiles.distance)
    curve = cluster_curve(
        tree, profiles.mean_term, profiles.means, profiles.covs, settings.prior_sd, settings.max_spread
    )
    options = {
        "setting": min(settings.clusters or 0, len(profiles.keys)),
        "likelihood": curve.most_likely,
        "elbow": curve.elbow,
    }
    rule = "setting" if settings.clusters else settings.cluster_rule
    choice = {"n_clusters": options[rule], "rule": rule, "by_likelihood": curve.most_likely, "by_elbow": curve.elbow}
    choice["first_non_significant"] = curve.first_non_significant(settings.alpha)
    return Clustering(tree, curve, choice, cut(tree, options[rule]))


def cluster_tables(profiles: Profiles, clustering: Clustering) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """The clusters, the merges with leaves numbered along the dendrogram, and the curve."""
    tree, n_fits = clustering.tree, len(profiles.keys)
    place = np.r_[np.argsort(leaves_list(tree)), np.arange(n_fits, 2 * n_fits - 1)]
    left, right = place[tree[:, :2].astype(int)].T
    return (
        profiles.frame().with_columns(cluster=clustering.labels, leaf=place[:n_fits]),
        pl.DataFrame({"node": place[n_fits:], "left": left, "right": right, "height": tree[:, 2]}),
        pl.DataFrame({"n_clusters": np.arange(1, n_fits + 1)} | clustering.curve._asdict()),
    )


def split_half_test(
    fitter: Fitter,
    main: Profiles,
    designs: Designs,
    outcomes: Outcomes,
    split_draw: Array,
    settings: RiskFactorSettings,
) -> Row:
    """No test is valid on the estimates that chose the clusters, so one half chooses and the other is tested."""
    halves = []
    for number, is_in_half in enumerate((split_draw < 0.5, split_draw >= 0.5), 1):
        half = {sex: design.take(np.flatnonzero(is_in_half[design.members])) for sex, design in designs.items()}
        halves.append(fit_all(fitter, half, outcomes.of(main.keys, half), len(main.keys), f"Fitting half {number}"))
    keys = [key for key in main.keys if all(fits[key].has(main.terms) for fits in halves)]
    if len(keys) < 2:
        raise Skipped("Too few fits succeed in both halves of the people.")
    first, second = (Profiles.of(fits, keys, main.terms) for fits in halves)
    labels = cluster(first, settings).labels
    q, df, p = cochran_q(labels, second.means, second.covs)
    return {"n_fits": len(keys), "n_clusters": labels.max(), "q": q, "df": df, "p": p}
