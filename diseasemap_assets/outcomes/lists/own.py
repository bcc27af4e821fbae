"""Reads the lists that users write. All the rows with one `disease` are its definition."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from diseasemap_assets.outcomes.disease import CASE, CATEGORIES, ROLES, Clause, Disease
from diseasemap_assets.outcomes.vocabularies import VOCABULARIES, vocabulary_named
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.files.cells import SEX_SPELLINGS
from diseasemap_assets.sources.files.spellings import bare_name
from diseasemap_assets.sources.files.tabular import open_table
from diseasemap_assets.sources.kinds import SOURCES, SOURCES_IN_WORDS, source_named

MAX_DISEASES, MOST_RECORDS = 20_000, 100
# Each column, and any other name that it may have.
COLUMNS = {
    "disease": (),
    "vocabulary": (),
    "codes": ("code",),
    "except": (),
    "sources": ("source",),
    "role": (),
    "min_records": (),
    "sex": (),
    "category": (),
    "title": (),
    "reason": (),
}
SEXES = SEX_SPELLINGS | dict.fromkeys(["both", "all", "any", "b"], "both")
IS_A_NOTE = re.compile(r"note|#|$", re.IGNORECASE)


class Entry(NamedTuple):
    place: str  # for messages
    cells: dict[str, str]


class ReadList(NamedTuple):
    diseases: list[Disease]
    remarks: Sequence[str] = ()


def refuse_too_many(place: str, n_diseases: int) -> None:
    if n_diseases > MAX_DISEASES:
        raise StudyError(f"{place}: a list may hold at most {MAX_DISEASES:,} diseases.")


def usable_name(text: str) -> str:
    """Dagster's partition keys cannot hold line breaks or three dots."""
    return " ".join(re.sub(r"[\x00-\x1f]", " ", text).split()).replace("...", "\u2026")


def read_list(path: Path, coding: str) -> list[Disease]:
    table = open_table(
        path,
        lambda name: name == "disease",
        expected="a column named disease (a published list is named with phecodes or codelists)",
    )
    columns = {name: column for name, others in COLUMNS.items() if (column := table.find(name, *others))}
    # A whole label can be its own disease's name. A code that matches by prefix needs a column.
    if VOCABULARIES[coding].matches_by_prefix and "vocabulary" not in columns:
        table.require("codes", "code")
    if unknown := [name for name in table.columns if name not in columns.values() and not IS_A_NOTE.match(name)]:
        raise StudyError(
            f"{path} has the column {unknown[0]}, which would have no effect. A disease list takes "
            f"{', '.join(COLUMNS)}. Remove the column, or start its name with note or # to keep it as a comment."
        )
    cells = table.read(list(columns.values()), keep_markers=True)
    # R writes NA in an empty cell, but a disease or a label may have that name.
    rows = pl.DataFrame({name: cells.text(column).fill_null("") for name, column in columns.items()})
    rows = rows.with_columns(pl.exclude("disease", "codes").replace("NA", ""))
    refuse_too_many(str(path), rows["disease"].n_unique())
    places = (f"{path}, line {line}" for line in cells.lines)
    return _diseases(map(Entry, places, rows.iter_rows(named=True)), coding)


def listed_by_code(place: str, codes: Sequence[str], coding: str) -> list[Disease]:
    refuse_too_many(place, len(codes))
    return _diseases([Entry(place, {"disease": code}) for code in codes], coding)


def _diseases(entries: Iterable[Entry], coding: str) -> list[Disease]:
    by_disease: dict[str, list[Entry]] = {}
    for entry in entries:
        if not (name := usable_name(entry.cells["disease"])):
            raise StudyError(f"{entry.place}: the disease has no name; fill it in or remove the row.")
        is_a_code = entry.cells.get("codes", name) == name and not VOCABULARIES[coding].matches_by_prefix
        by_disease.setdefault(name if is_a_code else bare_name(name), []).append(entry)  # a code's case may matter
    return [_disease(own, coding) for own in by_disease.values()]


