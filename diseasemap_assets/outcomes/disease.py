"""One entry of a disease list."""

from dataclasses import dataclass

CATEGORIES = ("acute", "chronic", "infection", "injury", "unknown", "excluded")


@dataclass(frozen=True)
class Disease:
    name: str
    codes: tuple[str, ...]  # each matches every recorded code that starts with it; a label matches only itself
    category: str = "unknown"
    sex: str = "both"
    title: str = ""
    reason: str = ""  # why it is excluded

    @property
    def is_excluded(self) -> bool:
        return self.category == "excluded"
