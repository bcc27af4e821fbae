"""Settings that more than one analysis reads."""

from diseasemap_assets.declarations.list_settings import ListSource
from diseasemap_assets.declarations.settings import Name, Positive, Section, Share, about
from diseasemap_assets.declarations.steps import unless_enabled


class AtlasSettings(Section):
    enabled: bool = about("Build this atlas.", True)
    diseases: ListSource | None = about(
        'A disease list\'s file, a list of codes, "builtin", or published lists as { phecodes = "MAP", info = "INFO" } '
        'or { codelists = "FOLDER" }. Default: diseases.csv if the study has one.',
        None,
        examples=["diseases.csv"],
    )
    reference: dict[str, Name] = about(
        "The baseline level of each categorical variable. Naming a numeric variable here makes it categorical.",
        {},
        examples=[{"smoking": "never"}],
    )
    numeric: list[Name] = about("UK Biobank fields of a few whole numbers that are amounts, not answer codes.", [])
    landmarks: list[Positive] = about(
        "Also refit with follow-up starting this many years after entry.", [], examples=[[1, 2, 5]], max_length=10
    )


class AdjustedSettings(AtlasSettings):
    """The part of [biomarkers] on which other analyses build."""

    heading = "biomarkers"

    confounders: list[Name] = about(
        "Adjustments besides the entry-age spline.", ["sex", "townsend", "bmi", "smoking", "sbp"], max_length=100
    )
    test_share: Share = about("The share of people held out for testing.", 0.3)


class StabilitySettings(Section):
    heading = "stability"

    enabled: bool = about("Resample people to find how sure each cluster is.", True)
    resamples: int = about("How many times.", 50, ge=10, le=1000)


why_no_stability = unless_enabled(StabilitySettings, "Cluster stability")
