"""Who is in the risk-factor models, and the design matrix of each sex."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ..errors import StudyError
from ..flow import apply_exclusions
from ..outcomes.disease import SEXES
from ..rows import Rows
from ..settings import RiskFactorSettings
from ..stats.arrays import Array
from ..stats.compact import CompactMatrix
from ..stats.linear_algebra import partial_inverse
from ..terms import DAYS_PER_YEAR, Term, encode, matrix, tertiles
from ..variables import column, key

PAPER_PROFILE = ["height", "bmi", "sbp", "diabetes", "smoking=current", "alcohol=regularly", "walking_pace=slow"]
RAREST_PROFILE_LEVEL = 0.01


@dataclass(frozen=True)
class Design:
    """One sex's model matrix. Every disease shares it, and leaves a person out by giving them no follow-up."""

    members: Array
    terms: tuple[str, ...]
    x: CompactMatrix
    entry: Array  # age in days
    strata: Array
    levels: dict[str, list[int]]  # the indicator columns of each yes/no or categorical covariate

    def take(self, rows: Array) -> Design:
        return replace(
            self, members=self.members[rows], x=self.x.take(rows), entry=self.entry[rows], strata=self.strata[rows]
        )


def covariates_of(settings: RiskFactorSettings) -> list[str]:
    return [name for name in settings.covariates if name not in ("sex", "entry_age")]


def select_population(
    cohort: pl.DataFrame, variables: pl.DataFrame, prior_cancer: pl.Series, settings: RiskFactorSettings
) -> tuple[pl.DataFrame, Rows]:
    covariates = covariates_of(settings)
    deprivation = key("deprivation")
    has_deprivation = deprivation in variables.columns and variables[deprivation].count() > 0
    from_townsend = "deprivation" in covariates and not has_deprivation
    source = {name: "townsend" if name == "deprivation" and from_townsend else name for name in covariates}
    people = cohort.drop("person_id").hstack([variables[key(source[name])].alias(key(name)) for name in covariates])
    # A covariate that no one of a sex has is not in that sex's model.
    exclusions = {
        f"Missing {source[name]}": column(name).is_null() & column(name).is_not_null().any().over("sex")
        for name in covariates
    }
    exclusions["Cancer on or before entry"] = pl.col("member").is_in(prior_cancer.implode())
    people, flow = apply_exclusions(people, "risk_factors", "Cohort", exclusions, "Risk-factor population")
    if people.is_empty():
        raise StudyError(
            "No cohort member has every covariate; run `diseasemap check`, and shorten risk_factors.covariates."
        )
    if from_townsend:
        people = people.with_columns(pl.Series(deprivation, tertiles(people[deprivation].to_numpy())).cast(pl.String))
    return people, flow


def model_terms(population: pl.DataFrame, settings: RiskFactorSettings, reference: dict[str, str]) -> list[Term]:
    entry_age = Term("entry_age", "entry_age", population["entry_age_days"].to_numpy() / DAYS_PER_YEAR)
    return [entry_age, *encode(population, covariates_of(settings), reference)]


def designs(population: pl.DataFrame, settings: RiskFactorSettings, reference: dict[str, str]) -> dict[str, Design]:
    return _by_sex(population, model_terms(population, settings, reference), _strata(population))


def tertile_designs(
    population: pl.DataFrame, settings: RiskFactorSettings, reference: dict[str, str]
) -> dict[str, Design]:
    """Each standardised covariate, and birth year, cut at the tertiles of its own sex."""
    numeric = [term.variable for term in model_terms(population, settings, reference) if term.sd]

    def cut(people: pl.DataFrame) -> pl.DataFrame:
        keys = [key(name) for name in numeric]
        levels = [pl.Series(name, tertiles(people[name].to_numpy())) for name in keys if people[name].count()]
        return people.with_columns(*levels, _stratum=_strata(people)).cast(dict.fromkeys(keys, pl.String))

    people = pl.concat(map(cut, population.partition_by("sex")))
    terms = model_terms(people, settings, reference | dict.fromkeys(numeric, "1"))
    return _by_sex(people, terms, people["_stratum"].to_numpy())


