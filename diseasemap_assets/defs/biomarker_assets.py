"""The biomarker atlas, and the exposure-wide scan of its diseases."""

from functools import partial
from typing import Any

import dagster as dg
import numpy as np
import polars as pl

from ..biomarkers import ensembles, mapping, panel, similarity
from ..biomarkers.outcomes import Outcomes
from ..biomarkers.robustness import landmark_variations, resampled_profiles
from ..biomarkers.scan import scan_exposures, untested_note
from ..biomarkers.similarity import Profiles
from ..cohort.inputs import references
from ..errors import Skipped
from ..outcomes.selection import not_comparable
from ..resampling import stability_tables
from ..rows import Row, Rows
from ..schemas import Schema, cohort, extensions
from ..schemas import biomarkers as tables
from ..variables import column
from ..variations import Variation, compare
from ..workspace import Run
from . import checks
from .stages import Metadata, Tables, stage

GROUP = "biomarker_atlas"
OUTCOME_TABLES = [tables.POPULATION, cohort.FIRST_RECORDS, cohort.DISEASES]


def _require_enabled(run: Run) -> None:
    if not run.settings.biomarkers.enabled:
        raise Skipped("The biomarker atlas is switched off in study.toml.")


def _listed(run: Run) -> list[str]:
    return sorted(disease.name for disease in run.lists["biomarkers"] if not disease.is_excluded)


def _kept(run: Run) -> list[str]:
    return run.table(tables.PANEL).filter("is_kept")["biomarker"].to_list()


def _design(run: Run) -> ensembles.Design:
    def build() -> ensembles.Design:
        return ensembles.Design.of(
            run.table(tables.POPULATION), _kept(run), run.settings.biomarkers, references(run.settings, "biomarkers")
        )

    return run.shared(GROUP, "design", build)


def _outcomes_for(run: Run, people: pl.DataFrame) -> Outcomes:
    return Outcomes(people, run.table(cohort.FIRST_RECORDS), run.table(cohort.DISEASES), run.settings.biomarkers)


def _outcomes(run: Run) -> Outcomes:
    return run.shared(GROUP, "outcomes", lambda: _outcomes_for(run, run.table(tables.POPULATION)))


def _profiles(run: Run, table: Schema = tables.PROFILES) -> Profiles:
    return Profiles.of(run.table(table), run.settings.map.without)


def _mapped_profiles(run: Run) -> Profiles:
    if run.settings.map.profiles == "biomarkers":
        if reason := run.skip_reason(summarise_ensembles.name):
            raise Skipped(reason)
        return _profiles(run)
    return Profiles.of(run.table(extensions.EXPOSURE_SCAN).rename({"exposure": "biomarker"}), run.settings.map.without)


@stage(
    GROUP,
    makes=[tables.PANEL],
    needs=[cohort.VARIABLES],
    checks=[checks.panel_is_not_correlated],
    summarise=lambda run: {"kept": len(_kept(run))},
)
def choose_panel(run: Run) -> Tables:
    """Drops biomarkers that are often missing, then each that is highly correlated with one of higher priority."""
    _require_enabled(run)
    settings = run.settings.biomarkers
    return [panel.choose_panel(panel.candidates(run.table(cohort.VARIABLES), settings), settings)]


@stage(
    GROUP,
    makes=[tables.POPULATION, tables.FLOW],
    needs=[tables.PANEL, cohort.COHORT, cohort.VARIABLES],
    checks=[checks.flow_adds_up(tables.FLOW, tables.POPULATION), checks.sets_do_not_overlap],
)
def select_biomarker_population(run: Run) -> Tables:
    """Keeps the cohort members with every kept biomarker and confounder, and holds some out for testing."""
    variables, settings = run.table(cohort.VARIABLES), run.settings.biomarkers
    kept = panel.candidates(variables, settings).select(map(column, _kept(run)))
    return list(panel.select_population(run.table(cohort.COHORT), variables, kept, settings))