def _disease(entries: list[Entry], coding: str) -> Disease:
    name = usable_name(entries[0].cells["disease"])
    clauses = tuple(dict.fromkeys(_clause(entry, name, coding) for entry in entries))
    if not any(clause.role == CASE for clause in clauses):
        raise StudyError(f"{entries[0].place}: {name} has no row whose role is case, so it could have no case.")
    defined = Disease(name, clauses)
    if not defined.codes:
        raise StudyError(f"{entries[0].place}: every code of {name} is also under except; correct one of the two.")
    vocabulary = VOCABULARIES[defined.vocabulary]

    def stated(column: str, meanings: dict[str, str] | None = None, expected: str = "") -> str:
        """What any of the rows say of the whole disease."""
        value = ""
        for place, cells in entries:
            if own := cells.get(column, ""):
                if meanings and not (own := meanings.get(own.lower().removesuffix(".0"), "")):
                    raise StudyError(f"{place}: the {column} of {name} must be {expected}.")
                if value not in ("", own):
                    raise StudyError(f"{place}: {name} has another {column} in an earlier row. Give it only once.")
                value = own
        return value

    category = stated("category", {each: each for each in CATEGORIES}, f"one of {', '.join(CATEGORIES)}")
    counts = {str(n): str(n) for n in range(1, MOST_RECORDS + 1)}
    is_named_by_code = re.match(r"[A-Za-z]\d\w(\W|\d|$)", name)
    usual_title = vocabulary.title(defined.codes) if is_named_by_code else None
    return Disease(
        name,
        clauses,
        category=category or vocabulary.usual_category(defined.codes),
        sex=stated("sex", SEXES, "both, female or male") or "both",
        title=stated("title") or usual_title or name,
        reason=(stated("reason") or "excluded by the study's list") if category == "excluded" else "",
        min_records=int(stated("min_records", counts, f"a whole number from 1 to {MOST_RECORDS}") or 1),
    )


def _clause(entry: Entry, name: str, coding: str) -> Clause:
    place, cells = entry
    vocabulary_name = known_vocabulary(place, cells.get("vocabulary") or coding)
    vocabulary = VOCABULARIES[vocabulary_name]
    if (role := cells.get("role", "").lower() or CASE) not in ROLES:
        raise StudyError(f"{place}: the role of a row of {name} must be case, history or related.")
    text = cells.get("codes", cells["disease"])
    if vocabulary.only_code and cells.get("codes", "") in ("", "NA"):
        text = vocabulary.only_code
    if not text.strip() or not (codes := vocabulary.listed(place, name, text)):
        raise StudyError(f"{place}: {name} has a blank code; fill it in or remove the row.")
    exceptions = cells.get("except", "")
    excepted = vocabulary.listed(place, name, exceptions) + vocabulary.unnamed_in(exceptions) if exceptions else ()
    for word in vocabulary.words_in(exceptions) if vocabulary.has_plain_codes else ():
        if not _overlap(
            vocabulary.codes_meant(word), codes + vocabulary.unnamed_in(text), vocabulary.matches_by_prefix
        ):
            raise StudyError(f"{place}: {word}, under except, is none of that row's codes of {name}; correct it.")
    sources = _sources(place, name, cells.get("sources", ""))
    return Clause(
        codes,
        vocabulary_name,
        excepted,
        sources or (vocabulary.default_source,),
        role,
        names_sources=bool(sources),
        unnamed=vocabulary.unnamed_in(text),
    )


def _overlap(first: Sequence[str], second: Sequence[str], by_prefix: bool) -> bool:
    if not by_prefix:
        return not set(first).isdisjoint(second)
    return any(one.startswith(other) or other.startswith(one) for one in first for other in second)


def known_vocabulary(place: str, text: str) -> str:
    if (name := vocabulary_named(text)) is None:
        raise StudyError(f"{place}: {text} is no vocabulary. There are {', '.join(VOCABULARIES)}.")
    return name


def _sources(place: str, name: str, text: str) -> tuple[str, ...]:
    named = set()
    for part in re.split(r"[,;|+/&]|\b(?:and|or)\b", text):
        words = part.split()
        while words:
            # A source's name may be two words, as "self report".
            n_words = 2 if source_named(" ".join(words[:2])) else 1
            if (source := source_named(" ".join(words[:n_words]))) is None:
                raise StudyError(f"{place}: {words[0]} ({name}) is no source. Write {SOURCES_IN_WORDS}.")
            named.add(source)
            words = words[n_words:]
    return tuple(source for source in SOURCES if source in named)
