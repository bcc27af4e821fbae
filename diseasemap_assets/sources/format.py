"""An input format. Whatever its files, it gives the one model of people and records."""

from collections.abc import Callable
from dataclasses import dataclass

from diseasemap_assets.study.folder import Release
from diseasemap_assets.study.release_settings import ReleaseSettings

from .records import Records, Request


@dataclass(frozen=True)
class Format:
    settings: type[ReleaseSettings]
    read: Callable[[Release, Request], Records]
