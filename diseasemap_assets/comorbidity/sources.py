"""The rows on which comorbidity is modelled: cohort members, or the stays of a discharge database."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse

from ..biomarkers.panel import with_confounders
from ..errors import StudyError
from ..flow import apply_exclusions
from ..outcomes.vocabularies import icd10
from ..queries import Database
from ..rows import Rows
from ..sources.nis import Stays
from ..stats.arrays import Array
from ..terms import DAYS_PER_YEAR, adjustments, matrix
from ..variables import key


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


def _indicators(rows: pl.Series, disease: pl.Series, n_rows: int, diseases: list[str]) -> sparse.csr_array:
    columns = disease.cast(pl.Enum(diseases)).to_physical().to_numpy().astype(np.int32)
    present = sparse.coo_array(
        (np.ones(len(rows), bool), (rows.to_numpy().astype(np.int32), columns)), (n_rows, len(diseases))
    )
    return present.tocsr()


def _source(people: pl.DataFrame, present: sparse.csr_array, age: str, confounders: list[str], fold: Array) -> Source:
    terms = adjustments(people, confounders, {}, age=age)
    columns = matrix(terms) if terms else np.empty((len(people), 0))
    return Source(present, columns, (people["sex"] == "female").to_numpy(), fold)


def cohort_sources(
    cohort: pl.DataFrame,
    variables: pl.DataFrame,
    first_records: pl.DataFrame,
    diseases: list[str],
    confounders: list[str],
    n_folds: int,
    test_share: float,
) -> tuple[dict[str, Source], Rows]:
    """The whole cohort and its test set, with the participant flow."""
    people, exclusions = with_confounders(cohort, variables, confounders)
    people, flow = apply_exclusions(people, "comorbidity", "Cohort", exclusions, "Comorbidity population")
    records = first_records.filter(pl.col("disease").is_in(diseases), pl.col("age_days").is_not_null())
    records = records.join(people.select("member").with_row_index("row"), on="member")
    present = _indicators(records["row"], records["disease"], len(people), diseases)
    whole = _source(people, present, "entry_age_days", confounders, people["fold_draw"].to_numpy() % n_folds)
    return {"cohort": whole, "cohort_test": whole.take(people["split_draw"].to_numpy() < test_share)}, flow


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
    listed = pl.DataFrame(
        [(disease, code) for disease in codes for code in codes[disease]], ["disease", "code"], orient="row"
    )
    kept, present = [], []
    for batch in batches:
        stays = batch.stays.with_row_index("stay").drop_nulls().filter(pl.col("age").is_between(youngest, oldest))
        spellings = [(written, icd10.normalise(written.strip())) for written in batch.codes["code"].unique()]
        recorded = pl.DataFrame(spellings, {"written": pl.String, "code": pl.String}, orient="row")
        matches = Database(listed=listed, recorded=recorded).query("disease_codes", by_prefix=True)
        matches = matches.join(recorded, on="code").select("disease", code="written")
        records = batch.codes.join(matches, on="code").join(stays.select("stay").with_row_index("row"), on="stay")
        kept.append(stays.select("age", "sex", pl.col("income").cast(pl.Int8).cast(pl.String).alias(key("income"))))
        present.append(_indicators(records["row"], records["disease"], len(stays), list(codes)))
    if not sum(map(len, kept)):
        raise StudyError(f"The validation source {name} has no complete stay at ages {youngest:.0f} to {oldest:.0f}.")
    stays = pl.concat(kept)
    fold = np.random.default_rng(seed).integers(0, n_folds, len(stays), np.int8)
    lacking = frozenset(disease for disease in codes if icd10.lacks_all("cm", codes[disease]))
    return replace(
        _source(stays, sparse.vstack(present, "csr"), "age", ["sex", "income"], fold), not_comparable=lacking
    )
