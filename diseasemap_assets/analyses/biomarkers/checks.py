"""The blocking checks of the biomarker atlas."""

import numpy as np
import polars as pl

from diseasemap_assets.cohort.tables import COHORT, VARIABLES
from diseasemap_assets.cohort.variables import key
from diseasemap_assets.modelling.inputs import Inputs, naming

from . import tables
from .panel import candidates, pairwise_correlations
from .settings import BiomarkerSettings


def panel_is_not_correlated(inputs: Inputs) -> str | None:
    """No two kept biomarkers reach the correlation limit, and none is missing too often."""
    kept = inputs.table(tables.PANEL).filter("is_kept")["biomarker"]
    settings = inputs.settings(BiomarkerSettings)
    if kept.is_empty():
        return None
    values = candidates(inputs.table(VARIABLES), settings).select(map(key, kept))
    n_close = (abs(pairwise_correlations(values)) >= settings.max_correlation).sum(axis=0)  # each is close to itself
    is_sparse = np.array([each.null_count() > settings.max_missing * len(each) for each in values])
    return naming("These should have been dropped", kept.filter((n_close > 1) | is_sparse))


def sets_do_not_overlap(inputs: Inputs) -> str | None:
    """No person is in both the training set and the test set."""
    people = inputs.table(tables.POPULATION).select("member", "is_test").join(inputs.table(COHORT), on="member")
    is_in_both = people.n_unique(["person_id", "is_test"]) > people["person_id"].n_unique()
    return "Someone is in both sets." if is_in_both else None


def has_minimum_cases(inputs: Inputs) -> str | None:
    """Every modelled disease has the minimum number of incident cases."""
    short = inputs.table(tables.MODELS).filter(pl.col("n_cases") < inputs.settings(BiomarkerSettings).min_cases)
    return naming("These have too few cases", short["disease"])


def weights_sum_to_one(inputs: Inputs) -> str | None:
    """The weights of each disease's ensemble sum to one."""
    totals = inputs.table(tables.ENSEMBLES).group_by("disease", "kind").agg(pl.sum("weight"))
    is_off = (pl.col("weight") - 1).abs() > 1e-9
    return naming("The weights of these do not", totals.filter(is_off)["disease"])
