"""What to simulate."""

from dataclasses import dataclass
from numbers import Integral

from diseasemap_assets.plumbing.errors import StudyError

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
LIMITS = {
    "participants": (100, 20_000_000),
    "seed": (0, None),
    "diseases": (1, 700),
    "stays": (0, 20_000_000),
    "exposures": (0, 20_000),
}


@dataclass(frozen=True)
class Scenario:
    participants: int = 40_000
    seed: int = 1
    diseases: int = 60
    layout: str = "rap"
    stays: int | None = None
    exposures: int = 0
    biomarker_effects: bool = True
    cancer_registry: bool = True
    definitions: bool = False  # the study also counts the outcomes that definitions.csv makes from other sources

    def __post_init__(self) -> None:
        if self.layout not in LAYOUTS:
            raise StudyError(f"layout must be one of {', '.join(LAYOUTS)}.")
        for name, (least, most) in LIMITS.items():
            value = getattr(self, name)
            if name == "stays" and value is None:
                continue
            if not isinstance(value, Integral) or not least <= int(value) <= (most or int(value)):
                raise StudyError(f"{name} must be a whole number from {least} " + (f"to {most:,}." if most else "up."))


DEMO = Scenario()
