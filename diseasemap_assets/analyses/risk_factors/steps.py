"""The steps of the risk-factor atlas."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from diseasemap_assets.cohort.tables import COHORT, DIAGNOSES, RECORDED_CODES, VARIABLES
from diseasemap_assets.declarations.cards import Card, Effect
from diseasemap_assets.declarations.columns import SEXES
from diseasemap_assets.declarations.results import SEX_WORDS, Results
from diseasemap_assets.declarations.rows import Rows
from diseasemap_assets.declarations.steps import ByDisease, Made, Summary, step, unless_enabled
from diseasemap_assets.modelling.cox import CoxFits, CoxModels, estimate_and_test
from diseasemap_assets.modelling.design import Design
from diseasemap_assets.modelling.fits import TOO_FEW_CASES, FitKey, estimates_of, fit_each
from diseasemap_assets.modelling.inputs import Inputs, naming
from diseasemap_assets.modelling.population import flow_adds_up, people_in
from diseasemap_assets.modelling.profiles import Profiles, labels_of
from diseasemap_assets.modelling.settings import StabilitySettings, why_no_stability
from diseasemap_assets.modelling.stability import describe_stability
from diseasemap_assets.modelling.variations import compare_variations
from diseasemap_assets.outcomes.matching import BY_CROSSWALK
from diseasemap_assets.outcomes.selection import not_comparable
from diseasemap_assets.outcomes.tables import DISEASE_CODES, DISEASES
from diseasemap_assets.plumbing.errors import Skipped, StudyError

from . import audit, clusters, comparison, criteria, population, selection, tables
from .outcome_rule import ChapterRule, prior_cancer
from .resampling import resampled_labels
from .sensitivity import Sensitivity
from .settings import RiskFactorSettings

GROUP = "risk_factor_atlas"
ATLAS_NAME = RiskFactorSettings.heading
COMPARED = ("sex_difference", "clustered")


def _design(inputs: Inputs, people: pl.DataFrame) -> Design:
    settings = inputs.settings(RiskFactorSettings)
    return population.learn_design(people, settings, inputs.reference(settings.reference))


def _models(inputs: Inputs) -> CoxModels:
    def build() -> CoxModels:
        people = inputs.table(tables.POPULATION)
        return population.models_by_sex(people, _design(inputs, people))

    return inputs.shared("models", build)


def _rule(inputs: Inputs) -> ChapterRule:
    def build() -> ChapterRule:
        members, diagnoses, recorded = map(inputs.table, (COHORT, DIAGNOSES, RECORDED_CODES))
        diseases, codes = inputs.table(DISEASES), inputs.table(DISEASE_CODES)
        outcomes = inputs.outcomes(evidence=(BY_CROSSWALK,))  # diabetes at baseline is a covariate here
        settings = inputs.settings(RiskFactorSettings)
        return ChapterRule(members, diagnoses, recorded, diseases, codes, outcomes, settings, inputs.coding)

    return inputs.shared("rule", build)


def _profile_terms(inputs: Inputs) -> list[str]:
    return inputs.table(tables.TERMS).filter("is_profile")["term"].to_list()


def _select(inputs: Inputs, profile: list[str]) -> selection.Selection:
    settings = inputs.settings(RiskFactorSettings)
    lacking = not_comparable(inputs.table(DISEASES))
    return selection.select(inputs.fits(risk_factor_fits), profile, settings, criteria.has_both_sexes(inputs), lacking)


def _profiles(inputs: Inputs, statuses: Sequence[str] = ("clustered",)) -> Profiles:
    selected = inputs.table(tables.SELECTION).filter(pl.col("status").is_in(statuses))
    keys = [FitKey(*row) for row in selected.select("disease", "sex").iter_rows()]
    return comparison.profiles_of(inputs.fits(risk_factor_fits), keys, _profile_terms(inputs))


@step(
    GROUP,
    makes=[tables.POPULATION, tables.FLOW, tables.TERMS],
    needs=[COHORT, VARIABLES, DIAGNOSES, RiskFactorSettings],
    why_off=unless_enabled(RiskFactorSettings, "The risk-factor atlas"),
    checks=[flow_adds_up(tables.FLOW, tables.POPULATION)],
    is_in_check=True,
    summarise=people_in(ATLAS_NAME, "the risk-factor models"),
)
def select_risk_population(inputs: Inputs) -> Made:
    """Keeps the cohort members with every covariate of their sex's model and no cancer by entry."""
    settings = inputs.settings(RiskFactorSettings)
    members = inputs.table(COHORT)
    had_cancer = prior_cancer(members, inputs.table(DIAGNOSES), inputs.table(RECORDED_CODES))
    people, flow = population.risk_population(members, inputs.table(VARIABLES), had_cancer, settings)
    terms = population.describe_terms(people, _design(inputs, people), settings)
    return {tables.POPULATION: people, tables.FLOW: flow, tables.TERMS: terms}


