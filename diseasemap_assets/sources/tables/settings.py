"""What `release.toml` says of a release of plain tables."""

from datetime import date

from diseasemap_assets.study.release_settings import ReleaseSettings


class TablesSettings(ReleaseSettings):
    has_own_codes = True

    censor_date: date | None = None
