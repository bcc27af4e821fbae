"""The risk-factor atlas."""

from collections import defaultdict
from typing import Any

import dagster as dg
import numpy as np
import polars as pl

from ..atlas.masks import RareLevels
from ..cohort.inputs import references
from ..errors import Skipped, StudyError
from ..outcomes.disease import SEXES
from ..outcomes.selection import not_comparable
from ..resampling import stability_tables
from ..risk_factors import audit, clusters, comparison, population, selection
from ..risk_factors.criteria import CRITERIA
from ..risk_factors.fits import Designs, Fit, fit_all
from ..risk_factors.outcomes import FitKey, Outcomes, prior_cancer
from ..risk_factors.resampling import resampled_labels
from ..risk_factors.sensitivity import Sensitivity
from ..rows import Row
from ..schemas import cohort, extensions
from ..schemas import risk_factors as tables
from ..variations import Variation, compare
from ..workspace import Run
from .checks import flow_adds_up, has_both_sexes, meets, naming
from .stages import Metadata, Tables, stage

GROUP = "risk_factor_atlas"
OUTCOME_TABLES = [tables.POPULATION, cohort.DIAGNOSES, cohort.DISEASES, cohort.DISEASE_CODES]


def _model_inputs(run: Run) -> tuple[Any, ...]:
    return run.table(tables.POPULATION), run.settings.risk_factors, references(run.settings, "risk_factors")


def _designs(run: Run) -> Designs:
    return run.shared(GROUP, "designs", lambda: population.designs(*_model_inputs(run)))


def _outcomes(run: Run) -> Outcomes:
    def build() -> Outcomes:
        people, diagnoses, diseases, codes = map(run.table, (cohort.COHORT, *OUTCOME_TABLES[1:]))
        return Outcomes(people, diagnoses, diseases, codes, run.settings.risk_factors, run.vocabulary)

    return run.shared(GROUP, "outcomes", build)


def _profile_terms(run: Run) -> list[str]:
    return run.table(tables.TERMS).filter("is_profile")["term"].to_list()


def _select(run: Run, fits: dict[FitKey, Fit], profile: list[str]) -> selection.Selection:
    lacking = not_comparable(run.table(cohort.DISEASES))
    return selection.select(fits, profile, run.settings.risk_factors, has_both_sexes(run), lacking)


def _profiles(run: Run, *statuses: str) -> comparison.Profiles:
    keys = run.table(tables.SELECTION).filter(pl.col("status").is_in(statuses)).select("disease", "sex").rows()
    return comparison.Profiles.of(run.fits(risk_factor_fits.name), keys, _profile_terms(run))


@stage(
    GROUP,
    makes=[tables.POPULATION, tables.FLOW, tables.TERMS],
    needs=[cohort.COHORT, cohort.VARIABLES, cohort.DIAGNOSES],
    checks=[flow_adds_up(tables.FLOW, tables.POPULATION)],
)
def select_risk_population(run: Run) -> Tables:
    """Keeps the cohort members with every covariate of their sex's model and no cancer by entry."""
    settings, members = run.settings.risk_factors, run.table(cohort.COHORT)
    if not settings.enabled:
        raise Skipped("The risk-factor atlas is switched off in study.toml.")
    had_cancer = prior_cancer(members, run.table(cohort.DIAGNOSES), run.vocabulary)
    people, flow = population.select_population(members, run.table(cohort.VARIABLES), had_cancer, settings)
    return [people, flow, population.describe_terms(people, settings, references(run.settings, "risk_factors"))]


