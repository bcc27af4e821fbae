"""What to simulate."""

from dataclasses import dataclass

UKB_LAYOUTS = (
    "rap",
    "rap_titles",
    "dx",
    "ukbconv",
    "ukbconv_txt",
    "tab",
    "stata",
    "r",
    "ukbtools",
    "parquet",
    "split",
    "hesin",
)
LAYOUTS = (*UKB_LAYOUTS, "tables", "omop")
MAX_DISEASES = 700


@dataclass(frozen=True)
class Scenario:
    participants: int = 40_000
    seed: int = 1
    diseases: int = 60
    layout: str = "rap"
    stays: int | None = None
    exposures: int = 0
    biomarker_effects: bool = True
    cancer_registry: bool = True  # only UK Biobank's layouts have a place for one


DEMO = Scenario()
