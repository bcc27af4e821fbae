"""Decides whether a release needs a run. The sensor and the schedule both ask here."""

from dataclasses import dataclass

from .errors import StudyError
from .fingerprints import digest, listing, manifest_entries, seconds_untouched
from .study import Release, Study


@dataclass(frozen=True)
class Arrival:
    release: Release
    key: str  # changes with any input file or setting


def state_key(study: Study, release: Release) -> str:
    """From sizes and times alone, so it is quick however large the files are."""
    return digest(release.name, list(listing(study, release).items()), study.settings.of_results())[:32]


def mark_published(study: Study, release: Release) -> None:
    (study.private("published") / release.name).write_text(state_key(study, release))


def arrivals(study: Study) -> tuple[list[Arrival], list[str]]:
    """The releases that are whole and have no up-to-date atlas, and why each other one is left alone.

    An older release keeps the atlas that it has. The newest, and any that has none, follow their files.
    """
    ready, reasons = [], []
    releases = study.releases()
    for release in releases:
        if release != releases[-1] and study.atlas(release.name).exists():
            continue
        try:
            key, files = state_key(study, release), [*listing(study, release), study.settings_file]
            marker = study.private("published") / release.name
            if study.atlas(release.name).exists() and marker.exists() and marker.read_text() == key:
                reasons.append(f"{release.name} is up to date.")
            elif absent := [path.name for _, path, _ in manifest_entries(release) if not path.exists()]:
                reasons.append(f"{release.name} still lacks {absent[0]}, which its manifest lists.")
            elif seconds_untouched(files) < study.settings.refresh.settle_seconds:
                reasons.append(f"{release.name} changed a moment ago, and may still be arriving.")
            else:
                ready.append(Arrival(release, key))
        except StudyError as error:
            reasons.append(f"{release.name} is not ready: {error}")
    return ready, reasons or ["No folder under releases/ has a release.toml."]
