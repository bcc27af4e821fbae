"""Reads phecodes 1.2 and phecodeX, from the files that the PheWAS group publishes."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import polars as pl

from diseasemap_assets.declarations.list_settings import PublishedLists
from diseasemap_assets.declarations.text import counted, first_few
from diseasemap_assets.outcomes.disease import CASE, RELATED, Clause, CodeMap, Disease
from diseasemap_assets.outcomes.vocabularies import VOCABULARIES, vocabulary_named
from diseasemap_assets.outcomes.vocabularies.icd_records import edition_by_spelling
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.files.cells import SEX_SPELLINGS
from diseasemap_assets.sources.files.headers import plain
from diseasemap_assets.sources.files.tabular import Table, open_table

from .own import ReadList, usable_name

CODE_COLUMNS = ("icd", "code", "icd10", "icd10cm", "icd9", "icd9cm", "icd_code")
# What a file can say of each phecode, and the names of the columns that say it.
FACTS = {
    "title": ("phecode_string", "phenotype", "description", "phecode_str"),
    "category": ("category_string", "phecode_category", "category", "group"),
    "sex": ("sex",),
    "exclusions": ("phecode_exclude_range", "exclude_range", "excl_phecodes"),
    "rolls_up": ("rollup",),
}


class Pair(NamedTuple):
    vocabulary: str
    code: str


@dataclass
class Phecodes:
    """What the files say between them."""

    own_codes: dict[str, set[Pair]] = field(default_factory=lambda: defaultdict(set))
    facts: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    maps: dict[str, CodeMap] = field(default_factory=dict)  # by vocabulary
    remarks: list[str] = field(default_factory=list)


def read_phecodes(files: list[Path], settings: PublishedLists) -> ReadList:
    """`files` are the maps, and then the info and roll-up files if the settings name them."""
    phecodes, others = Phecodes(), iter(files[len(settings.maps) :])
    if settings.info:
        _read_facts(_open(next(others)), phecodes)
    described = set(phecodes.facts)
    for path in files[: len(settings.maps)]:
        _read_map(_open(path), phecodes)
    if settings.info:
        _account_for_info(described, phecodes, files[len(settings.maps)])
    stated_parents = _read_rollup(next(others)) if settings.rollup else {}

    codes: dict[str, set[Pair]] = defaultdict(set)
    split = set()  # those that have a part at the level that is fitted, or nearer to it
    for phecode, own in phecodes.own_codes.items():
        holders = stated_parents.get(phecode) or set(_with_ancestors(phecode, phecodes))
        fitted_depth = max((_depth(each) for each in holders if _depth(each) <= settings.level), default=0)
        split |= {each for each in holders if _depth(each) < fitted_depth}
        for holder in holders | {phecode}:
            codes[holder] |= own
    ranges = ExclusionRanges(codes)
    diseases = []
    for phecode in sorted(codes):
        facts = phecodes.facts[phecode]
        related = ranges.codes_in(facts.get("exclusions", "")) - codes[phecode]
        is_at_level = _depth(phecode) <= settings.level and phecode not in split
        diseases.append(
            Disease(
                phecode,
                (*_clauses(codes[phecode], CASE, phecodes), *_clauses(related, RELATED, phecodes)),
                category=facts.get("category", "unknown").lower(),
                sex=SEX_SPELLINGS.get(facts.get("sex", "").lower(), "both"),
                title=facts.get("title", phecode),
                reason="" if is_at_level else f"the atlases take phecodes of one level ({settings.level})",
                min_records=settings.min_records,
                is_only_counted=not is_at_level,
            )
        )
    return ReadList(diseases, phecodes.remarks)


def _open(path: Path) -> Table:
    return open_table(path, lambda name: name in ("phecode", "phecode_unrolled"), "a column named phecode")


def _spelled(phecode: str) -> str:
    """A file that has been through a spreadsheet has 8.5 for 008.5. Phecodes are text, so nothing else is changed."""
    whole, point, decimals = usable_name(phecode).partition(".")
    return (whole.zfill(3) if whole.isdigit() else whole) + point + decimals


def _depth(phecode: str) -> int:
    return len(phecode.partition(".")[2])


def _read_facts(table: Table, phecodes: Phecodes) -> None:
    """The first file that states a fact settles it."""
    columns = {fact: column for fact, names in FACTS.items() if (column := table.find(*names))}
    key = table.require("phecode")
    cells = table.read([key, *columns.values()])
    rows = pl.DataFrame({"phecode": cells.text(key)} | {fact: cells.text(name) for fact, name in columns.items()})
    for row in rows.drop_nulls("phecode").unique("phecode", keep="first").iter_rows(named=True):
        phecode = _spelled(row.pop("phecode"))
        phecodes.facts[phecode] = {fact: value for fact, value in row.items() if value} | phecodes.facts[phecode]


def _read_map(table: Table, phecodes: Phecodes) -> None:
    _read_facts(table, phecodes)
    key, code = table.require("phecode"), table.require(*CODE_COLUMNS)
    stated = table.find("vocabulary_id", "vocabulary", "flag")
    if not stated and not vocabulary_named(code):
        raise StudyError(
            f"{table.path} does not say whether its codes are ICD-10 or ICD-9; add a column vocabulary_id."
        )
    cells = table.read([key, code, *filter(None, [stated])])
    names = cells.text(stated) if stated else pl.repeat(code, len(cells), eager=True)
    is_icd = pl.Series([vocabulary_named(name or "") in ("icd10", "icd9") for name in names], dtype=pl.Boolean)
    cells.refuse(stated or code, ~is_icd, "not ICD-10 or ICD-9", "Use a map of ICD codes to phecodes")

    mapped: dict[str, set[str]] = defaultdict(set)
    passed_over = []
    for phecode, text, name in zip(cells.text(key), cells.text(code).fill_null(""), names, strict=True):
        vocabulary = vocabulary_named(name) or ""
        if phecode and (normal := VOCABULARIES[vocabulary].normalise(text)):
            mapped[vocabulary].add(normal)
            phecodes.own_codes[_spelled(phecode)].add(Pair(vocabulary, normal))
        else:
            passed_over.append(text)
    if passed_over:
        phecodes.remarks.append(
            f"Rows of {table.path.name} that have no phecode, or no single diagnosis code, are not used "
            f"({counted(len(passed_over), 'row')}, such as {passed_over[0] or 'a blank one'})."
        )
    for vocabulary, codes in mapped.items():
        if vocabulary in phecodes.maps:
            words = VOCABULARIES[vocabulary].in_words
            raise StudyError(f"{phecodes.maps[vocabulary].file} and {table.path} both map {words}; name only one.")
        edition = _edition(codes, set(names)) if vocabulary == "icd10" else None
        phecodes.maps[vocabulary] = CodeMap(frozenset(codes), str(table.path), edition)


def _edition(codes: set[str], names: set[str]) -> str:
    says_cm = any(re.search("10_?cm", plain(name)) for name in names)
    return "cm" if says_cm else edition_by_spelling([(code, 1) for code in codes])


def _account_for_info(described: set[str], phecodes: Phecodes, info: Path) -> None:
    undescribed = sorted(set(phecodes.own_codes) - described)
    if len(undescribed) > len(phecodes.own_codes) / 2:
        raise StudyError(f"{info} has few of the map's phecodes, so it may be of another version. Name the map's own.")
    if undescribed:
        phecodes.remarks.append(
            f"{info.name} lacks {counted(len(undescribed), 'phecode')} of the map "
            f"({first_few(undescribed, 3)}), whose sex is then taken from the data."
        )


def _read_rollup(path: Path) -> dict[str, set[str]]:
    table = _open(path)
    own, holder = table.require("code", "phecode"), table.require("phecode_unrolled")
    cells = table.read([own, holder])
    holders = defaultdict(set)
    for phecode, parent in (
        pl.DataFrame({"own": cells.text(own), "holder": cells.text(holder)}).drop_nulls().iter_rows()
    ):
        holders[_spelled(phecode)].add(_spelled(parent))
    return holders


def _with_ancestors(phecode: str, phecodes: Phecodes) -> Iterator[str]:
    """Each decimal less is a parent. One that its file marks as not rolling up is no part of its parent."""
    while True:
        facts = phecodes.facts.get(phecode)
        if facts is not None:
            yield phecode
        if "." not in phecode or (facts or {}).get("rolls_up") in ("0", "0.0"):
            return
        phecode = phecode[:-1].removesuffix(".")


def _clauses(pairs: set[Pair], role: str, phecodes: Phecodes) -> Iterator[Clause]:
    for vocabulary, code_map in sorted(phecodes.maps.items()):
        if codes := tuple(sorted(code for own, code in pairs if own == vocabulary)):
            yield Clause(codes, vocabulary, role=role, code_map=code_map)


class ExclusionRanges:
    """Version 1.2's, as in "249-250.99, 790.2"."""

    def __init__(self, codes: dict[str, set[Pair]]) -> None:
        self._codes = codes
        self._in_order = sorted((phecode for phecode in codes if re.fullmatch(r"[\d.]+", phecode)), key=float)

    def codes_in(self, ranges: str) -> set[Pair]:
        found: set[Pair] = set()
        for first, last in re.findall(r"(\d+(?:\.\d+)?)(?:\s*-\s*(\d+(?:\.\d+)?))?", ranges):
            start = bisect_left(self._in_order, float(first), key=float)
            end = bisect_right(self._in_order, float(last or first), key=float)
            found = found.union(*(self._codes[phecode] for phecode in self._in_order[start:end]))
        return found
