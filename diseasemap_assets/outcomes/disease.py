"""One entry of a disease list."""

from dataclasses import dataclass

from .vocabularies import icd10

CATEGORIES = ("acute", "chronic", "infection", "injury", "unknown", "excluded")
SEXES = ("female", "male")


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


def title_of(codes: tuple[str, ...]) -> str:
    if len(codes) > 2 and len({code[:3] for code in codes}) == 1:
        return f"{icd10.title(codes[0][:3])} (part)"
    titles = list(dict.fromkeys(icd10.title(code) for code in codes))
    return "; ".join(titles[:2]) + ("; and others" if len(titles) > 2 else "")