def _cards(inputs: Inputs, is_complete: bool) -> Iterator[Card]:
    # A status compares a fit with all the others, so it waits for them.
    rows = _select(inputs, _profile_terms(inputs)).rows if is_complete else {}
    scales = inputs.table(tables.TERMS).select("term", "sd", "baseline").rows_by_key("term", unique=True)
    for key, fit in inputs.fits(risk_factor_fits).items():
        row = rows.get(key, {"status": "pending", "reason": "Other diseases are not fitted yet."})
        terms = zip(fit.estimate.terms, fit.estimate.coef, fit.estimate.se, strict=True) if fit.estimate else ()
        effects = [Effect(term, log_hr, se, *scales[term]) for term, log_hr, se in terms]
        status = f"{row['status']}: {row['reason']}"
        yield Card(key.disease, SEX_WORDS[str(key.sex)], fit.n_cases, status, effects=effects)


@step(
    GROUP,
    needs=[tables.POPULATION, tables.TERMS, DISEASES, DISEASE_CODES],
    by_disease=ByDisease(RiskFactorSettings, _cards),
)
def risk_factor_fits(inputs: Inputs, diseases: list[str]) -> CoxFits:
    """A Cox model of each disease in each sex, with age as time, and its test of proportional hazards."""
    applies_to = dict(inputs.table(DISEASES).select("disease", "sex").iter_rows())
    keys = [FitKey(disease, sex) for disease in diseases for sex in SEXES if applies_to[disease] in ("both", sex)]
    models = _models(inputs)
    min_cases = inputs.settings(RiskFactorSettings).min_cases
    follow_ups = _rule(inputs).follow_ups(keys, models)
    return fit_each(inputs.fitter, estimate_and_test, models, keys, follow_ups, "Fitting Cox models", min_cases)


def lifelines_agrees(inputs: Inputs) -> str | None:
    """lifelines gives the same coefficients for the commonest diseases, on a sample of the study's own data."""
    fits = inputs.fits(risk_factor_fits)
    if not estimates_of(fits):
        return None
    differences = audit.audit(inputs.fitter, fits, _models(inputs), _rule(inputs))
    if not differences:
        return "lifelines could refit none of the commonest diseases, so the fits are not audited."
    differing = [key.disease for key, difference in differences.items() if not difference < audit.TOLERANCE]
    return naming("lifelines gives other coefficients for", differing)


def has_something_to_compare(inputs: Inputs) -> str | None:
    """Some disease met the criteria in both sexes."""
    if inputs.table(tables.SELECTION)["status"].is_in(COMPARED).any():
        return None
    return "None did, so the risk-factor atlas is empty. The other checks say what removed each fit."


def _count_fits(results: Results) -> Summary:
    return {
        "risk-factor fits made": results["risk_factor_estimates"].n_unique(["disease", "sex"]),
        "risk-factor fits that passed every criterion": len(results["disease_selection"].filter(status="clustered")),
    }


