"""Each disease's ensemble of penalised Cox models, and its profile: their mean, weighted by test-set concordance."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from diseasemap_assets.declarations.rows import Row, Rows
from diseasemap_assets.modelling.design import Design, Standardised, adjustments
from diseasemap_assets.modelling.fits import TOO_FEW_CASES, Failure, Fit, FitKey, Task, estimates_of, fit_each
from diseasemap_assets.modelling.fitter import Fitter
from diseasemap_assets.modelling.follow_up import FirstEventRule
from diseasemap_assets.outcomes.selection import NOT_COMPARABLE
from diseasemap_assets.stats.arrays import Array
from diseasemap_assets.stats.harrell import concordances
from diseasemap_assets.stats.penalised_cox import CoxDesign, Penalty, fit_cox_path
from diseasemap_assets.stats.risk_sets import Timeline

from .settings import BiomarkerSettings

NO_TRAINING_CASE = Failure("None of its cases is in the training set.", TOO_FEW_CASES)
NOT_CONVERGED = Failure("The fit failed: it converged at none of the penalties.")


@dataclass(frozen=True)
class PenalisedModel:
    """Confounders first, then the biomarkers in SDs of the training set. Every disease shares it."""

    terms: tuple[str, ...]
    n_confounders: int
    is_test: Array
    training: CoxDesign
    confounders_only: CoxDesign | None
    test: Array
    penalty: Penalty

    @classmethod
    def of(
        cls, people: pl.DataFrame, panel: list[str], settings: BiomarkerSettings, reference: Mapping[str, str]
    ) -> PenalisedModel:
        is_test = people["is_test"].to_numpy()
        confounders = adjustments(people, settings.confounders, reference, scale_on=~is_test)
        design = Design([*confounders.encodings, *scales(people, panel)])
        n_confounders = len(confounders.terms)
        training = design.matrix(people.filter(~is_test))
        is_biomarker = np.arange(len(design.terms)) >= n_confounders
        return cls(
            design.names,
            n_confounders,
            is_test,
            CoxDesign.of(training),
            CoxDesign.of(training[:, :n_confounders]) if n_confounders else None,
            design.matrix(people.filter(is_test)),
            Penalty(np.unique(settings.penalties), is_biomarker | settings.penalise_confounders, settings.penalty_per),
        )

    def as_lasso(self) -> PenalisedModel:
        return replace(self, penalty=replace(self.penalty, kind="lasso"))


def scales(people: pl.DataFrame, panel: list[str]) -> list[Standardised]:
    """Each biomarker's mean and SD in the training set."""
    is_training = ~people["is_test"].to_numpy()
    return [Standardised.learn(name, people, is_training) for name in panel]


@dataclass(frozen=True)
class Ensemble:
    confounders: dict[str, float]  # the weighted mean's log hazard ratios
    profile: dict[str, float]
    c_index: float
    confounders_c_index: float
    # Of each member:
    penalties: Array
    c_indexes: Array
    weights: Array
    converged: Array


Ensembles = Mapping[FitKey, Fit[Ensemble]]


def fit_ensembles(
    fitter: Fitter,
    model: PenalisedModel,
    rule: FirstEventRule,
    keys: Sequence[FitKey],
    min_cases: int,
    landmark_years: float = 0,
) -> Ensembles:
    follow_ups = ((key, rule.follow_up(key.disease, landmark_years)) for key in keys)
    return fit_each(fitter, _estimate, model, keys, follow_ups, f"Fitting {model.penalty.kind} ensembles", min_cases)


def _estimate(model: PenalisedModel, task: Task) -> Ensemble | Failure:
    time, event = task.follow_up.time_and_event(~model.is_test)
    if not event.any():
        return NO_TRAINING_CASE
    path = fit_cox_path(model.training, time, event, model.penalty)
    if not path.converged.any():
        return NOT_CONVERGED
    coefs = np.where(path.converged[:, None], path.coef, 0)

    test_set = Timeline.of(*task.follow_up.time_and_event(model.is_test))
    risks = coefs @ model.test.T
    c_indexes = concordances(risks, test_set)
    can_be_scored = c_indexes[path.converged].sum() > 0  # not so if the test set has no case
    weights = path.converged * (c_indexes if can_be_scored else 1.0)
    weights /= weights.sum()

    mean_risk = weights @ risks
    risk_by_confounders = _risk_by_confounders(model, time, event)
    c_index, confounders_c_index = concordances(np.stack([mean_risk, risk_by_confounders]), test_set)
    log_hrs = list(zip(model.terms, (weights @ coefs).tolist(), strict=True))
    confounders = dict(log_hrs[: model.n_confounders])
    profile = dict(log_hrs[model.n_confounders :])
    return Ensemble(
        confounders, profile, c_index, confounders_c_index, model.penalty.sizes, c_indexes, weights, path.converged
    )


def _risk_by_confounders(model: PenalisedModel, time: Array, event: Array) -> Array:
    """In the test set, from an unpenalised model of the training set."""
    if model.confounders_only is None:
        return np.zeros(len(model.test))
    no_penalty = Penalty(np.ones(1), np.zeros(model.n_confounders, bool))
    (coef,) = fit_cox_path(model.confounders_only, time, event, no_penalty).coef
    return model.test[:, : model.n_confounders] @ coef


def selection_row(disease: str, fit: Fit[Ensemble], min_cases: int, not_comparable: Collection[str]) -> Row:
    row = {"disease": disease, "n_participants": fit.n_participants}
    if disease in not_comparable:
        return row | {"status": "not_comparable", "reason": NOT_COMPARABLE}
    row["n_cases"] = fit.n_cases
    if fit.n_cases < min_cases:
        return row | {"status": TOO_FEW_CASES, "reason": f"It has fewer than {min_cases:,} incident cases."}
    if fit.failure:
        return row | {"status": fit.status, "reason": fit.failure.cause}
    reason = f"It has at least {min_cases:,} incident cases."
    if fit.estimate and (n_unconverged := np.count_nonzero(~fit.estimate.converged)):
        reason += f" The fits at {n_unconverged} of its penalties did not converge, and have no weight."
    return row | {"status": "modelled", "reason": reason}


def model_rows(fits: Ensembles) -> Rows:
    return [
        {
            "disease": key.disease,
            "n_participants": fits[key].n_participants,
            "n_cases": fits[key].n_cases,
            "c_index": ensemble.c_index,
            "confounders_c_index": ensemble.confounders_c_index,
        }
        for key, ensemble in estimates_of(fits).items()
    ]


def profile_rows(fits: Ensembles) -> Rows:
    return [
        {"disease": key.disease, "biomarker": biomarker, "log_hr": log_hr}
        for key, ensemble in estimates_of(fits).items()
        for biomarker, log_hr in ensemble.profile.items()
    ]


def confounder_rows(fits: Ensembles) -> Rows:
    return [
        {"disease": key.disease, "term": term, "log_hr": log_hr}
        for key, ensemble in estimates_of(fits).items()
        for term, log_hr in ensemble.confounders.items()
    ]


def member_rows(fits: Ensembles, kind: str) -> Rows:
    return [
        {
            "disease": key.disease,
            "kind": kind,
            "penalty": penalty,
            "c_index": c,
            "weight": weight,
            "converged": bool(ok),
        }
        for key, each in estimates_of(fits).items()
        for penalty, c, weight, ok in zip(each.penalties, each.c_indexes, each.weights, each.converged, strict=True)
    ]
