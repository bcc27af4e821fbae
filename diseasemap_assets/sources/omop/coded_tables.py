"""The coded records of an OMOP release: conditions, procedures, diagnoses among the observations, and causes of death.

A row gives its code as the site recorded it and, if a definition reads SNOMED, its standard concept too.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.code_columns import CodeColumn
from diseasemap_assets.sources.files.cells import Cells
from diseasemap_assets.sources.files.long_tables import LongTable
from diseasemap_assets.sources.files.tabular import Table
from diseasemap_assets.sources.findings import LARGE_SHARE
from diseasemap_assets.sources.ids import people_in
from diseasemap_assets.sources.kinds import DEATHS, Wanted
from diseasemap_assets.sources.records import CONCEPT_NAMES, STAY_DAYS, record_days, stay_days, stay_names

from .dictionary import Dictionary
from .warehouse import Warehouse, concept_ids, has_concept

ICD = r"(?i)^(ICD10(CM|GM)?|ICD9CM|CIM10|KCD7)$"
OTHER_CLASSIFICATIONS = r"(?i)^(OPCS4|Read|CTV3)$"
SNOMED_SHAPE = r"^\d{6,18}(\.0)?$"


@dataclass(frozen=True)
class Layout:
    prefix: str  # of its columns' names
    date: str
    # Where a row can be of any kind, a code with no concept is taken only if it has this shape, and so this vocabulary.
    shape: str | None = None
    vocabulary: str | None = None
    source: str | None = None


CONDITIONS = Layout("condition", "condition_start_date")
OBSERVATIONS = Layout("observation", "observation_date", r"^[A-Z]\d\d\.\d\w{0,3}$", "ICD10")
PROCEDURES = Layout("procedure", "procedure_date", r"^[A-Z]\d\d\.?\d?$", "OPCS4")
CAUSES = Layout("cause", "death_date", source="death")


class CodedTables:
    def __init__(self, warehouse: Warehouse, ids: pl.Series, wanted: Wanted) -> None:
        self._warehouse, self._ids, self._wanted = warehouse, ids, wanted
        self._dictionary = Dictionary(warehouse)
        self._reads_snomed = bool(wanted.reads(vocabulary="snomed"))
        self._concepts: list[pl.Series] = []
        self._stay_days = [STAY_DAYS.to_frame()]
        self.codes = list(self._read_all())

    @property
    def stay_days(self) -> pl.DataFrame:
        return pl.concat(self._stay_days)

    @property
    def concept_names(self) -> pl.DataFrame:
        return self._dictionary.names(pl.concat(self._concepts)) if self._concepts else CONCEPT_NAMES.to_frame()

    def _read_all(self) -> Iterator[CodeColumn]:
        layouts = {"condition_occurrence": CONDITIONS, "observation": OBSERVATIONS}
        if any(not kind.vocabulary.startswith("icd") and kind != DEATHS for kind in self._wanted.kinds):
            layouts["procedure_occurrence"] = PROCEDURES
        if any(kind.source == "death" and kind != DEATHS for kind in self._wanted.kinds):
            layouts[self._warehouse.death_table] = CAUSES
        for name, layout in layouts.items():
            for table in self._warehouse.tables(name):
                if codes := self._read(table, layout):
                    yield codes.as_causes_of_death(self._warehouse.findings) if layout is CAUSES else codes

    def _read(self, table: Table, layout: Layout) -> CodeColumn | None:
        own = table.find(f"{layout.prefix}_source_concept_id")
        text = table.find(f"{layout.prefix}_source_value")
        standard = table.find(f"{layout.prefix}_concept_id") if self._reads_snomed else None
        if not (text or standard or (own and "concept" in self._warehouse.files)):
            if layout is CONDITIONS:
                raise StudyError(f"{table.path} has no ICD codes: add condition_source_value, or the concept table.")
            return None
        key, date = table.require("person_id"), table.require(layout.date)
        status, kind = (table.find(f"{layout.prefix}_{name}_concept_id") for name in ("status", "type"))
        visit = table.find("visit_occurrence_id") if self._wanted.repeated else None
        rows = LongTable(table, [key, date, own, text, standard, status, kind, visit])
        person, day = people_in(rows, key, self._ids), rows.each(date, record_days)
        if visit:
            self._stay_days.append(stay_days(person, day, rows.each(visit, stay_names)))

        cells = rows.combinations(own, text, standard, status, kind)
        is_marked = has_concept(cells, [status, kind], self._warehouse.settings.primary_concepts)
        has_position = layout in (CONDITIONS, OBSERVATIONS)
        of_all = {"source": layout.source or self._sources(cells, kind), "is_primary": is_marked | (not has_position)}
        recorded = self._as_recorded(cells, own, text, layout)
        codes: list[dict[str, Any]] = [recorded.select("code", "vocabulary").to_dict() | of_all]
        if self._reads_snomed:
            self._concepts += [concept_ids(cells, standard), recorded.filter(vocabulary="SNOMED")["concept"]]
            snomed = self._dictionary.snomed_codes(concept_ids(cells, standard))
            codes.append({"code": snomed, "vocabulary": "SNOMED"} | of_all)
        column = CodeColumn.of_distinct(cells.place(text or own or standard or ""), person, cells, day, *codes)
        if layout is CONDITIONS:
            self._count_losses(column, cells.by_row(recorded["concept"] != 0))
        return column

    def _as_recorded(self, cells: Cells, own: str | None, text_column: str | None, layout: Layout) -> pl.DataFrame:
        """The source concept gives the code. The source text does if there is none, or beside one of another code."""
        concepts = self._dictionary.look_up(concept_ids(cells, own))
        concepts = concepts.with_columns(text=cells.text(text_column) if text_column else pl.lit(None, pl.String))
        text, code, vocabulary = pl.col("text"), pl.col("code"), pl.col("vocabulary")
        is_icd, is_classified = vocabulary.str.contains(ICD), vocabulary.str.contains(OTHER_CLASSIFICATIONS)
        is_other_code = ~is_icd & ~is_classified & (text.str.head(3) != code.str.head(3))
        is_from_text = code.is_null() | is_other_code.fill_null(False)
        by_shape = pl.when(text.str.contains(layout.shape)).then(pl.lit(layout.vocabulary)) if layout.shape else None
        of_text = pl.when(text.str.contains(SNOMED_SHAPE)).then(pl.lit("SNOMED")).otherwise(by_shape)
        recorded = concepts.with_columns(
            code=pl.when(is_from_text).then(text).otherwise(code),
            vocabulary=pl.when(is_from_text).then(of_text).otherwise(vocabulary),
        )
        if not layout.shape:
            return recorded
        # Procedures are read for some lists only, so they must not add to the diagnoses.
        is_of_use = (
            is_classified | (is_icd & (layout is not PROCEDURES)) | ((vocabulary == "SNOMED") & self._reads_snomed)
        )
        return recorded.with_columns(code=pl.when(is_of_use).then(code))

    def _sources(self, cells: Cells, type_column: str | None) -> pl.Series:
        by_type = {concept: name for name, own in self._warehouse.settings.sources.items() for concept in own}
        return concept_ids(cells, type_column).replace_strict(by_type, default=None, return_dtype=pl.String)

    def _count_losses(self, column: CodeColumn, has_source_concept: pl.Series) -> None:
        n_rows = len(column.rows)
        self._warehouse.findings.count_lost("Records left out because they have no code", column.n_without_code, n_rows)
        has_code = column.rows["cell"].is_in(column.cells["cell"].implode())
        if (n_unknown := (has_source_concept & ~has_code).sum()) > LARGE_SHARE * n_rows:
            raise StudyError(
                f"{column.place}: {n_unknown:,} records have no source value, and a source concept that the concept "
                "table lacks. That table may be cut off; copy or export it again."
            )
