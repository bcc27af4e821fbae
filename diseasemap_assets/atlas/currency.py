"""Which files and settings the published atlas of a release was made from."""

from pathlib import Path

from diseasemap_assets.plumbing.versions import digest
from diseasemap_assets.sources.manifests import Listing
from diseasemap_assets.study.folder import Release, StudyFolder


def state_key(study: StudyFolder, release: Release, inputs: Listing) -> str:
    """From sizes and times alone, so it is quick however large the files are."""
    return digest(release.name, list(inputs.items()), study.settings.of_results())


def marker_of(study: StudyFolder, release: Release) -> Path:
    return study.private("published") / release.name


def forget_published(study: StudyFolder, release: Release) -> None:
    """Called before the atlas is replaced, so that a run which is killed just then leaves no false claim."""
    marker_of(study, release).unlink(missing_ok=True)


def mark_published(study: StudyFolder, release: Release, inputs: Listing) -> None:
    """`inputs` are the files as the run read them, which need not be how they are now."""
    marker_of(study, release).write_text(state_key(study, release, inputs))


def is_current(study: StudyFolder, release: Release, inputs: Listing) -> bool:
    marker = marker_of(study, release)
    is_published = study.atlas(release.name).exists() and marker.exists()
    return is_published and marker.read_text() == state_key(study, release, inputs)
