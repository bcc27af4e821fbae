"""Finds each atlas's disease list, and reads the ones that users write."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import polars as pl

from ..errors import StudyError
from ..settings import AtlasSettings
from ..sources.cells import SEX_SPELLINGS
from ..sources.plain_tables import labelled_people
from ..sources.spellings import one_spelling
from ..sources.tabular import is_table, open_table
from ..study import Release, Study
from .builtin import builtin_list, usual_category
from .disease import CATEGORIES, Disease, title_of
from .vocabularies import icd10

MAX_DISEASES = 20_000
COLUMNS = ("disease", "category", "sex", "title", "reason")
BOTH_SEXES = ("", "both", "all", "any", "b")
DiseaseLists = dict[str, list[Disease]]


def default_list_files(study: Study) -> list[Path]:
    files = (path for path in study.folder.iterdir() if path.is_file() and is_table(path))
    return sorted(path for path in files if re.fullmatch(r"diseases\.\w+(\.gz)?", path.name.lower()))


def list_file(study: Study, atlas: AtlasSettings) -> Path | None:
    if atlas.diseases is None:
        if len(found := default_list_files(study)) > 1:
            raise StudyError(f"{' and '.join(map(str, found))} could each be the disease list; keep one.")
        return next(iter(found), None)
    return study.file(atlas.diseases) if isinstance(atlas.diseases, str) and atlas.diseases != "builtin" else None


def disease_lists(study: Study, release: Release | None) -> DiseaseLists:
    """The list of each enabled atlas. A name means one disease throughout a study."""
    is_labels = release is not None and release.settings.coding == "labels"
    own: DiseaseLists = {}
    for name, atlas in study.settings.with_lists.items():
        if isinstance(atlas.diseases, list):
            place = f"{study.settings_file}, {name}.diseases"
            if len(atlas.diseases) > MAX_DISEASES:
                raise StudyError(f"{place}: a list may hold at most {MAX_DISEASES:,} diseases.")
            own[name] = _checked(
                ((place, {"disease": text, "codes": text}) for text in atlas.diseases), is_labels, name
            )
        elif path := list_file(study, atlas):
            own[name] = _checked(_rows(path, is_labels), is_labels, name)
        if own.get(name) == []:
            raise StudyError(f"The disease list of [{name}] in {study.settings_file} is empty; add a disease to it.")

    defined: dict[str, Disease] = {}
    for disease in (disease for diseases in own.values() for disease in diseases if not disease.is_excluded):
        first = defined.setdefault(disease.name, disease)
        if (set(first.codes), first.sex) != (set(disease.codes), disease.sex):
            raise StudyError(f"The two disease lists define {disease.name} differently; rename it in one of them.")

    lists = {}
    for name in study.settings.with_lists:
        if name in own:
            lists[name] = own[name]
        elif is_labels and release:
            labels = (
                (f"the labels of release {release.name}", {"disease": text}) for text in _common_labels(study, release)
            )
            lists[name] = [defined.get(disease.name, disease) for disease in _checked(labels, is_labels, name)]
        else:
            lists[name] = [defined.get(disease.name, disease) for disease in builtin_list(name)]
    return lists


def disease_names(lists: DiseaseLists) -> list[str]:
    """The diseases that could be fitted, which are the partitions of the fit assets."""
    return sorted({disease.name for diseases in lists.values() for disease in diseases if not disease.is_excluded})


def _common_labels(study: Study, release: Release) -> list[str]:
    """A label is text from the data, so it names a disease only if too many people have it to be anyone's own."""
    records = pl.concat(labelled_people(release)).drop_nulls()
    counts = records.group_by(label=one_spelling(records["label"])).agg(n=pl.col("person_id").n_unique())
    threshold = study.disclosure_threshold(release)
    labels = counts.filter(pl.col("n") > threshold)["label"].sort()
    if not 0 < len(labels) <= MAX_DISEASES:
        raise StudyError(
            f"{len(labels):,} labels in {release.data} are held by over {threshold} people, and a list must have "
            f"from 1 to {MAX_DISEASES:,}. List the diseases in diseases.csv."
        )
    return labels.to_list()