@stage(GROUP, needs=[*OUTCOME_TABLES, tables.TERMS])
def risk_factor_fits(run: Run, wanted: set[str] | None) -> tuple[dict[str, Metadata], bool]:
    """A Cox model of each disease in each sex, with age as time, and its test of proportional hazards."""
    listed = {disease.name for disease in run.lists["risk_factors"] if not disease.is_excluded}
    applies = run.table(cohort.DISEASES).filter(pl.col("disease").is_in(listed)).select("disease", "sex").rows()
    keys = [(disease, sex) for disease, own in applies for sex in SEXES if own in ("both", sex)]
    fits, settings = run.fits("risk_factor_fits"), run.settings.risk_factors
    if todo := [key for key in keys if key not in fits and (wanted is None or key[0] in wanted)]:
        outcomes = _outcomes(run).of(todo, _designs(run))
        fits |= fit_all(
            run.fitter, _designs(run), outcomes, len(todo), "Fitting Cox models", settings.min_cases, test_ph=True
        )
        run.save_fits("risk_factor_fits", dict(sorted(fits.items())))
    # A status compares a fit with all the others, so it waits for them.
    rows = _select(run, fits, _profile_terms(run)).rows if len(fits) == len(keys) else {}
    return _describe(run, fits, rows), len(fits) == len(keys)


def _describe(run: Run, fits: dict[FitKey, Fit], rows: dict[FitKey, Row]) -> dict[str, Metadata]:
    by_disease: dict[str, Metadata] = defaultdict(dict)
    rare = RareLevels(run.table(cohort.BASELINE_CHARACTERISTICS), run.disclosure.threshold)
    for (disease, sex), fit in sorted(fits.items()):
        row = rows.get((disease, sex), {"status": "pending", "reason": "Other diseases are not fitted yet."})
        by_disease[disease] |= {
            f"{sex}_cases": run.disclosure.text(fit.n_cases),
            f"{sex}_status": f"{row['status']}: {rare.masked(row['reason'])}",
        }
        if fit.terms and run.disclosure.number(fit.n_cases):
            ends = np.exp(fit.coef[:, None] + np.sqrt(np.diag(fit.cov))[:, None] * [0, -1.96, 1.96])
            records = [
                dg.TableRecord({"term": term, "hazard ratio": f"{hr:.2f}", "95% interval": f"{low:.2f} to {high:.2f}"})
                for term, (hr, low, high) in zip(fit.terms, ends, strict=True)
                if term not in rare.terms
            ]
            by_disease[disease][f"{sex}_estimates"] = dg.MetadataValue.table(records)
    return by_disease


def lifelines_agrees(run: Run) -> str | None:
    """lifelines gives the same coefficients for the commonest diseases, on a sample of the study's own data."""
    fits = run.fits(risk_factor_fits.name)
    differences = audit.audit(run.fitter, fits, _designs(run), _outcomes(run))
    if not differences and any(fit.terms for fit in fits.values()):
        run.notes.append("lifelines could not fit any audit sample, so no fit was audited.")
    return naming(
        "lifelines gives other coefficients for",
        (key[0] for key, gap in differences.items() if not gap < audit.TOLERANCE),
    )


@stage(
    GROUP,
    makes=[
        tables.SELECTION,
        tables.ESTIMATES,
        tables.COVARIANCES,
        tables.SEX_DIFFERENCES,
        tables.SEX_DIFFERENCES_WITHOUT_BMI,
    ],
    needs=[risk_factor_fits, tables.TERMS],
    checks=[*map(meets, CRITERIA), lifelines_agrees],
    figure="selection",
    summarise=lambda run: dict(run.table(tables.SELECTION)["status"].value_counts().iter_rows()),
)
def select_fits(run: Run) -> Tables:
    """Applies the statistical inclusion criteria in order, and again with BMI left out of the profile."""
    fits, profile, settings = run.fits(risk_factor_fits.name), _profile_terms(run), run.settings.risk_factors
    if all(fit.n_cases < settings.min_cases for fit in fits.values()):
        cause = f"No disease has {settings.min_cases} cases in either sex, so the risk-factor atlas is empty."
        if run.release.settings.format == "omop" and settings.position == "primary":
            raise StudyError(f'{cause} OMOP often lacks primary marks: try position = "any" under [risk_factors].')
        run.notes.append(cause)
    main, others = _select(run, fits, profile), [term for term in profile if term != "bmi"]
    without_bmi = _select(run, fits, others) if 0 < len(others) < len(profile) else selection.Selection({}, [])
    rows = [row | {"status_without_bmi": without_bmi.rows.get(key, {}).get("status")} for key, row in main.rows.items()]
    estimates, covariances = (
        list(selection.estimate_rows(fits, profile)),
        list(selection.covariance_rows(fits, profile)),
    )
    return [rows, estimates, covariances, main.sex_tests, without_bmi.sex_tests]