@step(
    GROUP,
    makes=[
        tables.SELECTION,
        tables.EPISODES,
        tables.ESTIMATES,
        tables.COVARIANCES,
        tables.SEX_DIFFERENCES,
        tables.SEX_DIFFERENCES_WITHOUT_BMI,
    ],
    needs=[risk_factor_fits, tables.TERMS],
    criteria=criteria.CRITERIA,
    checks=[lifelines_agrees],
    warnings=[has_something_to_compare],
    figure="selection",
    summarise=_count_fits,
)
def select_fits(inputs: Inputs) -> Made:
    """Applies the inclusion criteria (Webster et al., Table 1) to each Cox fit, and collects the estimates."""
    fits = inputs.fits(risk_factor_fits)
    profile = _profile_terms(inputs)
    if all(fit.status == TOO_FEW_CASES for fit in fits.values()):
        _explain_empty_atlas(inputs)
    main = _select(inputs, profile)
    other_terms = [term for term in profile if term != "bmi"]
    without_bmi = _select(inputs, other_terms) if 0 < len(other_terms) < len(profile) else selection.Selection({}, [])
    for key, row in without_bmi.rows.items():
        main.rows[key]["status_without_bmi"] = row["status"]
    estimates = {key: estimate for key, estimate in estimates_of(fits).items() if estimate.has(profile)}
    selected = tables.SELECTION.typed(list(main.rows.values()))
    return {
        tables.SELECTION: selected,
        tables.EPISODES: _rule(inputs).episode_counts(inputs.table(tables.POPULATION), selected),
        tables.ESTIMATES: selection.estimate_rows(estimates),
        tables.COVARIANCES: selection.covariance_rows(estimates, profile),
        tables.SEX_DIFFERENCES: main.sex_tests,
        tables.SEX_DIFFERENCES_WITHOUT_BMI: without_bmi.sex_tests,
    }


def _explain_empty_atlas(inputs: Inputs) -> None:
    settings = inputs.settings(RiskFactorSettings)
    cause = f"No disease has {settings.min_cases} cases in either sex, so the risk-factor atlas is empty."
    if inputs.release.settings.often_lacks_primary_marks and settings.position == "primary":
        raise StudyError(f'{cause} This format often lacks primary marks: try position = "any" under [risk_factors].')
    inputs.notes.append(cause)


@step(
    GROUP,
    makes=[tables.DISTANCES, tables.IDENTIFICATION, tables.IDENTIFICATION_SUMMARY],
    needs=[tables.SELECTION],
    figure="identification",
    lineage={
        "risk_factor_distances.mean_term": ["risk_factor_estimates.log_hr", "risk_factor_covariances.covariance"],
        "risk_factor_distances.shape_term": ["risk_factor_covariances.covariance"],
    },
)
def compare_fits(inputs: Inputs) -> Made:
    """Measures the Bhattacharyya distance between risk-factor fits, and from each to its twin in the other sex."""
    profiles = _profiles(inputs, COMPARED)
    if not profiles.keys:
        raise Skipped("No disease passed every selection test in both sexes, so there is nothing to compare.")
    distances = comparison.distance_table(profiles)
    ranks = comparison.twin_ranks(distances)
    return {
        tables.DISTANCES: distances,
        tables.IDENTIFICATION: ranks,
        tables.IDENTIFICATION_SUMMARY: comparison.identification_summary(ranks, inputs.table(DISEASES)),
    }


