"""The OMOP common data model."""

from diseasemap_assets.sources.format import Format

from .reader import read_omop
from .settings import OmopReleaseSettings

OMOP = Format(OmopReleaseSettings, read_omop)
