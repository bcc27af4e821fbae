"""Finds each analysis's disease list, and reads the ones that users write."""

import re
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from diseasemap_assets.cohort.plan import Plan
from diseasemap_assets.declarations.needs import DiseaseList
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.files.cells import SEX_SPELLINGS
from diseasemap_assets.sources.files.tabular import is_table, open_table
from diseasemap_assets.sources.tables.reader import labelled_people
from diseasemap_assets.study.folder import Release, StudyFolder

from .disease import CATEGORIES, Disease
from .vocabularies import vocabulary_of
from .vocabularies.vocabulary import Vocabulary

MAX_DISEASES = 20_000
COLUMNS = ("disease", "category", "sex", "title", "reason")
BOTH_SEXES = ("", "both", "all", "any", "b")
IS_A_NOTE = re.compile(r"note|#|$", re.IGNORECASE)
DiseaseLists = dict[str, list[Disease]]
Entry = tuple[str, dict[str, str]]  # a place for messages, and the cells of a row


def default_list_files(study: StudyFolder) -> list[Path]:
    files = (path for path in study.folder.iterdir() if path.is_file() and is_table(path))
    return sorted(path for path in files if re.fullmatch(r"diseases\.\w+(\.gz)?", path.name.lower()))


def list_file(study: StudyFolder, wanted: DiseaseList) -> Path | None:
    if wanted.source is None:
        if len(found := default_list_files(study)) > 1:
            raise StudyError(f"{' and '.join(map(str, found))} could each be the disease list; keep one.")
        return next(iter(found), None)
    return study.file(wanted.source) if isinstance(wanted.source, str) and wanted.source != "builtin" else None


def list_files(study: StudyFolder, plan: Plan) -> list[Path]:
    return [path for wanted in plan.lists.values() if (path := list_file(study, wanted))]


def is_own(study: StudyFolder, wanted: DiseaseList) -> bool:
    """Whether the study wrote this list itself."""
    return isinstance(wanted.source, list) or list_file(study, wanted) is not None


def disease_lists(study: StudyFolder, release: Release | None, plan: Plan) -> DiseaseLists:
    """A name means one disease throughout a study, so the study's own definitions hold in the other lists too."""
    vocabulary = vocabulary_of(release)
    own = {name: _own_list(study, wanted, vocabulary) for name, wanted in plan.lists.items() if is_own(study, wanted)}
    defined = _definitions(disease for diseases in own.values() for disease in diseases)
    lists = {}
    for name, wanted in plan.lists.items():
        if name in own:
            lists[name] = own[name]
        else:
            default = _default_list(study, release, wanted, vocabulary)
            lists[name] = [defined.get(disease.name, disease) for disease in default]
    return lists


def names_in(*lists: list[Disease]) -> list[str]:
    """The diseases that could be fitted."""
    return sorted({disease.name for diseases in lists for disease in diseases if not disease.is_excluded})


def _own_list(study: StudyFolder, wanted: DiseaseList, vocabulary: Vocabulary) -> list[Disease]:
    if path := list_file(study, wanted):
        entries = _entries_in(path, vocabulary)
    else:
        place = f"{study.settings_file}, {wanted.name}.diseases"
        _refuse_too_many(place, len(wanted.source or ()))
        entries = [(place, {"disease": text}) for text in wanted.source or ()]
    if not (diseases := _diseases(entries, wanted, vocabulary)):
        raise StudyError(f"The disease list of [{wanted.name}] in {study.settings_file} is empty; add a disease to it.")
    return diseases


def _definitions(diseases: Iterable[Disease]) -> dict[str, Disease]:
    defined: dict[str, Disease] = {}
    for disease in diseases:
        if not disease.is_excluded:
            first = defined.setdefault(disease.name, disease)
            if set(first.codes) != set(disease.codes) or first.sex != disease.sex:
                raise StudyError(f"The two disease lists define {disease.name} differently; rename it in one of them.")
    return defined