@stage(GROUP, needs=[*OUTCOME_TABLES, tables.PANEL])
def biomarker_fits(run: Run, wanted: set[str] | None) -> tuple[dict[str, Metadata], bool]:
    """An ensemble of ridge Cox models of each disease on the biomarkers, weighted by concordance in the test set."""
    models, settings = run.fits("biomarker_fits"), run.settings.biomarkers
    if todo := [name for name in _listed(run) if name not in models and (wanted is None or name in wanted)]:
        models |= ensembles.fit_all(run.fitter, _design(run), _outcomes(run), todo, settings.min_cases, settings.lasso)
        run.save_fits("biomarker_fits", dict(sorted(models.items())))
    described = {row["disease"]: _describe(run, row, models[row["disease"]]) for row in _selection(run, models)}
    return described, len(models) == len(_listed(run))


def _selection(run: Run, models: dict[str, ensembles.Model]) -> Rows:
    min_cases, lacking = run.settings.biomarkers.min_cases, not_comparable(run.table(cohort.DISEASES))
    return [ensembles.selection_row(name, model, min_cases, lacking) for name, model in models.items()]


def _describe(run: Run, row: Row, model: ensembles.Model) -> Metadata:
    about: Metadata = {"cases": run.disclosure.text(model.n_cases), "status": f"{row['status']}: {row['reason']}"}
    if model.ensembles and run.disclosure.number(model.n_cases):
        about |= {name: f"{row[name]:.3f}" for name in ("c_index", "confounders_c_index")}
        profile = sorted(
            ensembles.coefficient_rows({row["disease"]: model}, "ridge"), key=lambda row: -abs(row["log_hr"])
        )
        records = [
            dg.TableRecord({"biomarker": row["term"], "hazard ratio per SD": f"{np.exp(row['log_hr']):.3f}"})
            for row in profile
        ]
        about["profile"] = dg.MetadataValue.table(records)
    return about


@stage(
    GROUP,
    makes=[
        tables.PROFILES,
        tables.MODELS,
        tables.SELECTION,
        tables.ENSEMBLES,
        tables.CONFOUNDERS,
        tables.LASSO_PROFILES,
    ],
    needs=[biomarker_fits],
    checks=[checks.has_minimum_cases, checks.weights_sum_to_one],
    figure="concordance",
    summarise=lambda run: {"diseases_modelled": len(run.table(tables.MODELS))},
)
def summarise_ensembles(run: Run) -> Tables:
    """Collects each modelled disease's profile, and its C-index beside that of the confounders alone."""
    models = run.fits(biomarker_fits.name)
    rows = _selection(run, models)
    profiles, confounders, lasso = (
        list(ensembles.coefficient_rows(models, *which))
        for which in (("ridge", False), ("ridge", True), ("lasso", False))
    )
    return [
        profiles,
        [row for row in rows if row["status"] == "modelled"],
        rows,
        list(ensembles.member_rows(models)),
        confounders,
        lasso,
    ]


@stage(
    "exposure_scan",
    makes=[extensions.EXPOSURE_SCAN],
    needs=[cohort.COHORT, cohort.VARIABLES, cohort.EXPOSURES, cohort.FIRST_RECORDS],
    uses=[tables.MODELS],
)
def scan(run: Run) -> Tables:
    """Tests every column of a wide table of exposures against each disease of the biomarker atlas."""
    settings = run.settings
    if not settings.scan.exposures:
        raise Skipped("No exposures file is set under [scan] in study.toml.")
    members, diseases = run.table(cohort.COHORT), run.table(tables.MODELS)["disease"].to_list()
    if run.table(tables.SELECTION).is_empty():  # with no biomarkers, the same rule is applied to the whole cohort
        outcomes = _outcomes_for(run, members)
        diseases = [name for name in _listed(run) if len(outcomes.of(name).cases) >= settings.biomarkers.min_cases]
    measured, people = run.table(cohort.EXPOSURES), (members, run.table(cohort.VARIABLES))
    results = scan_exposures(run.fitter, measured, *people, partial(_outcomes_for, run), diseases, settings)
    run.notes += untested_note(measured, results)
    return [results]


MAPPED = [tables.PROFILES, extensions.EXPOSURE_SCAN]