def _rows(path: Path, is_labels: bool) -> Iterable[tuple[str, dict[str, str]]]:
    table = open_table(path, lambda name: name == "disease", expected="a column named disease")
    codes = table.find("codes") or table.find("code") or (None if is_labels else table.require("codes"))
    columns = {name: table.find(name) for name in COLUMNS} | {"codes": codes}
    is_note = re.compile(r"note|#|$", re.IGNORECASE).match
    if unknown := [name for name in table.columns if name not in columns.values() and not is_note(name)]:
        raise StudyError(
            f"{path} has the column {unknown[0]}, which would have no effect. A disease list takes "
            f"{', '.join(columns)}. Remove the column, or start its name with note or # to keep it as a comment."
        )
    cells = table.read([column for column in columns.values() if column], keep_markers=True)
    if cells.text(table.require("disease")).n_unique() > MAX_DISEASES:
        raise StudyError(f"{path}: a list may hold at most {MAX_DISEASES:,} diseases.")
    texts = {name: cells.text(column).fill_null("") for name, column in columns.items() if column}
    for line, row in zip(cells.lines, pl.DataFrame(texts).iter_rows(named=True), strict=True):
        yield f"{path}, line {line}", row


def _checked(rows: Iterable[tuple[str, dict[str, str]]], is_labels: bool, atlas: str) -> list[Disease]:
    diseases: dict[str, Disease] = {}
    for place, row in rows:
        disease = _disease(place, row, is_labels)
        if diseases.setdefault(disease.name, disease) != disease:
            raise StudyError(f"{place}: {disease.name} is listed twice. Give it one row, with spaces between codes.")
        if atlas == "risk_factors" and not is_labels and not disease.is_excluded:
            chapters = sorted({icd10.chapter(code) for code in disease.codes})
            # Haemorrhoids moved chapter, so they are one disease that follows the rule of both.
            if len(chapters) > 1 and {code[:3] for code in disease.codes} != {"I84", "K64"}:
                raise StudyError(
                    f"{place}: the codes of {disease.name} lie in chapters {' and '.join(chapters)}. "
                    "A risk-factor outcome is the first diagnosis in one chapter, so split it."
                )
    return list(diseases.values())


def _disease(place: str, row: dict[str, str], is_labels: bool) -> Disease:
    # Dagster's partition keys cannot hold line breaks or three dots.
    name = " ".join(re.sub(r"[\x00-\x1f]", " ", row["disease"]).split()).replace("...", "…")
    if not name:
        raise StudyError(f"{place}: the disease has no name; fill it in or remove the row.")
    sex = row.get("sex", "").lower()
    if sex not in BOTH_SEXES and sex not in SEX_SPELLINGS:
        raise StudyError(f"{place}: the sex of {name} must be both, female or male.")
    category = row.get("category", "").lower()
    if category and category not in CATEGORIES:
        raise StudyError(f"{place}: the category of {name} must be one of {', '.join(CATEGORIES)}.")
    disease = Disease(name, (), category or "unknown", SEX_SPELLINGS.get(sex, "both"), row.get("title") or name)
    if disease.is_excluded:
        disease = replace(disease, reason=row.get("reason") or "excluded by the study's list")
    text = row.get("codes", row["disease"])
    if not text.strip():
        raise StudyError(f"{place}: {name} has a blank code; fill it in or remove the row.")
    if is_labels:
        return replace(disease, codes=(text,))
    codes = _codes(place, name, text)
    is_named_by_code = bool(re.match(r"[A-Za-z]\d\w(\W|\d|$)", name))
    return replace(
        disease,
        codes=codes,
        category=category or usual_category().get(codes[0][:3], "unknown"),
        title=row.get("title") or (title_of(codes) if is_named_by_code else name),
    )


def _codes(place: str, name: str, text: str) -> tuple[str, ...]:
    codes = []
    for word in filter(None, re.split(r"[\s,;|+]+", re.sub(r"\s*[-\u2013]\s*(?=\w)", "-", text.upper()))):
        ends = [icd10.normalise(end) or "" for end in word.rstrip("-*\u2020").split("-")]
        if re.fullmatch(r"[A-Z]\d", word):
            found = [code for code in icd10.categories() if code.startswith(word)]
        elif "" in ends or len(ends) > 2:
            found = []
        elif len(ends) == 1:
            found = ends
        elif len(ends[0]) == len(ends[1]) == 3:
            found = icd10.between(*ends)
        else:
            found = [code for code in (ends[0][:3] + digit for digit in "0123456789") if ends[0] <= code <= ends[1]]
            found = found if found and [found[0], found[-1]] == ends else []
        if not found:
            raise StudyError(
                f"{place}: {word} ({name}) is not an ICD-10 code such as J12.0, or a range such as C18-C20."
            )
        codes += found
    if not codes:
        raise StudyError(f"{place}: {name} has a blank code; fill it in or remove the row.")
    return tuple(dict.fromkeys(codes))
