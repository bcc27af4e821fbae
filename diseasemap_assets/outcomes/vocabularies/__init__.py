"""Every system of codes, by its name in a disease list."""

import re
from functools import cache

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.study.folder import Release

from .classifications import Icd9, Icd10, Opcs4
from .exact_codes import Ctv3, Read2, SelfReport, Snomed, VitalStatus
from .labels import Labels
from .vocabulary import Vocabulary

VOCABULARIES: dict[str, Vocabulary] = {
    "icd10": Icd10(),
    "icd9": Icd9(),
    "opcs4": Opcs4(),
    "read2": Read2(),
    "ctv3": Ctv3(),
    "snomed": Snomed(),
    "self_report": SelfReport(),
    "vital_status": VitalStatus(),
    "labels": Labels(),
}
# An edition and its successor. A release may well hold only one of the two that a definition reads.
SISTERS = {"icd10": "icd9", "icd9": "icd10", "read2": "ctv3", "ctv3": "read2"}


@cache
def vocabulary_named(text: str) -> str | None:
    letters = re.sub(r"\.0$|[\W_]", "", text.lower())
    names = (name for name, each in VOCABULARIES.items() if letters == name or re.fullmatch(each.other_names, letters))
    return next(names, None)


def coding_of(release: Release | None) -> str:
    """The vocabulary of a record, or of a list's row, that names none. With no release yet, it is ICD-10."""
    coding = release.settings.coding if release else "icd10"
    if release and coding not in VOCABULARIES:
        known = ", ".join(f'"{name}"' for name in VOCABULARIES)
        raise StudyError(f"{release.settings_file}: coding must be one of {known}.")
    return coding