@stage(
    GROUP,
    makes=[tables.DISTANCES, tables.IDENTIFICATION, tables.IDENTIFICATION_SUMMARY],
    needs=[tables.SELECTION, cohort.DISEASES],
    figure="identification",
)
def compare_fits(run: Run) -> Tables:
    """Measures the Bhattacharyya distance between profiles, and how near each fit is to its twin in the other sex."""
    profiles = _profiles(run, "sex_difference", "clustered")
    if not profiles.keys:
        raise Skipped("No disease passed every selection test in both sexes, so there is nothing to compare.")
    distances = comparison.distance_table(profiles)
    return [distances, *comparison.identification(distances, run.table(cohort.DISEASES))]


@stage(
    GROUP,
    makes=[tables.CLUSTERS, tables.MERGES, tables.CLUSTER_CURVE, tables.CLUSTER_CHOICE],
    needs=[tables.DISTANCES],
    figure="elbow",
    summarise=lambda run: run.table(tables.CLUSTER_CHOICE).row(0, named=True),
)
def cluster_fits(run: Run) -> Tables:
    """Clusters the selected fits by Ward's method, and chooses the number of clusters."""
    profiles = _profiles(run, "clustered")
    clustering = clusters.cluster(profiles, run.settings.risk_factors)
    if (run.settings.risk_factors.clusters or 0) > len(profiles.keys):
        run.notes.append(
            f"risk_factors.clusters asks for more clusters than the {len(profiles.keys)} fits, so each is its own."
        )
    return [*clusters.cluster_tables(profiles, clustering), [clustering.choice]]


@stage(GROUP, makes=[tables.CLUSTER_TEST], needs=[tables.CLUSTERS, *OUTCOME_TABLES])
def test_clusters(run: Run) -> Tables:
    """Finds clusters in one half of the people, and tests in the other whether their members are alike."""
    split_draw, profiles = run.table(cohort.COHORT)["split_draw"].to_numpy(), _profiles(run, "clustered")
    return [
        [
            clusters.split_half_test(
                run.fitter, profiles, _designs(run), _outcomes(run), split_draw, run.settings.risk_factors
            )
        ]
    ]


@stage(
    GROUP,
    makes=[*extensions.RISK_FACTOR_SENSITIVITY, extensions.SEX_DIFFERENCES_BY_TERTILES],
    needs=[tables.CLUSTERS, *OUTCOME_TABLES],
    figure="sensitivity",
)
def vary_risk_factor_models(run: Run) -> Tables:
    """Repeats the clustering without prior disease, with tertiles, on the first term alone, and after landmarks."""
    profiles, labels = _profiles(run, "clustered"), run.table(tables.CLUSTERS)["cluster"].to_numpy()
    analyses = Sensitivity(run.fitter, profiles, labels, _designs(run), _outcomes(run))
    paired = _profiles(run, "sex_difference", "clustered").keys
    variations = analyses.variations(
        run.settings.risk_factors, lambda: population.tertile_designs(*_model_inputs(run)), paired
    )
    main = Variation("main", profiles.keys, labels, profiles.terms, profiles.means)
    return [*compare("risk_factors", main, variations), analyses.tertile_sex_tests]


@stage(GROUP, makes=extensions.RISK_FACTOR_STABILITY, needs=[tables.CLUSTERS, *OUTCOME_TABLES])
def resample_risk_clusters(run: Run) -> Tables:
    """Resamples people jointly across diseases, and clusters again."""
    if not run.settings.stability.enabled:
        raise Skipped("Cluster stability is switched off in study.toml.")
    profiles, labels = _profiles(run, "clustered"), run.table(tables.CLUSTERS)["cluster"].to_numpy()
    fits, seed = run.fits(risk_factor_fits.name), run.settings.seed
    resampled = resampled_labels(
        run.fitter, profiles, labels.max(), fits, _designs(run), _outcomes(run), run.settings.stability.resamples, seed
    )
    return stability_tables(
        "risk_factors", profiles.keys, labels, resampled, np.array([fits[key].n_cases for key in profiles.keys]), seed
    )
