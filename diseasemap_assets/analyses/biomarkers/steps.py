"""The steps of the biomarker atlas up to its profiles, and the exposure-wide scan of its diseases."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import polars as pl

from diseasemap_assets.cohort.tables import COHORT, EXPOSURES, VARIABLES
from diseasemap_assets.cohort.variables import key, variables_in
from diseasemap_assets.declarations.cards import Card, Effect
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.declarations.rows import Row
from diseasemap_assets.declarations.steps import ByDisease, Made, Summary, step, unless_enabled
from diseasemap_assets.modelling.design import adjustments
from diseasemap_assets.modelling.fits import FitKey, estimates_of
from diseasemap_assets.modelling.follow_up import FirstEventRule
from diseasemap_assets.modelling.inputs import Inputs
from diseasemap_assets.modelling.population import flow_adds_up, people_in
from diseasemap_assets.outcomes.lists.finding import names_in
from diseasemap_assets.outcomes.selection import not_comparable
from diseasemap_assets.outcomes.tables import DISEASES
from diseasemap_assets.study.settings import Settings

from . import checks, ensembles, panel, tables
from .ensembles import Ensembles, PenalisedModel
from .repeats import repeat_rows
from .scan import scan_exposures, scanned_people, untested_note
from .settings import BiomarkerSettings, PanelSettings, ScanSettings

GROUP = "biomarker_atlas"


def _kept(inputs: Inputs) -> list[str]:
    return inputs.table(tables.PANEL).filter("is_kept")["biomarker"].to_list()


def penalised_model(inputs: Inputs) -> PenalisedModel:
    def build() -> PenalisedModel:
        settings = inputs.settings(BiomarkerSettings)
        people = inputs.table(tables.POPULATION)
        return PenalisedModel.of(people, _kept(inputs), settings, inputs.reference(settings.reference))

    return inputs.shared("model", build)


def _rule_for(inputs: Inputs, people: pl.DataFrame) -> FirstEventRule:
    position = inputs.settings(BiomarkerSettings).position
    return FirstEventRule(people, inputs.outcomes(), position)


def outcome_rule(inputs: Inputs) -> FirstEventRule:
    return inputs.shared("rule", lambda: _rule_for(inputs, inputs.table(tables.POPULATION)))


@step(
    GROUP,
    makes=[tables.PANEL, tables.REPEATS],
    needs=[VARIABLES, PanelSettings],
    why_off=unless_enabled(PanelSettings, "The biomarker atlas"),
    criteria=checks.PANEL_CRITERIA,
    summarise=lambda results: {"biomarkers kept": results["biomarker_panel"]["is_kept"].sum()},
    is_in_check=True,
)
def choose_panel(inputs: Inputs) -> Made:
    """Drops biomarkers that are often missing, then each that is highly correlated with one of higher priority."""
    settings = inputs.settings(PanelSettings)
    variables = inputs.table(VARIABLES)
    candidates = panel.candidates(variables, settings)
    return {
        tables.PANEL: panel.choose_panel(candidates, settings),
        tables.REPEATS: list(repeat_rows(variables_in(variables), list(variables_in(candidates)))),
    }


@step(
    GROUP,
    makes=[tables.POPULATION, tables.FLOW, tables.SCALES],
    needs=[tables.PANEL, COHORT, VARIABLES],
    checks=[flow_adds_up(tables.FLOW, tables.POPULATION), checks.sets_do_not_overlap],
    summarise=people_in(BiomarkerSettings.heading, "the biomarker models"),
    lineage={"biomarker_population.is_test": ["cohort.split_draw"]},
    is_in_check=True,
)
def select_biomarker_population(inputs: Inputs) -> Made:
    """Keeps the cohort members with every kept biomarker and confounder, and holds some out for testing."""
    variables = inputs.table(VARIABLES)
    settings = inputs.settings(PanelSettings)
    kept = panel.candidates(variables, settings).select(map(key, _kept(inputs)))
    people, flow = panel.biomarker_population(inputs.table(COHORT), variables, kept, settings)
    scales = [{"biomarker": each.variable, "sd": each.sd} for each in ensembles.scales(people, _kept(inputs))]
    return {tables.POPULATION: people, tables.FLOW: flow, tables.SCALES: scales}


def _selection(inputs: Inputs) -> dict[FitKey, Row]:
    min_cases = inputs.settings(BiomarkerSettings).min_cases
    lacking = not_comparable(inputs.table(DISEASES))
    fits = inputs.fits(biomarker_fits)
    return {each: ensembles.selection_row(each.disease, fit, min_cases, lacking) for each, fit in fits.items()}


def _cards(inputs: Inputs, is_complete: bool) -> Iterator[Card]:
    rows = _selection(inputs)
    sds = dict(inputs.table(tables.SCALES).iter_rows())
    logged = set(inputs.table(tables.PANEL).filter("is_logged")["biomarker"])
    for each, fit in inputs.fits(biomarker_fits).items():
        card = Card(each.disease, "", fit.n_cases, f"{rows[each]['status']}: {rows[each]['reason']}")
        if ensemble := fit.estimate:
            strongest_first = sorted(ensemble.profile.items(), key=lambda item: -abs(item[1]))
            effects = [
                Effect(f"log {name}" if name in logged else name, log_hr, sd=sds[name])
                for name, log_hr in strongest_first
            ]
            scores = {"test C-index": ensemble.c_index, "test C-index of the confounders": ensemble.confounders_c_index}
            card = replace(card, statistics=scores, effects=effects)
        yield card


@step(
    GROUP,
    needs=[tables.POPULATION, DISEASES, BiomarkerSettings],
    by_disease=ByDisease(BiomarkerSettings, _cards),
)
def biomarker_fits(inputs: Inputs, diseases: list[str]) -> Ensembles:
    """An ensemble of ridge Cox models of each disease on the biomarkers, weighted by concordance in the test set."""
    keys = [FitKey(disease) for disease in diseases]
    min_cases = inputs.settings(BiomarkerSettings).min_cases
    return ensembles.fit_ensembles(inputs.fitter, penalised_model(inputs), outcome_rule(inputs), keys, min_cases)


def _count_models(results: Results) -> Summary:
    models = results["biomarker_models"]
    return {"diseases modelled on biomarkers": len(models), "mean test C-index": models["c_index"].mean()}


@step(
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
    criteria=checks.DISEASE_CRITERIA,
    warnings=[checks.has_a_model],
    figure="concordance",
    summarise=_count_models,
)
def summarise_ensembles(inputs: Inputs) -> Made:
    """Collects each modelled disease's biomarker profile, and its C-index beside that of the confounders alone."""
    ridge, lasso = inputs.fits(biomarker_fits), cast(Ensembles, {})
    if inputs.settings(BiomarkerSettings).lasso:
        model = penalised_model(inputs).as_lasso()
        modelled = list(estimates_of(ridge))
        lasso = ensembles.fit_ensembles(inputs.fitter, model, outcome_rule(inputs), modelled, min_cases=1)
    return {
        tables.PROFILES: ensembles.profile_rows(ridge),
        tables.MODELS: ensembles.model_rows(ridge),
        tables.SELECTION: list(_selection(inputs).values()),
        tables.ENSEMBLES: ensembles.member_rows(ridge, "ridge") + ensembles.member_rows(lasso, "lasso"),
        tables.CONFOUNDERS: ensembles.confounder_rows(ridge),
        tables.LASSO_PROFILES: ensembles.profile_rows(lasso),
    }


