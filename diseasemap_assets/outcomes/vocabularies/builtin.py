"""Expands the rules in `builtin.toml` into disease lists."""

import tomllib
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from diseasemap_assets.outcomes.disease import CATEGORIES, Clause, Disease

from . import icd10
from .icd10 import title_of


@cache
def _rules() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("builtin.toml").read_text(encoding="utf-8"))


def _labels(*sections: str) -> dict[str, str]:
    return {
        code: label
        for section in sections
        for label, ranges in _rules()[section].items()
        for codes in ranges.split()
        for code in (icd10.between(*codes.split("-")) if "-" in codes else [codes])
    }


def _labelled(disease: Disease, label: str) -> Disease:
    """A label is a category, or the reason for an exclusion."""
    is_category = label in CATEGORIES
    return replace(disease, category=label if is_category else "excluded", reason="" if is_category else label)


@cache
def _whole_categories(*sections: str) -> tuple[Disease, ...]:
    labels, sexes = _labels(*sections), _labels("sex")
    merged = {code: tuple(group.split()) for group in _rules()["merged"] for code in group.split()}
    # A merged disease is named and titled by its current code, which comes last.
    groups = dict.fromkeys(merged.get(code, (code,)) for code in icd10.categories())
    diseases = []
    for codes in groups:
        disease = Disease(
            "+".join(codes), (Clause(codes),), sex=sexes.get(codes[0], "both"), title=icd10.title(codes[-1])
        )
        diseases.append(_labelled(disease, labels.get(codes[0], "chronic")))
    return tuple(diseases)


def _split(disease: Disease) -> Iterator[Disease]:
    parts = _rules()["split"].get(disease.name)
    if parts is None:
        yield disease
        return
    for digits, label in parts.items():
        codes = tuple(disease.name + digit for digit in digits)
        name = f"{disease.name}.{digits[0]}" + (f"-{digits[-1]}" if len(digits) > 1 else "")
        yield _labelled(replace(disease, name=name, clauses=(Clause(codes),), title=title_of(codes)), label)
    rest = tuple(disease.name + digit for digit in "0123456789" if digit not in "".join(parts))
    yield replace(disease, name=f"{disease.name}.other", clauses=(Clause(rest),), title=f"{disease.title} (the rest)")


def builtin_list(is_by_chapter: bool) -> list[Disease]:
    """All of ICD-10 with its exclusions and splits for the chapter rule; otherwise the plain categories A00-N99."""
    if is_by_chapter:
        return [part for disease in _whole_categories("category", "excluded") for part in _split(disease)]
    return [disease for disease in _whole_categories("category") if disease.name < "O"]


@cache
def usual_category() -> dict[str, str]:
    return {code: disease.category for disease in _whole_categories("category") for code in disease.codes}