def describe_terms(population: pl.DataFrame, settings: RiskFactorSettings, reference: dict[str, str]) -> Rows:
    terms = model_terms(population, settings, reference)
    is_of_sex = {sex: rows for sex in SEXES if (rows := (population["sex"] == sex).to_numpy()).any()}
    # A sex with fewer people than a fit needs cases, as a few miscoded men are, has no model.
    fitted = {sex: rows for sex, rows in is_of_sex.items() if rows.sum() >= settings.min_cases}
    is_of_sex = fitted or is_of_sex
    sexes = {term.name: [sex for sex, rows in is_of_sex.items() if _applies(term, rows)] for term in terms}
    shared = [term for term in terms if len(sexes[term.name]) == len(is_of_sex)]
    if settings.profile is None:
        profile = _default_profile(shared, list(fitted.values()))
    else:
        profile = _named_profile(shared[1:], settings.profile)
    return [
        {
            "position": position,
            "term": term.name,
            "is_profile": term.name in profile,
            "sd": term.sd,
            "baseline": term.baseline,
        }
        | {"sex": "both" if len(sexes[term.name]) == 2 else sexes[term.name][0]}
        for position, term in enumerate(terms)
        if sexes[term.name]
    ]


def _default_profile(shared: list[Term], sexes: list[Array]) -> list[str]:
    """`shared` starts with entry age, which is in no profile. `sexes` has the rows of each."""
    is_estimable = np.ones(len(shared), bool)
    is_common = np.ones(len(shared), bool)
    for rows in sexes:
        x = matrix(shared, rows)
        means = x.mean(axis=0)
        is_common &= [not term.is_indicator or mean >= RAREST_PROFILE_LEVEL for term, mean in zip(shared, means)]
        size = np.einsum("ij,ij->j", x, x)
        x -= means
        is_estimable &= partial_inverse(x.T @ x, size)[0]
    names = np.array([term.name for term in shared])
    if set(PAPER_PROFILE) <= set(names[is_estimable]):
        return PAPER_PROFILE
    if not (profile := names[1:][(is_estimable & is_common)[1:]].tolist()):
        raise StudyError("study.toml: risk_factors.covariates needs a variable that varies and that both sexes have.")
    return list(profile)


def _named_profile(shared: list[Term], wanted_names: list[str]) -> list[str]:
    profile = []
    for wanted in wanted_names:
        if not (found := [term.name for term in shared if wanted in (term.name, term.variable)]):
            raise StudyError(
                f"study.toml: risk_factors.profile names {wanted}, but the terms that both sexes have are those of "
                f"{', '.join(dict.fromkeys(term.variable for term in shared))}. Name one of these, or one of its "
                "levels other than the baseline, as variable=level."
            )
        profile += found
    return profile


def _strata(people: pl.DataFrame) -> Array:
    return tertiles(people["birth_year" if people["birth_year"].count() else "entry_age_days"].to_numpy())


def _applies(term: Term, rows: Array) -> bool:
    return not np.isnan(term.values[rows][:1]).any()


def _by_sex(population: pl.DataFrame, terms: list[Term], strata: Array) -> dict[str, Design]:
    return {sex: _design(population, terms, strata, (population["sex"] == sex).to_numpy()) for sex in SEXES}


def _design(population: pl.DataFrame, terms: list[Term], strata: Array, rows: Array) -> Design:
    terms = [term for term in terms if _applies(term, rows)]
    indicators = [term.variable for term in terms if term.is_indicator]
    return Design(
        population["member"].to_numpy()[rows],
        tuple(term.name for term in terms),
        CompactMatrix.of(matrix(terms, rows)),
        population["entry_age_days"].to_numpy()[rows],
        strata[rows],
        {name: [j for j, term in enumerate(terms) if term.variable == name] for name in indicators},
    )
