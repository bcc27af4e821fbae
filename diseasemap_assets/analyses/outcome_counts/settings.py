"""`[outcomes]`, for diseases that are counted and not fitted."""

from diseasemap_assets.declarations.list_settings import ListSource
from diseasemap_assets.declarations.needs import DiseaseList, Needs
from diseasemap_assets.declarations.settings import Section, about
from diseasemap_assets.study.settings import Settings

ENOUGH_CASES = 50  # for a code that the list leaves out to be named


class OutcomeSettings(Section):
    heading = "outcomes"

    diseases: ListSource | None = about(
        "Diseases to count besides those of the analyses, given as under [biomarkers]. Default: none, or if no "
        "analysis is on, diseases.csv or else the built-in list.",
        None,
        examples=[{"phecodes": "phecodeX_ICD_WHO_map_flat.csv", "info": "phecodeX_info.csv"}],
    )


def needs(study: Settings) -> Needs:
    settings = study[OutcomeSettings]
    return Needs(diseases=DiseaseList(settings.heading, settings.diseases, "any", ENOUGH_CASES, is_fitted=False))
