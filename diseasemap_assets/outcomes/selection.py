"""Matches the disease lists with the recorded codes."""

import re
from dataclasses import dataclass, replace

import polars as pl

from ..errors import StudyError
from ..queries import Database
from ..rows import Row, Rows
from ..settings import Settings
from .disease import SEXES, Disease
from .lists import DiseaseLists
from .prevalence import first_records
from .vocabularies import Vocabulary, icd10
from .vocabularies.labels import Labels

ONE_SEX_SHARE, ONE_SEX_PEOPLE = 0.99, 100
NOT_COMPARABLE = "The release's edition of ICD-10 has none of its codes, so its cases cannot be counted."


@dataclass(frozen=True)
class Selection:
    diseases: Rows
    selected_codes: Rows
    disease_codes: pl.DataFrame
    first_records: pl.DataFrame


def select_codes(
    lists: DiseaseLists,
    cohort: pl.DataFrame,
    diagnoses: pl.DataFrame,
    settings: Settings,
    vocabulary: Vocabulary,
    edition: str = "who",
    threshold: int = 0,
) -> Selection:
    """A code that no list has is named only if more than `threshold` people have it."""
    is_labels, by_prefix = isinstance(vocabulary, Labels), vocabulary.matches_by_prefix
    recorded = diagnoses.filter(pl.col("origin").is_in(["diagnosis", "crosswalk"])).select(pl.col("code").unique())
    if is_labels:
        spellings = {label.casefold(): label for label in recorded["code"]}
        lists = {atlas: [_with_labels(disease, spellings) for disease in diseases] for atlas, diseases in lists.items()}
    everything = [disease for diseases in lists.values() for disease in diseases]
    # Of two entries with one name, the excluded one gives way, and the first atlas's title and category stand.
    definitions = {disease.name: disease for disease in sorted(everything, key=lambda d: d.is_excluded)[::-1]}
    fitted = {name: disease for name, disease in definitions.items() if not disease.is_excluded}
    pairs = [(name, code) for name, disease in definitions.items() for code in disease.codes]
    listed = pl.DataFrame(pairs, {"disease": pl.String, "code": pl.String}, orient="row")

    matches = Database(listed=listed, recorded=recorded).query("disease_codes", by_prefix=by_prefix)
    disease_codes = (
        matches.filter(pl.col("disease").is_in(list(fitted))).select("disease", "code").unique(maintain_order=True)
    )
    if disease_codes.is_empty():
        kind = "label" if is_labels else "code"
        raise StudyError(
            f"No {kind} in the disease list matches any recorded diagnosis. Compare the list with the data's {kind}s."
        )
    listed = listed.filter(pl.col("disease").is_in(list(fitted)))
    firsts = first_records(diagnoses, cohort, listed, disease_codes, settings.biomarkers.baseline_history)

    database = Database(diagnoses=diagnoses, disease_codes=matches, cohort=cohort)
    n_people = {(disease, code): n for disease, code, n in database.query("listed_code_counts").iter_rows()}
    selected = []
    for atlas, diseases in lists.items():
        selected += [
            _listed_row(atlas, disease, code, n_people.get((disease.name, code), 0))
            for disease in diseases
            for code in disease.codes
        ]
        rules = settings.with_lists[atlas]
        unlisted = database.query(
            "unlisted_codes",
            by_prefix=by_prefix,
            is_primary_only=rules.position == "primary",
            diseases=[disease.name for disease in diseases],
            min_cases=max(rules.min_cases, threshold + 1),
        )
        reason = "has enough cases, but no disease of the list covers them"
        selected += [
            row | {"atlas": atlas, "is_selected": False, "reason": reason} for row in unlisted.iter_rows(named=True)
        ]
    described = _describe(fitted, cohort, firsts, vocabulary)
    for row in described:
        is_lacking = not is_labels and not row["n_people"] and icd10.lacks_all(edition, fitted[row["disease"]].codes)
        row["is_comparable"] = not is_lacking
    return Selection(described, selected, disease_codes, firsts)


def not_comparable(diseases: pl.DataFrame) -> set[str]:
    return set(diseases.filter(~pl.col("is_comparable"))["disease"])


def categories_of(diseases: pl.DataFrame, vocabulary: Vocabulary) -> pl.DataFrame:
    """A row for each disease and each category that it has a code in."""
    rows = [
        (disease, vocabulary.category(code))
        for disease, codes in diseases.select("disease", "codes").iter_rows()
        for code in codes.split(vocabulary.separator)
    ]
    return pl.DataFrame(rows, {"disease": pl.String, "category": pl.String}, orient="row").unique()


def _with_labels(disease: Disease, spellings: dict[str, str]) -> Disease:
    """A label can hold spaces, so a cell is first tried whole, and only then as several labels."""
    cell = " ".join(disease.codes[0].split())
    for separator in (r"\0", r"\s*\|\s*", r"\s*[;,]\s*", " "):
        parts = re.split(separator, cell)
        if all(part.casefold() in spellings for part in parts):
            break
    else:
        parts = re.split(r"\s*\|\s*", cell) if "|" in cell or cell == disease.name else cell.split()
    return replace(disease, codes=tuple(dict.fromkeys(spellings.get(part.casefold(), part) for part in parts)))


def _listed_row(atlas: str, disease: Disease, code: str, n_people: int) -> Row:
    reason = disease.reason if disease.is_excluded else "listed" if n_people else "listed, but never recorded"
    return {
        "atlas": atlas,
        "disease": disease.name,
        "code": code,
        "is_selected": not disease.is_excluded,
        "reason": reason,
        "n_people": n_people,
    }


def _describe(diseases: dict[str, Disease], cohort: pl.DataFrame, firsts: pl.DataFrame, vocabulary: Vocabulary) -> Rows:
    having = firsts.drop_nulls("age_days")
    counts = {
        key[:2]: key[2]
        for key in having.group_by("disease", sex=cohort["sex"].gather(having["member"])).len().iter_rows()
    }
    rows = []
    for name, disease in diseases.items():
        by_sex = {sex: counts.get((name, sex), 0) for sex in SEXES}
        total, commoner = sum(by_sex.values()), max(SEXES, key=by_sex.__getitem__)
        is_one_sex = total >= ONE_SEX_PEOPLE and by_sex[commoner] >= ONE_SEX_SHARE * total
        sex = commoner if disease.sex == "both" and is_one_sex else disease.sex
        rows.append(
            {
                "disease": name,
                "title": disease.title,
                "codes": vocabulary.separator.join(disease.codes),
                "chapter": name if isinstance(vocabulary, Labels) else vocabulary.chapter(disease.codes[-1]),
                "category": disease.category,
                "sex": sex,
                "n_people": total,
                "n_other_sex": total - by_sex.get(sex, total),
            }
        )
    return rows
