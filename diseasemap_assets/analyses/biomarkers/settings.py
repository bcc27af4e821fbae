"""`[biomarkers]`, `[map]` and `[scan]`, and what they ask of a release."""

from dataclasses import replace
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from diseasemap_assets.declarations.needs import DiseaseList, ExposureFile, Needs
from diseasemap_assets.declarations.settings import Extremes, Name, Position, Positive, Section, Share, about
from diseasemap_assets.modelling.settings import AdjustedSettings
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.blood_tests import DEFAULT_PANEL
from diseasemap_assets.study.settings import Settings

# What a scan takes from [biomarkers], even with that atlas off.
OF_THE_SCAN = ("diseases", "confounders", "min_cases", "position", "reference", "numeric")


class PanelSettings(AdjustedSettings):
    """The part of [biomarkers] that decides which biomarkers and people are modelled."""

    part = "biomarker_panel"

    panel: list[Name] | None = about(
        "Candidate biomarkers, in order of priority. Default: the UK Biobank blood tests that the release has.",
        None,
        examples=[["albumin", "crp", "hba1c"]],
        min_length=1,
        max_length=500,
    )
    max_missing: Share = about("Drop biomarkers missing in more than this share of the cohort.", 0.18)
    max_correlation: float = about("Drop biomarkers this correlated with one already kept.", 0.7, gt=0, le=1)
    impute: bool = about("Fill missing biomarkers with the training mean instead of dropping the person.", False)
    log: bool | list[Name] = about("Biomarkers to log-transform, or true for all.", False)


class BiomarkerSettings(PanelSettings):
    published: ClassVar = {"penalty_per": "row", "penalise_confounders": True, "baseline_history": False}

    min_cases: int = about("The fewest incident cases for a model (Murad and Melamud).", 2000, ge=1)
    position: Position = about('Which diagnoses are outcomes: "primary" or "any".', "any")
    baseline_history: bool = about(
        "Diabetes at baseline, first occurrences, the cancer registry and ICD-9 records also mark prevalent disease. "
        "Published: false.",
        True,
    )
    penalties: list[Positive] = about(
        "The penalties of each disease's ensemble.", [i / 100 for i in range(1, 21)], min_length=1, max_length=200
    )
    penalty_per: Literal["event", "row"] = about('Scale the penalty by "event", or by "row" as published.', "event")
    penalise_confounders: bool = about("Penalise the confounders too. Published: true.", False)
    lasso: bool = about("Also fit lasso ensembles, and add them to the map's grid for comparison.", False)


class MapSettings(Section):
    heading = "map"

    profiles: Literal["biomarkers", "scan"] = about('Map the "biomarkers" profiles or the "scan" ones.', "biomarkers")
    without: list[Name] = about("Biomarkers left out of the map, as they mostly mark sex.", ["shbg", "testosterone"])
    min_effect: Positive = about("The log hazard ratio that counts as raised or lowered risk (Fig. 2).", 0.01)
    n_neighbors: list[Annotated[int, Field(ge=2)]] = about("UMAP neighbourhoods to try.", [5, 10, 20], min_length=1)
    min_dist: list[Annotated[float, Field(ge=0, le=1)]] = about("UMAP spacings to try.", [0.0], min_length=1)
    eps: list[Positive] = about("DBSCAN radii to try.", [0.2, 0.3, 0.5, 0.8, 1.2], min_length=1)
    min_size: list[Annotated[int, Field(ge=2)]] = about("Smallest cluster sizes to try.", [3, 5], min_length=1)
    seeds: int = about("Other UMAP seeds on which the chosen clustering is repeated.", 5, ge=1, le=1000)
    shuffles: int = about(
        "Shuffled copies of the profiles, and normal draws, that get the same search.", 19, ge=19, le=1000
    )


class ScanSettings(Section):
    heading = "scan"

    exposures: str | None = about(
        "A wide table in the release, keyed by person. Each column is tested against each biomarker-atlas disease.",
        None,
        examples=["olink.csv"],
    )
    refit_below: float = about("Pairs with a screening p-value below this are refitted exactly.", 0.1, gt=0, le=1)
    min_cases: int = about("The fewest cases with the exposure measured.", 20, ge=2)
    missing: list[float | str] | None = about("Codes that mean missing in every column.", None, examples=[[-9, 999]])
    extremes: Extremes = about('"real" says that no column holds codes or stray values.', "check")


def needs(study: Settings) -> Needs:
    settings, scan = study[BiomarkerSettings], study[ScanSettings]
    if study[MapSettings].profiles == "scan" and not scan.exposures:
        raise StudyError('study.toml: map.profiles = "scan" needs scan.exposures to name a file.')
    # These hold throughout a study, even if the section that gives them is off.
    coding = Needs(
        reference=settings.reference,
        numeric=settings.numeric,
        wants_history=settings.baseline_history,
        remarks=_idle_remarks(study),
    )
    if not settings.enabled and not scan.exposures:
        return coding
    panel = (settings.panel or []) if settings.enabled else []
    has_default_panel = settings.enabled and settings.panel is None
    return replace(
        coding,
        variables={"biomarkers.panel": panel, "biomarkers.confounders": settings.confounders},
        may_be_empty=panel,
        optional=DEFAULT_PANEL if has_default_panel else (),
        repeated=DEFAULT_PANEL if has_default_panel else panel,
        adjustments=settings.confounders,
        diseases=DiseaseList(settings.heading, settings.diseases, settings.position, settings.min_cases),
        exposures=ExposureFile(scan.exposures, scan.missing, scan.extremes) if scan.exposures else None,
        is_by_default=has_default_panel and not scan.exposures,
        is_set_up="confounders" in settings.model_fields_set,
    )


def _idle_remarks(study: Settings) -> list[str]:
    settings, of_map, scan = study[BiomarkerSettings], study[MapSettings], study[ScanSettings]
    remarks = []
    if not settings.enabled:
        remarks += settings.idle_remarks(apart_from=OF_THE_SCAN if scan.exposures else ())
    if not settings.enabled and of_map.profiles != "scan":
        remarks += of_map.idle_remarks()
    if not scan.exposures:
        remarks += scan.idle_remarks()
    return remarks
