"""The rows on which comorbidity is modelled: cohort members, or the stays of a discharge database."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse

from diseasemap_assets.cohort.variables import key
from diseasemap_assets.modelling.design import adjustments
from diseasemap_assets.outcomes.disease import Clause, Disease
from diseasemap_assets.outcomes.matching import CodeIndex
from diseasemap_assets.outcomes.outcome import Outcomes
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
    people: pl.DataFrame, outcomes: Outcomes, diseases: list[str], confounders: list[str], n_folds: int
) -> Source:
    """A disease is present if a case row matches any record, before entry or after."""
    records = pl.concat(
        pl.select(member=pl.Series(outcomes.people_with(name), dtype=pl.UInt32)).with_columns(
            disease=pl.lit(name, pl.Enum(diseases))
        )
        for name in diseases
    )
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
    diseases: list[Disease],
    entry_age_days: pl.Series,
    n_folds: int,
    seed: int,
) -> Source:
    """Stays within the cohort's range of entry ages. Only hospital case rows in ICD-10 can match them."""
    clauses = {
        disease.name: [row for row in disease.cases if row.vocabulary == "icd10" and "hospital" in row.sources]
        for disease in diseases
    }
    youngest, oldest = np.floor(np.array([entry_age_days.min(), entry_age_days.max()]) / DAYS_PER_YEAR)
    kept, present = [], []
    for batch in batches:
        stays = batch.stays.with_row_index("stay").drop_nulls().filter(pl.col("age").is_between(youngest, oldest))
        records = _with_diseases(batch.codes, clauses).join(stays.select("stay").with_row_index("row"), on="stay")
        income = pl.col("income").cast(pl.Int8).cast(pl.String).alias(key("income"))
        kept.append(stays.select("age", "sex", income))
        present.append(_presence(records, len(stays), list(clauses)))
    if not sum(map(len, kept)):
        raise StudyError(f"The validation source {name} has no complete stay at ages {youngest:.0f} to {oldest:.0f}.")
    stays = pl.concat(kept)
    return Source(
        sparse.vstack(present, "csr"),
        adjustments(stays, ["sex", "income"], {}, age="age").matrix(stays),
        (stays["sex"] == "female").to_numpy(),
        np.random.default_rng(seed).integers(0, n_folds, len(stays), np.int8),
        frozenset(name for name, own in clauses.items() if all(ICD10.lacks_all("cm", row.codes) for row in own)),
    )


def _with_diseases(records: pl.DataFrame, clauses: Mapping[str, list[Clause]]) -> pl.DataFrame:
    """A row for each record and each disease that its code, as written, belongs to."""
    written = records["code"].unique()
    normal = pl.Series([ICD10.normalise(code.strip()) for code in written], dtype=pl.String)
    index = CodeIndex(ICD10, normal.drop_nulls())
    pairs = [(name, code) for name, own in clauses.items() for code in set().union(*map(index.matching, own))]
    matches = pl.DataFrame(pairs, {"disease": pl.String, "normal": pl.String}, orient="row")
    return records.join(matches.join(pl.DataFrame({"code": written, "normal": normal}), on="normal"), on="code")
