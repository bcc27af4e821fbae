"""Gives each cell of the files its vocabulary, its source, and its codes in their normal spelling."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from diseasemap_assets.sources.code_columns import CodeColumn
from diseasemap_assets.sources.findings import Findings
from diseasemap_assets.sources.kinds import Wanted
from diseasemap_assets.study.release_settings import ReleaseSettings

from .vocabularies import VOCABULARIES, vocabulary_named
from .vocabularies.icd_records import EITHER, NO_CODE, OTHER, READ, edition_of, recognised_codes, refuse_guesses

UNSTATED = "unstated"  # it is ICD-10 or ICD-9, as its spelling shows
SOURCES_WITH_POSITIONS = ["hospital", "death"]
FOUND = pl.Schema({"row": pl.UInt32(), "vocabulary": pl.String(), "code": pl.String()})


class Coded(NamedTuple):
    # A row for each code of each `cell` of each `column`, with `vocabulary`, `source`, `is_primary` and `n`.
    meanings: pl.DataFrame
    edition: str  # of ICD-10: "who" or "cm"


def code_cells(columns: list[CodeColumn], settings: ReleaseSettings, wanted: Wanted, findings: Findings) -> Coded:
    cells = pl.concat(each.cells.with_columns(column=position) for position, each in enumerate(columns))
    cells = cells.rename({"code": "text", "vocabulary": "stated"}).with_row_index("row")
    to_read_as = {stated: _to_read_as(stated, settings.coding, wanted) for stated in cells["stated"].unique()}
    cells = cells.with_columns(read_as=pl.Series([to_read_as[stated] for stated in cells["stated"]], dtype=pl.String))
    found = pl.concat([FOUND.to_frame(), *_codes_found(cells)])
    meanings = cells.join(found, on="row", maintain_order="left")

    if settings.vocabulary is None and (wanted.reads(vocabulary="icd10") or wanted.reads(vocabulary="icd9")):
        for (position,), own in meanings.partition_by("column", as_dict=True).items():
            unplaced = (pl.col("vocabulary") == NO_CODE) & pl.col("read_as").is_in(["icd10", "icd9"])
            doubtful = own.filter((pl.col("read_as") == UNSTATED) | unplaced)
            refuse_guesses(columns[position].place, _n_records(doubtful), int(own["n"].sum()))
    _count_losses(meanings, int(cells["n"].sum()), findings)

    meanings = meanings.with_columns(pl.col("vocabulary").replace({EITHER: settings.vocabulary or "icd10"}))
    meanings = _with_defaults(meanings.filter(pl.col("vocabulary").is_in(list(VOCABULARIES))))
    edition = settings.icd10 or edition_of(meanings.filter(vocabulary="icd10", source="hospital"))
    if edition == "cm" and not settings.icd10:
        findings.remarks.append('The codes are ICD-10-CM. If they are not, set icd10 = "who" in release.toml.')
    return Coded(meanings.select("column", "cell", "vocabulary", "code", "source", "is_primary", "n"), edition)


def _to_read_as(stated: str | None, coding: str, wanted: Wanted) -> str:
    named = vocabulary_named(stated) if stated else None
    if coding != "icd10":  # every record is in that coding, unless a definition asks for the one that it states
        return named if named and wanted.reads(vocabulary=named) else coding
    return (named or OTHER) if stated else UNSTATED


def _codes_found(cells: pl.DataFrame) -> Iterator[pl.DataFrame]:
    for (read_as,), own in cells.partition_by("read_as", as_dict=True).items():
        texts = own.group_by("text").agg(pl.sum("n"))
        if read_as == UNSTATED:
            codes = [recognised_codes(text) for text in texts["text"]]
        elif read_as == OTHER:
            codes = [[(OTHER, "")]] * len(texts)
        else:
            spelled = VOCABULARIES[read_as].recorded(texts["text"], texts["n"])
            codes = [[(read_as, code) for code in each] or [(NO_CODE, "")] for each in spelled]
        of_text = dict(zip(texts["text"], codes, strict=True))
        rows = [(row, *code) for row, text in own.select("row", "text").iter_rows() for code in of_text[text]]
        yield pl.DataFrame(rows, FOUND, orient="row")


def _n_records(meanings: pl.DataFrame) -> Counter[str]:
    return Counter(dict(meanings.group_by("vocabulary").agg(pl.sum("n")).iter_rows()))


def _count_losses(meanings: pl.DataFrame, n_in_all: int, findings: Findings) -> None:
    n_records = _n_records(meanings)
    findings.count("Further codes found in cells that hold several", n_records.total() - n_in_all)
    others = "Records left out because their vocabulary is not stated or not known"
    findings.count(others, n_records[OTHER] + n_records[READ], "settings")
    by_vocabulary = meanings.with_columns(pl.col("read_as").replace(UNSTATED, "icd10")).sort("read_as")
    for (name,), own in by_vocabulary.filter(pl.col("read_as") != OTHER).partition_by("read_as", as_dict=True).items():
        finding = f"Records left out because their code could not be placed in {VOCABULARIES[name].in_words}"
        findings.count_lost(finding, _n_records(own)[NO_CODE], int(own["n"].sum()))


def _with_defaults(meanings: pl.DataFrame) -> pl.DataFrame:
    """A hospital record is primary only if it is marked so. A source that has no positions has only primary records."""
    default_sources = {name: each.default_source for name, each in VOCABULARIES.items()}
    source = pl.coalesce("source", pl.col("vocabulary").replace_strict(default_sources, return_dtype=pl.String))
    is_marked = pl.col("is_primary").fill_null((source != "hospital") | (pl.col("vocabulary") == "opcs4"))
    return meanings.with_columns(source=source, is_primary=is_marked | ~source.is_in(SOURCES_WITH_POSITIONS))
