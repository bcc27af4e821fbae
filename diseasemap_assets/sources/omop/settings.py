"""What `release.toml` says of an OMOP release."""

from datetime import date
from typing import Any, Literal

from pydantic import model_validator

from diseasemap_assets.declarations.settings import Name, Section, about
from diseasemap_assets.study.release_settings import ReleaseSettings


class OmopVariable(Section):
    """A variable read from `measurement` and `observation`."""

    concepts: list[int] = about("Matched in the standard or the source concept column.", min_length=1)
    units: dict[int, float | tuple[float, float]] = about("Unit concept -> factor, or [factor, offset].", {})
    levels: dict[int, Name] = about("Answer concept -> level, for a categorical variable.", {})


class OmopSettings(Section):
    index_date: date | Name = about('Entry: a date, "observation_start", or a variable (its first measurement).')
    window_days: tuple[int, int] = about("Measurements count from and to this many days after entry.", (-365, 0))
    censor_date: date | None = about("Follow-up ends here at the latest.", None)
    primary_concepts: list[int] = about(
        "Status or type concepts that mark a primary diagnosis.",
        [32901, 32902, 32903, 38000183, 38000184, 38000199, 38000200, 44786627],
    )
    sources: dict[Literal["gp", "registry", "death", "self_report"], list[int]] = about(
        "The type concepts of records from each source. Others have their vocabulary's default source.",
        {"registry": [32879], "death": [32815]},
    )
    bridge_days: int = about("Observation periods up to this many days apart count as one.", 1095, ge=0, le=50_000)
    variables: dict[str, OmopVariable] = about("Variables beyond the built-in ones, or in their place.", {})


class OmopReleaseSettings(ReleaseSettings):
    usual_threshold = 20  # as All of Us requires
    often_lacks_primary_marks = True

    omop: OmopSettings

    def has_standard_unit(self, variable: str) -> bool:
        return variable not in self.omop.variables

    @model_validator(mode="before")
    @classmethod
    def _has_entry(cls, given: dict[str, Any]) -> dict[str, Any]:
        if "omop" not in given:
            raise ValueError('format = "omop" needs an [omop] section that sets index_date')
        return given
