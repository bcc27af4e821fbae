"""Decides whether a release needs a run. The sensor and the schedule both ask here."""

from dataclasses import dataclass
from pathlib import Path

from .errors import StudyError
from .fingerprints import Listing, digest, listing, manifest_entries, seconds_untouched
from .study import Release, Study


@dataclass(frozen=True)
class Arrival:
    release: Release
    key: str  # Dagster starts one run for each key, ever


def state_key(study: Study, release: Release, inputs: Listing) -> str:
    """From sizes and times alone, so it is quick however large the files are."""
    return digest(release.name, list(inputs.items()), study.settings.of_results())[:32]


def _marker(study: Study, release: Release) -> Path:
    return study.private("published") / release.name


def _occasion(study: Study, release: Release, state: str) -> str:
    """Files and settings can return to an earlier state, and then need a run again. So the key also says since when."""
    watched = (study.settings_file, _marker(study, release), study.atlas(release.name))
    return digest(state, [path.exists() and path.stat().st_mtime_ns for path in watched])[:32]


def forget_published(study: Study, release: Release) -> None:
    """Called before the atlas is replaced, so that a run which is killed just then leaves no false claim."""
    _marker(study, release).unlink(missing_ok=True)


def mark_published(study: Study, release: Release, inputs: Listing) -> None:
    """`inputs` are the files as the run read them, which need not be how they are now."""
    _marker(study, release).write_text(state_key(study, release, inputs))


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
            inputs = listing(study, release)
            key, marker = state_key(study, release, inputs), _marker(study, release)
            if study.atlas(release.name).exists() and marker.exists() and marker.read_text() == key:
                reasons.append(f"{release.name} is up to date.")
            elif absent := [path.name for _, path, _ in manifest_entries(release) if not path.exists()]:
                reasons.append(f"{release.name} still lacks {absent[0]}, which its manifest lists.")
            elif seconds_untouched([*inputs, study.settings_file]) < study.settings.refresh.settle_seconds:
                reasons.append(f"{release.name} changed a moment ago, and may still be arriving.")
            else:
                ready.append(Arrival(release, _occasion(study, release, key)))
        except StudyError as error:
            reasons.append(f"{release.name} is not ready: {error}")
    return ready, reasons if releases else ["No folder under releases/ has a release.toml."]