@step(
    GROUP,
    makes=[tables.CLUSTERS, tables.MERGES, tables.CLUSTER_CURVE, tables.CLUSTER_CHOICE],
    needs=[tables.DISTANCES],
    figure="elbow",
    summarise=lambda results: {"risk-factor clusters": results.row("cluster_choice")["n_clusters"]},
    lineage={
        "risk_factor_clusters.cluster": ["risk_factor_distances.distance"],
        "risk_factor_merges.height": ["risk_factor_distances.distance"],
    },
)
def cluster_fits(inputs: Inputs) -> Made:
    """Clusters the selected risk-factor fits by Ward's method (Webster et al., Fig. 5), and chooses how many."""
    profiles = _profiles(inputs)
    settings = inputs.settings(RiskFactorSettings)
    clustering = clusters.cluster(profiles, settings)
    if (settings.clusters or 0) > (n_fits := len(profiles.keys)):
        inputs.notes.append(f"risk_factors.clusters asks for more clusters than the {n_fits} fits, so each is its own.")
    return clusters.cluster_tables(profiles, clustering)


@step(GROUP, makes=[tables.CLUSTER_TEST], needs=[tables.CLUSTERS])
def test_clusters(inputs: Inputs) -> Made:
    """Finds risk-factor clusters in one half of the people, and tests in the other whether their members are alike."""
    split_draw = inputs.table(COHORT)["split_draw"].to_numpy()
    settings = inputs.settings(RiskFactorSettings)
    test = clusters.split_half_test(
        inputs.fitter, _profiles(inputs), _models(inputs), _rule(inputs), split_draw, settings
    )
    return {tables.CLUSTER_TEST: [test]}


@step(
    GROUP,
    makes=[*tables.SENSITIVITY, tables.SEX_DIFFERENCES_BY_TERTILES],
    needs=[tables.CLUSTERS],
    figure="sensitivity",
)
def vary_risk_factor_models(inputs: Inputs) -> Made:
    """Repeats the risk-factor clustering without prior disease, with tertiles, on means alone, and after landmarks."""
    settings = inputs.settings(RiskFactorSettings)
    profiles = _profiles(inputs)
    labels = labels_of(inputs.table(tables.CLUSTERS))
    sensitivity = Sensitivity(inputs.fitter, profiles, labels, _models(inputs), _rule(inputs))
    variations = [sensitivity.after_landmark(years) for years in settings.landmarks]
    sex_tests: Rows = []
    if "prior_disease" in settings.sensitivity:
        variations.append(sensitivity.without_prior_disease())
    if "tertiles" in settings.sensitivity:
        people = inputs.table(tables.POPULATION)
        models = population.tertile_models(people, _design(inputs, people))
        by_tertiles, sex_tests = sensitivity.by_tertiles(models, _profiles(inputs, COMPARED).keys)
        variations.append(by_tertiles)
    if "first_term" in settings.sensitivity:
        variations.append(sensitivity.on_first_term())
    compared = compare_variations(tables.SENSITIVITY, ATLAS_NAME, profiles, labels, variations)
    return compared | {tables.SEX_DIFFERENCES_BY_TERTILES: sex_tests}


@step(
    GROUP,
    makes=tables.STABILITY,
    named="risk_factor_stability",
    needs=[tables.CLUSTERS, StabilitySettings],
    why_off=why_no_stability,
)
def resample_risk_clusters(inputs: Inputs) -> Made:
    """Finds how sure each risk-factor cluster is, by resampling people jointly across diseases."""
    settings = inputs.settings(StabilitySettings)
    profiles = _profiles(inputs)
    labels = labels_of(inputs.table(tables.CLUSTERS))
    fits = inputs.fits(risk_factor_fits)
    resampled = resampled_labels(
        inputs.fitter, profiles, labels.max(), fits, _models(inputs), _rule(inputs), settings.resamples, inputs.seed
    )
    n_cases = np.array([fits[key].n_cases for key in profiles.keys])
    return describe_stability(tables.STABILITY, ATLAS_NAME, profiles, labels, resampled, n_cases, inputs.seed)


STEPS = [
    select_risk_population,
    risk_factor_fits,
    select_fits,
    compare_fits,
    cluster_fits,
    test_clusters,
    vary_risk_factor_models,
    resample_risk_clusters,
]
