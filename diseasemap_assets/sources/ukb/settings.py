"""What `release.toml` says of a UK Biobank release."""

from datetime import date
from typing import Any, Literal

from pydantic import field_validator, model_validator

from diseasemap_assets.declarations.settings import Section
from diseasemap_assets.sources.records import day_number
from diseasemap_assets.study.release_settings import ReleaseSettings

NATIONS = ("england", "scotland", "wales")
# Each provider of GP data by its number: the name of its own setting, and its nation.
PROVIDERS = {
    1: ("england_vision", "england"),
    2: ("scotland", "scotland"),
    3: ("england_tpp", "england"),
    4: ("wales", "wales"),
}


class LastDays(Section):
    """The day to which a source's records are complete, in each nation."""

    england: date
    scotland: date
    wales: date

    @property
    def days(self) -> dict[str, int]:
        return {nation: day_number(getattr(self, nation)) for nation in NATIONS}


class GpLastDays(Section):
    """Only those of the providers in the data are needed. England's two may have a day each."""

    england: date | None = None
    england_vision: date | None = None
    england_tpp: date | None = None
    scotland: date | None = None
    wales: date | None = None

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, given: Any) -> Any:
        """A provider can also be given by its number."""
        names = {str(number): name for number, (name, _) in PROVIDERS.items()}
        if not isinstance(given, dict):
            return given
        by_name = {names.get(key, key): day for key, day in given.items()}
        if len(by_name) < len(given):
            raise ValueError("a provider is given twice, by its number and by its name")
        return by_name

    def of(self, provider: int) -> date | None:
        name, nation = PROVIDERS[provider]
        return getattr(self, name) or getattr(self, nation)


class Censoring(LastDays):
    """Its own days are those of the hospital records, which end everyone's follow-up."""

    gp: GpLastDays | None = None
    registry: LastDays | None = None
    death: LastDays | None = None

    @field_validator("gp", "registry", "death", mode="before")
    @classmethod
    def _one_day_is_every_nations(cls, given: Any) -> Any:
        return dict.fromkeys(NATIONS, given) if isinstance(given, date | str) else given


class UkbSettings(ReleaseSettings):
    has_ukb_fields = True

    icd10: Literal["who", "cm"] | None = "who"  # its fifth characters can look like ICD-10-CM
    censoring: Censoring

    @model_validator(mode="before")
    @classmethod
    def _has_censoring(cls, given: dict[str, Any]) -> dict[str, Any]:
        if "censoring" not in given:
            raise ValueError(
                "a ukb release needs [censoring] with the dates england, scotland and wales, to which its hospital "
                "records are complete; they change with each release, so there is no default"
            )
        return given