def _default_list(
    study: StudyFolder, release: Release | None, wanted: DiseaseList, vocabulary: Vocabulary
) -> list[Disease]:
    """Codes are text from the data, so one names a disease only if too many people have it to be anyone's own."""
    builtin = vocabulary.builtin_list(wanted.is_by_chapter)
    if builtin is not None or release is None:
        return builtin or []
    records = pl.concat(labelled_people(release)).drop_nulls()
    counts = records.group_by(label=vocabulary.spelled(records["label"])).agg(n=pl.col("person_id").n_unique())
    threshold = study.disclosure_threshold(release)
    common = counts.drop_nulls().filter(pl.col("n") > threshold)["label"].sort()
    if not 0 < len(common) <= MAX_DISEASES:
        raise StudyError(
            f"{len(common):,} {vocabulary.noun}s in {release.data} are held by over {threshold} people, and a list "
            f"must have from 1 to {MAX_DISEASES:,}. List the diseases in diseases.csv."
        )
    place = f"the {vocabulary.noun}s of release {release.name}"
    return _diseases([(place, {"disease": label}) for label in common], wanted, vocabulary)


def _refuse_too_many(place: str, n_diseases: int) -> None:
    if n_diseases > MAX_DISEASES:
        raise StudyError(f"{place}: a list may hold at most {MAX_DISEASES:,} diseases.")


def _entries_in(path: Path, vocabulary: Vocabulary) -> list[Entry]:
    table = open_table(path, lambda name: name == "disease", expected="a column named disease")
    columns = {name: table.find(name) for name in COLUMNS}
    # A whole label can be its own disease's name. A code that matches by prefix needs a column.
    columns["codes"] = table.require("codes", "code") if vocabulary.matches_by_prefix else table.find("codes", "code")
    if unknown := [name for name in table.columns if name not in columns.values() and not IS_A_NOTE.match(name)]:
        raise StudyError(
            f"{path} has the column {unknown[0]}, which would have no effect. A disease list takes "
            f"{', '.join(columns)}. Remove the column, or start its name with note or # to keep it as a comment."
        )
    present = {name: column for name, column in columns.items() if column}
    cells = table.read(list(present.values()), keep_markers=True)
    rows = pl.DataFrame({name: cells.text(column).fill_null("") for name, column in present.items()})
    _refuse_too_many(str(path), rows["disease"].n_unique())
    return [(f"{path}, line {line}", row) for line, row in zip(cells.lines, rows.iter_rows(named=True), strict=True)]


def _diseases(entries: Iterable[Entry], wanted: DiseaseList, vocabulary: Vocabulary) -> list[Disease]:
    diseases: dict[str, Disease] = {}
    for place, row in entries:
        disease = _disease(place, row, vocabulary)
        if diseases.setdefault(disease.name, disease) != disease:
            raise StudyError(f"{place}: {disease.name} is listed twice. Give it one row, with spaces between codes.")
        needs_one_chapter = wanted.is_by_chapter and not disease.is_excluded
        if needs_one_chapter and (chapters := vocabulary.clashing_chapters(disease.codes)):
            raise StudyError(
                f"{place}: the codes of {disease.name} lie in chapters {' and '.join(chapters)}. "
                "A risk-factor outcome is the first diagnosis in one chapter, so split it."
            )
    return list(diseases.values())


def _disease(place: str, row: dict[str, str], vocabulary: Vocabulary) -> Disease:
    # Dagster's partition keys cannot hold line breaks or three dots.
    name = " ".join(re.sub(r"[\x00-\x1f]", " ", row["disease"]).split()).replace("...", "\u2026")
    if not name:
        raise StudyError(f"{place}: the disease has no name; fill it in or remove the row.")
    sex = row.get("sex", "").lower()
    if sex not in BOTH_SEXES and sex not in SEX_SPELLINGS:
        raise StudyError(f"{place}: the sex of {name} must be both, female or male.")
    category = row.get("category", "").lower()
    if category and category not in CATEGORIES:
        raise StudyError(f"{place}: the category of {name} must be one of {', '.join(CATEGORIES)}.")
    text = row.get("codes", row["disease"])
    if not text.strip() or not (codes := vocabulary.listed(place, name, text)):
        raise StudyError(f"{place}: {name} has a blank code; fill it in or remove the row.")

    is_named_by_code = re.match(r"[A-Za-z]\d\w(\W|\d|$)", name)
    usual_title = vocabulary.title(codes) if is_named_by_code else None
    return Disease(
        name,
        codes,
        category=category or vocabulary.usual_category(codes),
        sex=SEX_SPELLINGS.get(sex, "both"),
        title=row.get("title") or usual_title or name,
        reason=(row.get("reason") or "excluded by the study's list") if category == "excluded" else "",
    )
