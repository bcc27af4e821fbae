"""The rows on which comorbidity is modelled: cohort members, or the stays of a discharge database."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse

from diseasemap_assets.cohort.variables import key
from diseasemap_assets.modelling.design import adjustments
from diseasemap_assets.outcomes.selection import listed_codes, matching_codes
from diseasemap_assets.outcomes.vocabularies import VOCABULARIES
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.ages import DAYS_PER_YEAR
from diseasemap_assets.sources.nis.reader import Stays
from diseasemap_assets.stats.arrays import Array

ICD10 = VOCABULARIES["icd10"]


@dataclass(frozen=True)
class Source:
    present: sparse.csr_array  # rows x diseases
    confounders: Array
    is_female: Array
    fold: Array
    not_comparable: frozenset[str] = frozenset()

    def take(self, rows: Array) -> Source:
        return replace(
            self,
            present=self.present[rows],
            confounders=self.confounders[rows],
            is_female=self.is_female[rows],
            fold=self.fold[rows],
        )


def _presence(records: pl.DataFrame, n_rows: int, diseases: list[str]) -> sparse.csr_array:
    """From records with `row` and `disease`."""
    rows = records["row"].to_numpy().astype(np.int32)
    columns = records["disease"].cast(pl.Enum(diseases)).to_physical().to_numpy().astype(np.int32)
    return sparse.coo_array((np.ones(len(rows), bool), (rows, columns)), (n_rows, len(diseases))).tocsr()


def cohort_source(
    people: pl.DataFrame, first_records: pl.DataFrame, diseases: list[str], confounders: list[str], n_folds: int
) -> Source:
    """A disease is present if it was ever recorded, before entry or after."""
    records = first_records.filter(pl.col("disease").is_in(diseases)).drop_nulls("age_days")
    records = records.join(people.select("member").with_row_index("row"), on="member")
    return Source(
        _presence(records, len(people), diseases),
        adjustments(people, confounders, {}).matrix(people),
        (people["sex"] == "female").to_numpy(),
        people["fold_draw"].to_numpy() % n_folds,
    )


def discharge_source(
    name: str,
    batches: Iterable[Stays],
    codes: Mapping[str, list[str]],
    entry_age_days: pl.Series,
    n_folds: int,
    seed: int,
) -> Source:
    """Stays within the cohort's range of entry ages. `codes` holds each disease's listed codes."""
    youngest, oldest = np.floor(np.array([entry_age_days.min(), entry_age_days.max()]) / DAYS_PER_YEAR)
    kept, present = [], []
    for batch in batches:
        stays = batch.stays.with_row_index("stay").drop_nulls().filter(pl.col("age").is_between(youngest, oldest))
        records = _with_diseases(batch.codes, codes).join(stays.select("stay").with_row_index("row"), on="stay")
        income = pl.col("income").cast(pl.Int8).cast(pl.String).alias(key("income"))
        kept.append(stays.select("age", "sex", income))
        present.append(_presence(records, len(stays), list(codes)))
    if not sum(map(len, kept)):
        raise StudyError(f"The validation source {name} has no complete stay at ages {youngest:.0f} to {oldest:.0f}.")
    stays = pl.concat(kept)
    return Source(
        sparse.vstack(present, "csr"),
        adjustments(stays, ["sex", "income"], {}, age="age").matrix(stays),
        (stays["sex"] == "female").to_numpy(),
        np.random.default_rng(seed).integers(0, n_folds, len(stays), np.int8),
        frozenset(disease for disease in codes if ICD10.lacks_all("cm", codes[disease])),
    )


def _with_diseases(records: pl.DataFrame, codes: Mapping[str, list[str]]) -> pl.DataFrame:
    """A row for each record and each disease that its code, as written, belongs to."""
    written = records["code"].unique()
    spellings = pl.DataFrame({"written": written, "code": ICD10.spelled(written.str.strip_chars())})
    matches = matching_codes(listed_codes(codes), spellings["code"], ICD10).join(spellings, on="code")
    return records.join(matches.select("disease", code="written"), on="code")