@stage(
    GROUP, makes=[tables.CORRELATIONS, tables.CORRELATION_NULLS, tables.DIRECTIONS], uses=MAPPED, figure="directions"
)
def correlate_profiles(run: Run) -> Tables:
    """Correlates the profiles, with two permutation nulls, and counts raised and lowered risks by biomarker."""
    profiles = _mapped_profiles(run)
    correlations = similarity.correlation_table(profiles)
    return [
        correlations,
        list(similarity.correlation_nulls(profiles, run.settings.seed)),
        similarity.directions(profiles, run.settings.map.min_effect),
    ]


@stage(GROUP, makes=[tables.NETWORK, tables.NETWORK_PENALTIES], needs=[tables.CORRELATIONS])
def fit_network(run: Run) -> Tables:
    """Fits the cross-validated graphical-lasso network of diseases."""
    edges, penalties, warnings = similarity.network(run.fitter, _mapped_profiles(run), run.settings.seed)
    run.notes += warnings
    return [edges, penalties]


@stage(
    GROUP,
    makes=[tables.CLUSTERS, tables.MAP_GRID, tables.MAP_SUMMARY, tables.MAP_SHUFFLES],
    uses=[*MAPPED, tables.LASSO_PROFILES],
    figure="map",
    summarise=lambda run: (
        run.table(tables.MAP_SUMMARY).select("n_clusters", "silhouette", "p", "verdict").row(0, named=True)
    ),
)
def map_diseases(run: Run) -> Tables:
    """Maps the profiles with UMAP, searches for the best density clustering, and compares it with a continuum's."""
    by_kind = {"scan" if run.settings.map.profiles == "scan" else "ridge": _mapped_profiles(run)}
    if run.settings.biomarkers.lasso and "ridge" in by_kind:
        by_kind["lasso"] = _profiles(run, tables.LASSO_PROFILES)
    atlas = mapping.map_profiles(
        run.fitter, by_kind, run.settings.map, run.settings.seed, run.settings.comorbidity.enabled
    )
    run.notes += [] if atlas.summary["is_better_than_null"] else [atlas.summary["verdict"]]
    return [atlas.clusters, atlas.grid, [atlas.summary], atlas.shuffles]


def _main_map(run: Run) -> tuple[Profiles, Any, Any]:
    if run.settings.map.profiles == "scan":
        raise Skipped("It is for a map of the biomarker profiles, and this map is of the scan's.")
    return (
        _profiles(run),
        mapping.labels_of(run.table(tables.CLUSTERS)),
        mapping.recipe_of(run.table(tables.MAP_SUMMARY)),
    )


@stage(GROUP, makes=extensions.BIOMARKER_SENSITIVITY, needs=[tables.CLUSTERS, *OUTCOME_TABLES])
def vary_biomarker_models(run: Run) -> Tables:
    """Refits and maps again with follow-up starting at each landmark."""
    if not (landmarks := run.settings.biomarkers.landmarks):
        raise Skipped("No landmarks are set under [biomarkers] in study.toml.")
    profiles, labels, recipe = _main_map(run)
    main = Variation(
        "main", [(disease, None) for disease in profiles.diseases], labels, profiles.biomarkers, profiles.values
    )
    variations = landmark_variations(
        run.fitter, _design(run), _outcomes(run), profiles, recipe, landmarks, run.settings.seed
    )
    return list(compare("biomarkers", main, variations))


@stage(GROUP, makes=extensions.BIOMARKER_STABILITY, needs=[tables.CLUSTERS, *OUTCOME_TABLES])
def resample_map(run: Run) -> Tables:
    """Resamples the training set jointly across diseases, and maps and clusters again."""
    if not run.settings.stability.enabled:
        raise Skipped("Cluster stability is switched off in study.toml.")
    (profiles, labels, recipe), models, seed = _main_map(run), run.fits(biomarker_fits.name), run.settings.seed
    copies = resampled_profiles(
        run.fitter, _design(run), _outcomes(run), profiles, models, run.settings.stability.resamples, seed
    )
    resampled = mapping.cluster_again(run.fitter, recipe, copies, seed + 1, "Mapping resamples")
    n_cases = np.array([models[disease].n_cases for disease in profiles.diseases])
    return stability_tables(
        "biomarkers", [(disease, None) for disease in profiles.diseases], labels, resampled, n_cases, seed
    )
