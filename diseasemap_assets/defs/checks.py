"""Blocking checks. Each says what is wrong, or nothing. Their docstrings are what the Dagster UI shows."""

from collections.abc import Callable, Iterable
from functools import wraps

import polars as pl

from ..biomarkers.panel import candidates, pairwise_correlations
from ..risk_factors.criteria import BETWEEN_SEXES, Criterion
from ..schemas import Schema, biomarkers, cohort, risk_factors
from ..variables import key
from ..workspace import Run

Check = Callable[[Run], str | None]


def naming(problem: str, names: Iterable[str]) -> str | None:
    found = sorted(set(names))
    return f"{problem}: {', '.join(found[:10])}{' and others' if len(found) > 10 else ''}." if found else None


def flow_adds_up(flow: Schema, population: Schema | None) -> Check:
    def participant_flow_adds_up(run: Run) -> str | None:
        """The people at the start, less every exclusion, are the people who are analysed."""
        first, *_, last = counts = run.table(flow)["n"].to_list()
        if first - sum(counts[1:-1]) != last or (population is not None and last != len(run.table(population))):
            return "The exclusions do not account for everyone."
        if flow is not cohort.COHORT_FLOW and first != run.table(cohort.COHORT_FLOW)["n"][-1]:
            return "The flow does not start from the whole cohort."
        return None

    return participant_flow_adds_up


def has_both_sexes(run: Run) -> bool:
    return bool((run.table(risk_factors.TERMS)["sex"] == "both").any())


def meets(criterion: Criterion) -> Check:
    @wraps(criterion)
    def check(run: Run) -> str | None:
        if criterion in BETWEEN_SEXES and not has_both_sexes(run):
            return None
        sex_tests = run.table(risk_factors.SEX_DIFFERENCES).select("disease", sex_p="p")
        selection = run.table(risk_factors.SELECTION).join(sex_tests, on="disease", how="left")
        return naming("These were kept but do not meet it", criterion(selection, run.settings.risk_factors)["disease"])

    return check


def panel_is_not_correlated(run: Run) -> str | None:
    """No two kept biomarkers reach the correlation limit, and none is missing too often."""
    panel, settings = run.table(biomarkers.PANEL).filter("is_kept"), run.settings.biomarkers
    values = candidates(run.table(cohort.VARIABLES), settings).select(map(key, panel["biomarker"]))
    is_correlated = (abs(pairwise_correlations(values)) >= settings.max_correlation).sum(axis=0) > 1
    is_sparse = [series.null_count() > settings.max_missing * len(series) for series in values]
    return (
        naming("These should have been dropped", panel["biomarker"].filter(is_correlated | is_sparse))
        if len(panel)
        else None
    )


def sets_do_not_overlap(run: Run) -> str | None:
    """No person is in both the training set and the test set."""
    people = run.table(biomarkers.POPULATION).select("member", "is_test").join(run.table(cohort.COHORT), on="member")
    return (
        "Someone is in both sets."
        if people.n_unique(["person_id", "is_test"]) > people["person_id"].n_unique()
        else None
    )


def has_minimum_cases(run: Run) -> str | None:
    """Every modelled disease has the minimum number of incident cases."""
    short = run.table(biomarkers.MODELS).filter(pl.col("n_cases") < run.settings.biomarkers.min_cases)
    return naming("These have too few cases", short["disease"])


def weights_sum_to_one(run: Run) -> str | None:
    """The weights of each disease's ensemble sum to one."""
    totals = run.table(biomarkers.ENSEMBLES).group_by("disease", "kind").agg(pl.sum("weight"))
    return naming("The weights of these do not", totals.filter((pl.col("weight") - 1).abs() > 1e-9)["disease"])
