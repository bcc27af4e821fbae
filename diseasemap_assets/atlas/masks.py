"""Text from the data counts as a value. These replace the text that could point to a few people."""

import json
import re
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

import polars as pl

from diseasemap_assets.cohort.levels import USUAL_LEVELS

STANDARD_FILE = re.compile(
    r"(participants?|diagnos[ie]s|diseases|release|withdrawals?|person|observation(_period)?|measurement|concept"
    r"|condition_occurrence|visit_occurrence|drug_exposure|death(_cause)?|hesin(_diag|_oper)?|gp_(clinical|scripts)"
    r"|gp_registrations|coverage|procedure_occurrence|concept_ancestor)"
    r"(_\d\d?)?\.(csv|tsv|txt|tab|toml|parquet|xlsx|dta|sav)(\.gz)?",
    re.IGNORECASE,
)
SETTINGS_WITH_PATHS: tuple[str, ...] = (
    "include",
    "exclude",
    "diseases",
    "exposures",
    "data",
    "ignore",
    "path",
    "layout",
)
SETTINGS_WITH_PATHS += ("phecodes", "info", "rollup", "codelists")


def _any_of(texts: Iterable[str]) -> str:
    """A pattern that takes the longest of the texts."""
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"


class RareLevels:
    """The levels that few cohort members have. Their `terms` have no estimates, and names from the data are masked."""

    def __init__(self, baseline: pl.DataFrame, threshold: int) -> None:
        levels = baseline.drop_nulls("level").group_by("variable", "level", maintain_order=True).agg(pl.sum("n"))
        rare = [
            (variable, level)
            for variable, level, n in levels.iter_rows()
            if n <= threshold and level not in ("yes", *USUAL_LEVELS.get(variable, ()))
        ]
        # The term of a yes/no variable is its name.
        few = levels.filter(pl.col("n") <= threshold).select("variable", "level").rows()
        self.terms = {f"{name}={level}" for name, level in few} | {name for name, level in few if level == "yes"}
        self._masks = {pair: f"rare level {number}" for number, pair in enumerate(rare, 1)}
        # Common terms are matched too, so that a rare one is not found at the start of a longer one.
        self._terms = {f"{name}={level}": f"{name}={self.level(name, level)}" for name, level, _ in levels.iter_rows()}
        self._pattern = re.compile(_any_of(self._terms))

    def level(self, owner: str, level: str) -> str:
        """`owner` is the level's variable, or another term of it."""
        for (variable, rare), mask in self._masks.items():
            if rare == level and (owner == variable or owner.startswith(f"{variable}=")):
                return mask
        return level

    def masked(self, words: str) -> str:
        return self._pattern.sub(lambda term: self._terms[term[0]], words) if self._masks else words


class RareLabels:
    def __init__(self, labels: Iterable[str]) -> None:
        self._masks = {label: f"rare label {number}" for number, label in enumerate(dict.fromkeys(labels), 1)}
        self._pattern = re.compile(rf"(^|, |\| )({_any_of(self._masks)})(?=$|, | \|| \()")

    def masked(self, names: str) -> str:
        """One name, or several as `diff_clusters` joins them."""
        return self._pattern.sub(lambda found: found[1] + self._masks[found[2]], names)


class FileNames:
    """A file's name can hold anything, so only a standard one is shown. The others are numbered."""

    def __init__(self, paths: Iterable[str]) -> None:
        others = dict.fromkeys(name for path in paths if not STANDARD_FILE.fullmatch(name := PurePath(path).name))
        self._masks = {name: f"file {number}" for number, name in enumerate(others, 1)}

    def masked(self, path: str) -> str:
        name = PurePath(path).name
        return name if STANDARD_FILE.fullmatch(name) else self._masks.get(name, "other files")

    def in_finding(self, finding: str) -> str:
        name, colon, rest = finding.partition(": ")
        return self.masked(name) + colon + rest


def without_paths(value: str) -> str:
    """A fact of the provenance. Those that hold settings are JSON objects."""

    def hide(section: dict[str, Any]) -> dict[str, Any]:
        return section | {name: "withheld" for name in SETTINGS_WITH_PATHS if _is_path(name, section.get(name))}

    try:
        return json.dumps(json.loads(value, object_hook=hide)) if value.startswith("{") else value
    except json.JSONDecodeError:  # a study's name can start with a brace
        return value


def _is_path(name: str, value: object) -> bool:
    is_list_of_codes = name == "diseases" and isinstance(value, list)
    return bool(value) and value not in (".", "builtin") and not is_list_of_codes and not isinstance(value, dict)
