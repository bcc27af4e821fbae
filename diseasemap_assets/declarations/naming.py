"""What variables and model terms are called where people read them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Naming:
    titles: Mapping[str, str]  # by variable. One with no title goes by its own name
    brief_titles: Mapping[str, str]  # by variable or term, where space is short
    units: Mapping[str, str]

    def title(self, term: str) -> str:
        """Of a variable, or of a term such as smoking=current."""
        variable, _, level = term.partition("=")
        if term in self.titles or not level:
            return self.titles.get(term, term)
        return f"{self.title(variable)}: {in_words(level)}"

    def in_a_sentence(self, term: str) -> str:
        """Without the capital that a title has only because it comes first."""
        variable, _, level = term.partition("=")
        title = self.title(variable)
        if variable in self.titles and re.match(r"(?!Townsend)[A-Z][a-z]+\b", title):
            title = title[0].lower() + title[1:]
        return f"{title} ({in_words(level)})" if level else title

    def brief(self, term: str) -> str:
        return self.brief_titles.get(term) or self.title(term)

    def with_unit(self, variable: str) -> str:
        unit = self.units.get(variable)
        return f"{self.title(variable)} ({unit})" if unit else self.title(variable)

    def with_contrast(self, term: str, sd: float | None, baseline: str | None) -> str:
        return f"{self.title(term)}, {contrast(term, sd, baseline and in_words(baseline), self.units.get(term))}"


def in_words(name: str) -> str:
    return name.replace("_", " ")


def variable_of(term: str) -> str:
    return term.partition("=")[0]


def amount(size: float, unit: str | None = None) -> str:
    """To three significant digits."""
    digits = f"{size:#.3g}".rstrip(".") if abs(size) < 999.5 else f"{size:,.0f}"
    return f"{digits} {unit}" if unit else digits


def contrast(term: str, sd: float | None, baseline: str | None, unit: str | None) -> str:
    """What a term's hazard ratio compares."""
    if sd is not None:
        return f"per SD of {amount(sd, unit)}"
    if baseline is not None:
        return f"against {baseline}"
    return "per year" if term == "entry_age" else "yes against no"
