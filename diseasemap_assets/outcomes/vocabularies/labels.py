"""Free names of diseases, for cohorts with no codes."""

from .vocabulary import Vocabulary


class Labels(Vocabulary):
    matches_by_prefix = False
    separator = "|"

    def normalise(self, word: str) -> str | None:
        return " ".join(word.split()) or None
