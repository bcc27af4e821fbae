"""Comorbidity, the validation of the map, and the comparison of the two atlases."""

from collections.abc import Iterator

import polars as pl

from ..agreement import atlas_agreement
from ..comorbidity import sources, validation
from ..comorbidity.models import fit_source
from ..errors import Skipped
from ..outcomes.selection import categories_of
from ..schemas import biomarkers, cohort, extensions, risk_factors
from ..schemas import comorbidity as tables
from ..sources.nis import read_nis
from ..workspace import Run
from . import checks
from .stages import Tables, stage

GROUP = "validation"


def _discharge_sources(run: Run, diseases: pl.DataFrame) -> Iterator[tuple[str, sources.Source]]:
    codes = {name: listed.split() for name, listed in diseases.select("disease", "codes").iter_rows()}
    for source in run.release.settings.validation:
        stays = read_nis(*run.release.files_of(source))
        ages = run.table(cohort.COHORT)["entry_age_days"]
        with run.progress.bar(f"Reading {source.name}", None):
            rows = sources.discharge_source(
                source.name, stays, codes, ages, run.settings.comorbidity.folds, run.settings.seed
            )
        yield source.name, rows


@stage(
    GROUP,
    makes=[tables.COMORBIDITY, tables.MODELS, tables.FLOW],
    needs=[cohort.COHORT, cohort.VARIABLES, cohort.FIRST_RECORDS, cohort.DISEASES, biomarkers.CORRELATIONS],
    checks=[checks.flow_adds_up(tables.FLOW, None)],
)
def model_comorbidity(run: Run) -> Tables:
    """Fits a cross-validated lasso-logistic model of each modelled disease on all the others, in each source."""
    settings = run.settings
    if not settings.comorbidity.enabled:
        raise Skipped("Comorbidity is switched off in study.toml.")
    diseases = run.table(cohort.DISEASES).filter(
        pl.col("disease").is_in(run.table(biomarkers.CORRELATIONS)["disease_a"].implode())
    )
    sexes = dict(diseases.select("disease", "sex").iter_rows())
    people = (run.table(cohort.COHORT), run.table(cohort.VARIABLES), run.table(cohort.FIRST_RECORDS))
    own, flow = sources.cohort_sources(
        *people,
        list(sexes),
        settings.comorbidity_confounders,
        settings.comorbidity.folds,
        settings.biomarkers.test_share,
    )
    # Outside files are read first, so that a broken one stops the run before the fitting.
    every = dict(_discharge_sources(run, diseases)) | own
    results = [
        fit_source(run.fitter, name, every.pop(name), sexes, settings.comorbidity.n_penalties) for name in list(every)
    ]
    return [[row for rows, _ in results for row in rows], [row for _, rows in results for row in rows], flow]


@stage(
    GROUP,
    makes=[tables.PAIRS, tables.SIMILARITY, tables.SOURCE_AGREEMENT],
    needs=[tables.COMORBIDITY, tables.MODELS, biomarkers.CORRELATIONS, cohort.DISEASES],
)
def compare_with_comorbidity(run: Run) -> Tables:
    """Sets each pair's biomarker similarity beside its comorbidity, and compares the sources."""
    settings = run.settings.comorbidity
    categories = categories_of(run.table(cohort.DISEASES), run.vocabulary)
    pairs = validation.pair_table(
        run.table(tables.COMORBIDITY), run.table(biomarkers.CORRELATIONS), categories, settings
    )
    return [
        pairs,
        validation.similarity_summary(pairs, settings, validation.sources_behind(run.settings.map.profiles)),
        list(validation.source_agreement(pairs, run.table(tables.MODELS))),
    ]


@stage(
    GROUP,
    makes=[tables.SCORES, tables.MATCH_RATES, tables.CHAPTER_SCORES],
    needs=[tables.PAIRS, biomarkers.CLUSTERS, biomarkers.MAP_SHUFFLES],
    figure="match_rates",
)
def validate_map(run: Run) -> Tables:
    """Scores how often comorbid diseases share a cluster, against chance and against the ICD chapters."""
    pairs, clusters, shuffles, diseases = map(
        run.table, (tables.PAIRS, biomarkers.CLUSTERS, biomarkers.MAP_SHUFFLES, cohort.DISEASES)
    )
    dependent = validation.sources_behind(run.settings.map.profiles)
    result = validation.validate(
        pairs, clusters, shuffles, diseases, run.settings.comorbidity, run.settings.seed, dependent
    )
    run.notes += result.notes
    return [result.scores, result.curves, result.chapter_scores]


BOTH_ATLASES = [risk_factors.DISTANCES, risk_factors.CLUSTERS, biomarkers.CORRELATIONS, biomarkers.CLUSTERS]


@stage(GROUP, makes=[extensions.ATLAS_AGREEMENT], needs=BOTH_ATLASES)
def compare_atlases(run: Run) -> Tables:
    """Measures how far the two atlases' distances and clusters agree."""
    distances, clusters, correlations, on_map = map(run.table, BOTH_ATLASES)
    return [
        list(
            atlas_agreement(
                distances, clusters, correlations, on_map, run.settings.comorbidity.permutations, run.settings.seed
            )
        )
    ]
