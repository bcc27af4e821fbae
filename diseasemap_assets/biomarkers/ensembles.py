"""Each disease's ensemble of penalised Cox models, and its profile: their mean, weighted by test-set concordance."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import polars as pl

from ..fitting import Fitter
from ..outcomes.selection import NOT_COMPARABLE
from ..rows import Row
from ..settings import BiomarkerSettings
from ..stats.arrays import Array
from ..stats.harrell import concordances
from ..stats.penalised_cox import CoxDesign, Penalty, fit_cox_path, ridge_shifts
from ..stats.risk_sets import Timeline
from ..terms import adjustments, encode, matrix
from .outcomes import Outcome, Outcomes


@dataclass(frozen=True)
class Design:
    """Confounders first, then the biomarkers in SDs of the training set. Every disease shares it."""

    terms: tuple[str, ...]
    n_confounders: int
    is_test: Array
    training: CoxDesign
    training_confounders: CoxDesign
    test: Array
    penalty: Penalty

    @classmethod
    def of(
        cls, population: pl.DataFrame, panel: list[str], settings: BiomarkerSettings, reference: Mapping[str, str]
    ) -> Design:
        is_test = population["is_test"].to_numpy()
        confounders = adjustments(population, settings.confounders, reference, ~is_test)
        terms = confounders + encode(population, panel, {}, ~is_test, standardise_all=True)
        training = matrix(terms, ~is_test)
        is_penalised = (np.arange(len(terms)) >= len(confounders)) | settings.penalise_confounders
        return cls(
            tuple(term.name for term in terms),
            len(confounders),
            is_test,
            CoxDesign.of(training),
            CoxDesign.of(training[:, : max(len(confounders), 1)] * bool(confounders)),
            matrix(terms, is_test),
            Penalty(np.unique(settings.penalties), is_penalised, settings.penalty_per),
        )


@dataclass(frozen=True)
class Ensemble:
    coef: Array  # the weighted mean
    c_index: float
    member_c_index: Array
    weights: Array
    converged: Array
    confounders_c_index: float


@dataclass(frozen=True)
class Model:
    """A disease's result. One with too few cases, or with no fit that converged, has no ensemble."""

    n_participants: int
    n_cases: int
    terms: tuple[str, ...] = ()
    n_confounders: int = 0
    penalties: tuple[float, ...] = ()
    ensembles: dict[str, Ensemble] = field(default_factory=dict)
    has_failed: bool = False


def fit_all(
    fitter: Fitter,
    design: Design,
    outcomes: Outcomes,
    diseases: list[str],
    min_cases: int,
    with_lasso: bool = False,
    landmark: float = 0,
) -> dict[str, Model]:
    counts: dict[str, Model] = {}

    def tasks(kind: str) -> Iterator[tuple[str, tuple[Outcome, Any] | None]]:
        for disease in diseases:
            outcome = outcomes.of(disease, landmark)
            counts[disease] = Model(outcome.n_participants, len(outcome.cases))
            has_cases = len(outcome.cases) >= min_cases and not design.is_test[outcome.cases].all()
            yield disease, (outcome, kind) if has_cases else None

    kinds = ["ridge", "lasso"] if with_lasso else ["ridge"]
    fits = {kind: fitter.map(_fit, design, tasks(kind), f"Fitting {kind} ensembles", len(diseases)) for kind in kinds}
    about: dict[str, Any] = {
        "terms": design.terms,
        "n_confounders": design.n_confounders,
        "penalties": tuple(design.penalty.sizes),
    }
    models = dict(counts)
    for disease, ridge in fits["ridge"].items():
        converged = {kind: fit for kind in kinds if ridge and (fit := fits[kind][disease])}
        models[disease] = replace(counts[disease], ensembles=converged, has_failed=not ridge, **about)
    return models


def _fit(design: Design, task: tuple[Outcome, Literal["ridge", "lasso"]]) -> Ensemble | None:
    outcome, kind = task
    training = outcome.arrays(~design.is_test)
    path = fit_cox_path(design.training, *training, replace(design.penalty, kind=kind))
    if not path.converged.any():
        return None
    coef = np.where(path.converged[:, None], path.coef, 0)
    n_confounders = len(design.training_confounders.scale)
    baseline = fit_cox_path(design.training_confounders, *training, Penalty(np.ones(1), np.zeros(n_confounders, bool)))

    timeline = Timeline.of(*outcome.arrays(design.is_test))
    risks = coef @ design.test.T
    scores = concordances(risks, timeline)
    weights = path.converged * (scores if scores[path.converged].sum() > 0 else 1.0)
    weights /= weights.sum()
    others = np.stack([weights @ risks, design.test[:, :n_confounders] @ baseline.coef[0]])
    c_index, confounders_c_index = concordances(others, timeline)
    return Ensemble(weights @ coef, c_index, scores, weights, path.converged, confounders_c_index)


def profile_shifts(shared: tuple[Design, Array], task: tuple[Outcome, Ensemble]) -> Array:
    """How the profile moves in each resample of the training set."""
    (design, multipliers), (outcome, ensemble) = shared, task
    time, event = outcome.arrays(~design.is_test)
    return ridge_shifts(design.training, time, event, design.penalty, ensemble.weights, ensemble.coef, multipliers)


def _status(model: Model, min_cases: int) -> tuple[str, str]:
    if model.has_failed:
        return "fit_failed", "The fit failed: it converged at none of the penalties."
    if model.n_cases < min_cases:
        return "too_few_cases", f"It has fewer than {min_cases:,} incident cases."
    if not model.ensembles:
        return "too_few_cases", "None of its cases is in the training set."
    n_unconverged = np.count_nonzero(~model.ensembles["ridge"].converged)
    left_out = f" The fits at {n_unconverged} of its penalties did not converge, and have no weight."
    return "modelled", f"It has at least {min_cases:,} incident cases.{left_out if n_unconverged else ''}"


def selection_row(disease: str, model: Model, min_cases: int, not_comparable: Collection[str]) -> Row:
    if disease in not_comparable:
        lacking = {"status": "not_comparable", "reason": NOT_COMPARABLE}
        return {"disease": disease, "n_participants": model.n_participants} | lacking
    status, reason = _status(model, min_cases)
    row = {
        "disease": disease,
        "n_participants": model.n_participants,
        "n_cases": model.n_cases,
        "status": status,
        "reason": reason,
    }
    ridge = model.ensembles.get("ridge")
    return row | ({"c_index": ridge.c_index, "confounders_c_index": ridge.confounders_c_index} if ridge else {})


def coefficient_rows(models: Mapping[str, Model], kind: str, of_confounders: bool = False) -> Iterable[Row]:
    for disease, model in models.items():
        for j, log_hr in enumerate(model.ensembles[kind].coef if kind in model.ensembles else ()):
            if (j < model.n_confounders) == of_confounders:
                yield {"disease": disease, "term": model.terms[j], "biomarker": model.terms[j], "log_hr": log_hr}


def member_rows(models: Mapping[str, Model]) -> Iterable[Row]:
    for disease, model in models.items():
        for kind, ensemble in model.ensembles.items():
            members = zip(
                model.penalties, ensemble.member_c_index, ensemble.weights, ensemble.converged.tolist(), strict=True
            )
            for member in members:
                yield {"disease": disease, "kind": kind} | dict(
                    zip(("penalty", "c_index", "weight", "converged"), member, strict=True)
                )
