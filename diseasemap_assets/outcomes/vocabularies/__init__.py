"""The systems of codes. A code means something only in its own."""

from .icd9 import Icd9
from .icd10 import Icd10
from .labels import Labels
from .vocabulary import Vocabulary

VOCABULARIES: dict[str, Vocabulary] = {"icd10": Icd10(), "icd9": Icd9(), "labels": Labels()}

__all__ = ["VOCABULARIES", "Vocabulary"]
