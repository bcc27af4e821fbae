"""Who is in the risk-factor models, and each sex's model."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from diseasemap_assets.cohort.plan import OF_THE_COHORT
from diseasemap_assets.cohort.variables import key
from diseasemap_assets.declarations.columns import SEXES
from diseasemap_assets.declarations.rows import Rows
from diseasemap_assets.modelling.cox import CoxModel, CoxModels
from diseasemap_assets.modelling.design import (
    ENTRY_AGE,
    Design,
    Encoding,
    Standardised,
    Tertiles,
    encoding_of,
    tertiles,
)
from diseasemap_assets.modelling.population import Population, select_population
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.stats.arrays import Array
from diseasemap_assets.stats.compact import CompactMatrix
from diseasemap_assets.stats.kernels.linear_algebra import partial_inverse

from .settings import RiskFactorSettings

PAPER_PROFILE = ["height", "bmi", "sbp", "diabetes", "smoking=current", "alcohol=regularly", "walking_pace=slow"]
RAREST_PROFILE_LEVEL = 0.01


def risk_population(
    members: pl.DataFrame, variables: pl.DataFrame, had_cancer: pl.Series, settings: RiskFactorSettings
) -> Population:
    required = [_source_of(name, variables) for name in settings.covariates]
    cancer = {"Cancer on or before entry": pl.col("member").is_in(had_cancer.implode())}
    population = select_population(
        "risk_factors", "Risk-factor population", members, variables, list(dict.fromkeys(required)), cancer
    )
    if population.people.is_empty():
        raise StudyError(
            "No cohort member has every covariate; run `diseasemap check`, and shorten risk_factors.covariates."
        )
    return population


def _source_of(covariate: str, variables: pl.DataFrame) -> str:
    """Deprivation is the tertiles of the Townsend score, unless the release has its own."""
    is_in_release = key(covariate) in variables.columns and variables[key(covariate)].count() > 0
    return "townsend" if covariate == "deprivation" and not is_in_release else covariate


def learn_design(people: pl.DataFrame, settings: RiskFactorSettings, reference: Mapping[str, str]) -> Design:
    """Numbers are standardised, and tertiles cut, over both sexes together."""
    encodings: list[Encoding] = [ENTRY_AGE]
    for name in settings.covariates:
        if (source := _source_of(name, people)) != name:
            encodings.append(Tertiles.learn(name, key(source), people, reference.get(name)))
        elif name not in OF_THE_COHORT:
            encodings.append(encoding_of(name, people, reference))
    return Design(encodings)


def models_by_sex(people: pl.DataFrame, design: Design) -> CoxModels:
    strata = _strata(people)
    is_of_sex = {sex: (people["sex"] == sex).to_numpy() for sex in SEXES}
    return {sex: _model(people.filter(rows), design, strata[rows]) for sex, rows in is_of_sex.items()}


def tertile_models(people: pl.DataFrame, design: Design) -> CoxModels:
    """Each standardised covariate, and birth year, cut at the tertiles of its own sex."""
    models: dict[str | None, CoxModel] = {}
    for own in people.partition_by("sex"):
        encodings = [
            Tertiles.learn(each.variable, each.source, own, "1") if isinstance(each, Standardised) else each
            for each in design.had_by(own).encodings
        ]
        models[own["sex"][0]] = _model(own, Design(encodings), _strata(own))
    return models


def _strata(people: pl.DataFrame) -> Array:
    has_birth_years = people["birth_year"].count() > 0
    return tertiles(people["birth_year" if has_birth_years else "entry_age_days"].to_numpy())


def _model(people: pl.DataFrame, design: Design, strata: Array) -> CoxModel:
    design = design.had_by(people)
    x = CompactMatrix.of(design.matrix(people))
    return CoxModel(
        people["member"].to_numpy(), design.names, x, people["entry_age_days"].to_numpy(), strata, design.indicators
    )


def describe_terms(people: pl.DataFrame, design: Design, settings: RiskFactorSettings) -> Rows:
    by_sex = people.partition_by("sex")
    # A sex with fewer people than a fit needs cases, as a few miscoded men are, has no model.
    fitted = [own for own in by_sex if len(own) >= settings.min_cases]
    terms_of = {own["sex"][0]: design.had_by(own).names for own in fitted or by_sex}
    shared = design
    for own in fitted or by_sex:
        shared = shared.had_by(own)
    profile = _named_profile(shared, settings.profile) if settings.profile else _default_profile(shared, fitted)

    rows = []
    for position, term in enumerate(design.terms):
        if sexes := [sex for sex, names in terms_of.items() if term.name in names]:
            rows.append(
                {
                    "position": position,
                    "term": term.name,
                    "is_profile": term.name in profile,
                    "sex": "both" if len(sexes) == len(SEXES) else sexes[0],
                    "sd": term.sd,
                    "baseline": term.baseline,
                }
            )
    return rows


def _default_profile(shared: Design, by_sex: list[pl.DataFrame]) -> list[str]:
    """The paper's terms if there are all. Otherwise each that can be estimated in both sexes, and is not rare."""
    is_estimable = np.ones(len(shared.terms), bool)
    is_rare = np.zeros(len(shared.terms), bool)
    is_indicator = np.array([term.is_indicator for term in shared.terms])
    for people in by_sex:
        x = shared.matrix(people)
        means = x.mean(axis=0)
        sums_of_squares = np.einsum("ij,ij->j", x, x)
        is_rare |= is_indicator & (means < RAREST_PROFILE_LEVEL)
        x -= means
        is_estimable &= partial_inverse(x.T @ x, sums_of_squares)[0]
    names = np.array(shared.names)
    if set(PAPER_PROFILE) <= set(names[is_estimable]):
        return PAPER_PROFILE
    profile = [name for name in names[is_estimable & ~is_rare].tolist() if name != ENTRY_AGE.variable]
    if not profile:
        raise StudyError("study.toml: risk_factors.covariates needs a variable that varies and that both sexes have.")
    return profile


def _named_profile(shared: Design, wanted_names: list[str]) -> list[str]:
    terms = [term for term in shared.terms if term.variable != ENTRY_AGE.variable]
    profile = []
    for wanted in wanted_names:
        if not (found := [term.name for term in terms if wanted in (term.name, term.variable)]):
            raise StudyError(
                f"study.toml: risk_factors.profile names {wanted}, but the terms that both sexes have are those of "
                f"{', '.join(dict.fromkeys(term.variable for term in terms))}. Name one of these, or one of its "
                "levels other than the baseline, as variable=level."
            )
        profile += found
    return profile
