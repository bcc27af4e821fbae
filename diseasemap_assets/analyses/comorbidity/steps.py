"""The steps of comorbidity, of the validation of the map, and of the comparison of the two atlases."""

from collections.abc import Iterator

import polars as pl

from diseasemap_assets.cohort.tables import COHORT, VARIABLES
from diseasemap_assets.declarations.steps import Made, step, unless_enabled
from diseasemap_assets.modelling.inputs import Inputs
from diseasemap_assets.modelling.population import flow_adds_up, select_population, with_sexes_pooled
from diseasemap_assets.modelling.settings import AdjustedSettings
from diseasemap_assets.outcomes.selection import categories_of
from diseasemap_assets.outcomes.tables import DISEASES
from diseasemap_assets.sources.nis.reader import read_nis

from . import tables, validation
from .agreement import atlas_agreement
from .models import fit_source
from .settings import ComorbiditySettings
from .sources import Source, cohort_source, discharge_source

GROUP = "validation"
CORRELATIONS, MAP_CLUSTERS = "biomarker_correlations", "biomarker_clusters"


@step(
    GROUP,
    makes=[tables.COMORBIDITY, tables.MODELS, tables.FLOW],
    needs=[COHORT, VARIABLES, DISEASES, CORRELATIONS, ComorbiditySettings],
    why_off=unless_enabled(ComorbiditySettings, "Comorbidity"),
    checks=[flow_adds_up(tables.FLOW)],
)
def model_comorbidity(inputs: Inputs) -> Made:
    """Fits a cross-validated lasso-logistic model of each modelled disease on all the others, in each source."""
    settings = inputs.settings(ComorbiditySettings)
    biomarkers = inputs.settings(AdjustedSettings)
    mapped = inputs.table(CORRELATIONS)["disease_a"].implode()
    diseases = inputs.table(DISEASES).filter(pl.col("disease").is_in(mapped))
    sexes = dict(diseases.select("disease", "sex").iter_rows())
    # Outside files are read first, so that a broken one stops the run before the fitting.
    sources = dict(_discharge_sources(inputs, diseases))

    confounders = settings.confounders_beside(biomarkers)
    members, variables = inputs.table(COHORT), inputs.table(VARIABLES)
    people, flow = select_population("comorbidity", "Comorbidity population", members, variables, confounders)
    people = with_sexes_pooled(people, confounders)
    sources["cohort"] = cohort_source(people, inputs.outcomes(), list(sexes), confounders, settings.folds)
    sources["cohort_test"] = sources["cohort"].take(people["split_draw"].to_numpy() < biomarkers.test_share)

    coefficients, models = [], []
    for name in list(sources):  # each is let go once it is fitted
        fitted = fit_source(inputs.fitter, name, sources.pop(name), sexes, settings.n_penalties)
        coefficients += fitted.coefficients
        models += fitted.models
    return {tables.COMORBIDITY: coefficients, tables.MODELS: models, tables.FLOW: flow}


def _discharge_sources(inputs: Inputs, diseases: pl.DataFrame) -> Iterator[tuple[str, Source]]:
    counted = inputs.lists.counted
    definitions = [counted[name] for name in diseases["disease"]]
    ages = inputs.table(COHORT)["entry_age_days"]
    n_folds = inputs.settings(ComorbiditySettings).folds
    for each in inputs.release.settings.validation:
        with inputs.context.progress.bar(f"Reading {each.name}", None):
            stays = read_nis(*inputs.release.files_of(each))
            source = discharge_source(each.name, stays, definitions, ages, n_folds, inputs.seed)
        yield each.name, source


def _dependent_sources(inputs: Inputs) -> list[str]:
    return validation.sources_behind(inputs.table("mapped_people")["has_test_set"].item())


@step(
    GROUP,
    makes=[tables.PAIRS, tables.SIMILARITY, tables.SOURCE_AGREEMENT],
    needs=[tables.COMORBIDITY, tables.MODELS, CORRELATIONS],
)
def compare_with_comorbidity(inputs: Inputs) -> Made:
    """Sets the biomarker similarity of each pair of diseases beside its comorbidity, and compares the sources."""
    settings = inputs.settings(ComorbiditySettings)
    categories = categories_of(inputs.table(DISEASES))
    pairs = validation.pair_table(inputs.table(tables.COMORBIDITY), inputs.table(CORRELATIONS), categories, settings)
    return {
        tables.PAIRS: pairs,
        tables.SIMILARITY: validation.similarity_summary(pairs, settings, _dependent_sources(inputs)),
        tables.SOURCE_AGREEMENT: list(validation.source_agreement(pairs, inputs.table(tables.MODELS))),
    }


@step(
    GROUP,
    makes=[tables.SCORES, tables.MATCH_RATES, tables.CHAPTER_SCORES],
    needs=[tables.PAIRS, MAP_CLUSTERS, "map_shuffles"],
    figure="match_rates",
)
def validate_map(inputs: Inputs) -> Made:
    """Scores how often comorbid diseases share a cluster of the map, against chance and against ICD chapters."""
    result = validation.validate(
        inputs.table(tables.PAIRS),
        inputs.table(MAP_CLUSTERS),
        inputs.table("map_shuffles"),
        inputs.table(DISEASES),
        inputs.settings(ComorbiditySettings),
        inputs.seed,
        _dependent_sources(inputs),
    )
    inputs.notes += result.notes
    return {
        tables.SCORES: result.scores,
        tables.MATCH_RATES: result.curves,
        tables.CHAPTER_SCORES: result.chapter_scores,
    }


@step(
    GROUP,
    makes=[tables.ATLAS_AGREEMENT],
    needs=["risk_factor_distances", "risk_factor_clusters", CORRELATIONS, MAP_CLUSTERS, ComorbiditySettings],
)
def compare_atlases(inputs: Inputs) -> Made:
    """Measures how far the risk-factor atlas and the biomarker map agree, in distances and in clusters."""
    measures = atlas_agreement(
        inputs.table("risk_factor_distances"),
        inputs.table("risk_factor_clusters"),
        inputs.table(CORRELATIONS),
        inputs.table(MAP_CLUSTERS),
        inputs.settings(ComorbiditySettings).permutations,
        inputs.seed,
    )
    return {tables.ATLAS_AGREEMENT: list(measures)}


STEPS = [model_comorbidity, compare_with_comorbidity, validate_map, compare_atlases]
