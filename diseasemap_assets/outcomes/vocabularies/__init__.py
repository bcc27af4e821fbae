"""The systems of codes in which a release's diagnoses can be, by their name as `coding` in `release.toml`."""

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.study.folder import Release

from .icd10_vocabulary import Icd10
from .labels import Labels
from .vocabulary import Vocabulary

VOCABULARIES: dict[str, Vocabulary] = {
    "icd10": Icd10(),
    "labels": Labels(),
}


def vocabulary_of(release: Release | None) -> Vocabulary:
    """With no release yet, it is ICD-10."""
    coding = release.settings.coding if release else "icd10"
    if release and coding not in VOCABULARIES:
        known = ", ".join(f'"{name}"' for name in VOCABULARIES)
        raise StudyError(f"{release.settings_file}: coding must be one of {known}.")
    return VOCABULARIES[coding]
