"""What `release.toml` says of a UK Biobank release."""

from datetime import date
from typing import Any

from pydantic import model_validator

from diseasemap_assets.declarations.settings import Section
from diseasemap_assets.study.release_settings import ReleaseSettings


class Censoring(Section):
    england: date
    scotland: date
    wales: date


class UkbSettings(ReleaseSettings):
    has_ukb_fields = True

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