def _why_no_scan(settings: Settings) -> str | None:
    return None if settings[ScanSettings].exposures else "No exposures file is set under [scan] in study.toml."


@step(
    "exposure_scan",
    makes=[tables.EXPOSURE_SCAN],
    needs=[EXPOSURES, VARIABLES, DISEASES, ScanSettings],
    uses=[tables.MODELS],
    why_off=_why_no_scan,
    summarise=lambda results: {"pairs of exposure and disease scanned": len(results["exposure_scan"])},
)
def scan(inputs: Inputs) -> Made:
    """Tests every column of a wide table of exposures against each disease of the biomarker atlas."""
    settings = inputs.settings(ScanSettings)
    biomarkers = inputs.settings(BiomarkerSettings)
    measured = inputs.table(EXPOSURES)
    people = scanned_people(inputs.table(COHORT), inputs.table(VARIABLES), measured, biomarkers.confounders)
    confounders = adjustments(people, biomarkers.confounders, inputs.reference(biomarkers.reference))
    rule = _rule_for(inputs, people)
    diseases = _scanned_diseases(inputs)
    results = scan_exposures(inputs.fitter, measured, people, confounders, rule, diseases, settings)
    inputs.notes += untested_note(measured, results)
    return {tables.EXPOSURE_SCAN: results}


def _scanned_diseases(inputs: Inputs) -> list[str]:
    """The modelled ones. With no biomarker atlas, its rule is applied to the whole cohort."""
    if not inputs.skip_reason(tables.MODELS):
        return inputs.table(tables.MODELS)["disease"].to_list()
    settings = inputs.settings(BiomarkerSettings)
    rule = _rule_for(inputs, inputs.table(COHORT))
    listed = names_in(inputs.lists[settings.heading])
    return [name for name in listed if len(rule.follow_up(name).cases) >= settings.min_cases]


PROFILE_STEPS = [choose_panel, select_biomarker_population, biomarker_fits, summarise_ensembles, scan]
