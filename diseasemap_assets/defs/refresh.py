"""Decides whether a release needs a run. The sensor and the schedule both ask here."""

from dataclasses import dataclass

from diseasemap_assets.analyses.catalogue import plan_of
from diseasemap_assets.atlas.currency import is_current, marker_of, state_key
from diseasemap_assets.modelling.context import listing
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.plumbing.versions import digest
from diseasemap_assets.sources.manifests import manifest_entries, seconds_untouched
from diseasemap_assets.study.folder import Release, StudyFolder
from diseasemap_assets.study.settings import RefreshSettings


@dataclass(frozen=True)
class Arrival:
    release: Release
    key: str  # Dagster starts one run for each key, ever


def _occasion(study: StudyFolder, release: Release, state: str) -> str:
    """Files and settings can return to an earlier state, and then need a run again. So the key also says since when."""
    watched = (study.settings_file, marker_of(study, release), study.atlas(release.name))
    return digest(state, [path.exists() and path.stat().st_mtime_ns for path in watched])


def arrivals(study: StudyFolder) -> tuple[list[Arrival], list[str]]:
    """The releases that are whole and have no up-to-date atlas, and why each other one is left alone.

    An older release keeps the atlas that it has. The newest, and any that has none, follow their files.
    """
    ready, reasons = [], []
    releases = study.releases()
    for release in releases:
        if release != releases[-1] and study.atlas(release.name).exists():
            continue
        try:
            inputs = listing(study, release, plan_of(study))
            if is_current(study, release, inputs):
                reasons.append(f"{release.name} is up to date.")
            elif absent := [entry.file.name for entry in manifest_entries(release) if not entry.file.exists()]:
                reasons.append(f"{release.name} still lacks {absent[0]}, which its manifest lists.")
            elif seconds_untouched([*inputs, study.settings_file]) < study.settings[RefreshSettings].settle_seconds:
                reasons.append(f"{release.name} changed a moment ago, and may still be arriving.")
            else:
                ready.append(Arrival(release, _occasion(study, release, state_key(study, release, inputs))))
        except StudyError as error:
            reasons.append(f"{release.name} is not ready: {error}")
    return ready, reasons if releases else ["No folder under releases/ has a release.toml."]
