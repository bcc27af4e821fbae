"""The inclusion criteria and other blocking checks of the biomarker atlas."""

from collections.abc import Callable

import polars as pl

from diseasemap_assets.cohort.tables import COHORT, VARIABLES
from diseasemap_assets.cohort.variables import key
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.declarations.steps import Criterion
from diseasemap_assets.modelling.fits import FIT_FAILED, TOO_FEW_CASES
from diseasemap_assets.modelling.inputs import Inputs, naming
from diseasemap_assets.outcomes.selection import not_comparable
from diseasemap_assets.outcomes.tables import DISEASES

from . import tables
from .panel import candidates, pairwise_correlations
from .settings import BiomarkerSettings, PanelSettings

METHODS = 'Murad and Melamud, Methods, "Prognostic survival models"'
RESULTS = 'Murad and Melamud, Results, "Individual factor disease associations"'


def _kept_values(inputs: Inputs) -> dict[str, pl.Series]:
    values = candidates(inputs.table(VARIABLES), inputs.settings(PanelSettings))
    return {name: values[key(name)] for name in inputs.table(tables.PANEL).filter("is_kept")["biomarker"]}


def is_seldom_missing(inputs: Inputs) -> str | None:
    """No kept biomarker is missing in too large a share of the cohort."""
    limit = inputs.settings(PanelSettings).max_missing
    sparse = [name for name, values in _kept_values(inputs).items() if values.null_count() > limit * len(values)]
    return naming("These should have been dropped", sparse)


def is_not_correlated(inputs: Inputs) -> str | None:
    """No two kept biomarkers reach the correlation limit."""
    if not (kept := _kept_values(inputs)):
        return None
    is_close = abs(pairwise_correlations(pl.DataFrame(kept))) >= inputs.settings(PanelSettings).max_correlation
    n_close = is_close.sum(axis=0)  # each is close to itself
    return naming("One of these should have been dropped", [name for name, n in zip(kept, n_close) if n > 1])


def _dropped_as(reason: str) -> Callable[[Results], list[str]]:
    return lambda results: list(
        results["biomarker_panel"].filter(pl.col("reason").str.starts_with(reason))["biomarker"]
    )


PANEL_CRITERIA = [
    Criterion(is_seldom_missing, RESULTS, _dropped_as("missing"), "biomarker", ["biomarkers.max_missing"]),
    Criterion(is_not_correlated, METHODS, _dropped_as("correlated"), "biomarker", ["biomarkers.max_correlation"]),
]


def sets_do_not_overlap(inputs: Inputs) -> str | None:
    """No person is in both the training set and the test set."""
    people = inputs.table(tables.POPULATION).select("member", "is_test").join(inputs.table(COHORT), on="member")
    is_in_both = people.n_unique(["person_id", "is_test"]) > people["person_id"].n_unique()
    return "Someone is in both sets." if is_in_both else None


def is_comparable(inputs: Inputs) -> str | None:
    """The release's edition of ICD-10 has a code of every modelled disease."""
    modelled = set(inputs.table(tables.MODELS)["disease"])
    return naming("It has no code of these", modelled & not_comparable(inputs.table(DISEASES)))


def has_minimum_cases(inputs: Inputs) -> str | None:
    """Every modelled disease has the minimum number of incident cases."""
    short = inputs.table(tables.MODELS).filter(pl.col("n_cases") < inputs.settings(BiomarkerSettings).min_cases)
    return naming("These have too few cases", short["disease"])


def has_successful_fit(inputs: Inputs) -> str | None:
    """Every modelled disease has an ensemble whose weights sum to one."""
    totals = inputs.table(tables.ENSEMBLES).group_by("disease", "kind").agg(pl.sum("weight"))
    is_off = (pl.col("weight") - 1).abs() > 1e-9
    return naming("The weights of these do not", totals.filter(is_off)["disease"])


def _with_status(status: str) -> Callable[[Results], list[str]]:
    return lambda results: list(results["biomarker_selection"].filter(status=status)["disease"])


DISEASE_CRITERIA = [
    Criterion(is_comparable, "Not in the paper, which has one edition of ICD-10", _with_status("not_comparable")),
    Criterion(has_minimum_cases, RESULTS, _with_status(TOO_FEW_CASES), settings=["biomarkers.min_cases"]),
    Criterion(
        has_successful_fit, 'Murad and Melamud, Methods, "Feature and model selection"', _with_status(FIT_FAILED)
    ),
]


def has_a_model(inputs: Inputs) -> str | None:
    """Some disease met the criteria."""
    if len(inputs.table(tables.MODELS)):
        return None
    return "None did, so the biomarker atlas is empty. The other checks say what removed each disease."
