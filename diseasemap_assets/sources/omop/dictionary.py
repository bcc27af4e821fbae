"""OMOP's concepts: the code and vocabulary of each, and their ancestors."""

from functools import cached_property, partial

import polars as pl

from diseasemap_assets.sources.files.cells import without_point_zero
from diseasemap_assets.sources.records import CONCEPT_NAMES

from .warehouse import Warehouse, concept_ids, has_concept

CONCEPTS = pl.Schema({"concept": pl.Int64(), "vocabulary": pl.String(), "code": pl.String()})
LINEAGE = pl.Schema({"ancestor": pl.Int64(), "concept": pl.Int64()})
# Before a number in a list, these say whether it is a SNOMED code or the id of a concept.
AS_CODE, AS_ID = "sct:", "omop:"
IS_SNOMED = pl.col("vocabulary").str.to_uppercase().str.starts_with("SNOMED")


class Dictionary:
    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse = warehouse

    @cached_property
    def _concepts(self) -> pl.DataFrame:
        parts = [CONCEPTS.to_frame()]
        for table in self._warehouse.tables("concept"):
            key, vocabulary, code = map(table.require, ("concept_id", "vocabulary_id", "concept_code"))
            cells = table.read([key, vocabulary, code])
            parts.append(
                pl.select(concept=concept_ids(cells, key), vocabulary=cells.text(vocabulary), code=cells.text(code))
            )
        concepts = pl.concat(parts).filter(pl.col("concept") != 0).unique("concept")
        return concepts.with_columns(
            code=pl.when(IS_SNOMED).then(without_point_zero(concepts["code"])).otherwise("code")
        )

    def look_up(self, concepts: pl.Series) -> pl.DataFrame:
        """CONCEPTS, with nulls for one that the concept table lacks."""
        return concepts.to_frame("concept").join(self._concepts, on="concept", how="left", maintain_order="left")

    def snomed_codes(self, concepts: pl.Series) -> pl.Series:
        """A standard concept whose SNOMED code is not known goes by its id."""
        by_id = pl.when(pl.col("concept") != 0).then(AS_ID + pl.col("concept").cast(pl.String))
        return self.look_up(concepts).select(pl.when(IS_SNOMED).then("code").otherwise(by_id)).to_series()

    def names(self, recorded: pl.Series) -> pl.DataFrame:
        """CONCEPT_NAMES of these concepts. A list may give SNOMED codes or ids, so a number that is both is marked."""
        if self._concepts.is_empty():
            remark = (
                "There is no concept table, so a listed SNOMED code matches only a source value. Concept ids match."
            )
            self._warehouse.findings.remarks.append(remark)
        lineage = self._lineage(recorded.filter(recorded != 0).unique())
        ancestors = self.look_up(lineage["ancestor"]).select(
            pl.col("concept").cast(pl.String).alias("id"),
            snomed_code=pl.when(IS_SNOMED).then("code"),
            code=self.snomed_codes(lineage["concept"]),
        )
        spellings = [pl.col("id"), AS_ID + pl.col("id"), pl.col("snomed_code"), AS_CODE + pl.col("snomed_code")]
        names = pl.concat(ancestors.select(spelling.alias("name"), "code") for spelling in spellings)

        snomed = self._concepts.filter(IS_SNOMED).with_columns(pl.col("concept").cast(pl.String))
        others = snomed.filter(pl.col("concept") != pl.col("code"))
        both = others.filter(pl.col("code").is_in(others["concept"].implode()))["code"]
        names = names.drop_nulls().unique().sort(pl.all())
        return names.with_columns(is_ambiguous=pl.col("name").is_in(both.implode())).cast(CONCEPT_NAMES)

    def _lineage(self, concepts: pl.Series) -> pl.DataFrame:
        """Each concept is among its own ancestors."""
        parts = [pl.DataFrame({"ancestor": concepts, "concept": concepts}).cast(LINEAGE)]
        for table in self._warehouse.tables("concept_ancestor"):
            ancestor, descendant = map(table.require, ("ancestor_concept_id", "descendant_concept_id"))
            is_recorded = partial(has_concept, columns=[descendant], concepts=concepts.to_list())
            cells = table.read([ancestor, descendant], where=is_recorded)
            parts.append(pl.select(ancestor=concept_ids(cells, ancestor), concept=concept_ids(cells, descendant)))
        if len(parts) == 1:
            remark = "There is no concept_ancestor table, so a listed SNOMED concept matches none of its descendants."
            self._warehouse.findings.remarks.append(remark)
        return pl.concat(parts).unique()
