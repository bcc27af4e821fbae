"""UK Biobank's exports, in every layout."""

from diseasemap_assets.sources.format import Format

from .reader import read_ukb
from .settings import UkbSettings

UKB = Format(UkbSettings, read_ukb)
