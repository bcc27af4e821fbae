"""Each disease's follow-up and cases: the first primary diagnosis in its chapter, cut short by cancer."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from .. import icd10
from ..queries import Database
from ..settings import RiskFactorSettings
from ..sources.records import ICD9_CANCER
from ..stats.arrays import Array
from ..terms import in_days
from .population import Design

FitKey = tuple[str, str]  # disease and sex


@dataclass(frozen=True)
class Outcome:
    """Follow-up for each row of one sex's design, from `delay` days after entry. Those left out have none."""

    sex: str
    exit: Array
    cases: Array
    n_participants: int
    delay: int = 0


def _records_database(
    cohort: pl.DataFrame, diagnoses: pl.DataFrame, is_labels: bool, **others: pl.DataFrame
) -> Database:
    """The diagnoses with each code's chapter, and the table of cancers."""
    recorded = diagnoses["code"].unique().to_list()
    codes = pl.DataFrame(
        [
            (code, code, False)
            if is_labels
            else (code, icd10.chapter(code), code == ICD9_CANCER or icd10.is_cancer(code))
            for code in recorded
        ],
        {"code": pl.String, "chapter": pl.String, "is_cancer": pl.Boolean},
        orient="row",
    )
    database = Database(cohort=cohort.select("member", "entry_age_days"), diagnoses=diagnoses, codes=codes, **others)
    database.keep("cancers")
    return database


def prior_cancer(cohort: pl.DataFrame, diagnoses: pl.DataFrame, is_labels: bool) -> pl.Series:
    """The members with a cancer on or before entry."""
    return _records_database(cohort, diagnoses, is_labels).query("prior_cancer")["member"]


class Outcomes:
    def __init__(
        self,
        cohort: pl.DataFrame,
        diagnoses: pl.DataFrame,
        diseases: pl.DataFrame,
        disease_codes: pl.DataFrame,
        settings: RiskFactorSettings,
        is_labels: bool,
    ) -> None:
        self.database = _records_database(cohort, diagnoses, is_labels, disease_codes=disease_codes)
        self.database.keep("candidates", {"is_primary_only": settings.position == "primary"})
        self.exit = cohort["exit_age_days"].to_numpy()
        self.censor_at_cancer, self.is_labels = settings.censor_at_cancer, is_labels
        self.listed = {
            name: codes.split("|" if is_labels else " ")
            for name, codes in diseases.select("disease", "codes").iter_rows()
        }
        self.recorded = dict(disease_codes.group_by("disease").agg("code").iter_rows())

    def of(
        self,
        fits: Iterable[FitKey],
        designs: Mapping[str, Design],
        rivals: Mapping[FitKey, frozenset[str]] | None = None,
        landmark: float = 0,
    ) -> Iterator[tuple[FitKey, Outcome]]:
        """`rivals` names diseases whose diagnoses end a fit's follow-up as those of its own chapter do."""
        # Fits with the same rules share their follow-up, so one query serves them all.
        groups = defaultdict(list)
        for key in fits:
            groups[(*self._rules(key[0]), (rivals or {}).get(key, frozenset()))].append(key)
        delay = in_days(landmark)
        for (chapters, own_categories, rival_diseases), keys in groups.items():
            stops = self.database.query(
                "first_in_chapter",
                chapters=list(chapters),
                other_codes=sorted({code for disease in rival_diseases for code in self.recorded.get(disease, [])}),
                own_categories=list(own_categories),
                censor_at_cancer=self.censor_at_cancer,
                diseases=[disease for disease, _ in keys],
            )
            stop = self.exit.copy()
            stop[stops["member"].to_numpy()] = stops["age_days"].to_numpy()
            cases = stops.drop_nulls("disease").partition_by("disease", as_dict=True)
            for sex in sorted({sex for _, sex in keys}):
                design = designs[sex]
                exit_ = np.maximum(stop[design.members], design.entry + delay)
                is_at_risk = exit_ > design.entry + delay
                row_of = np.full(len(stop), -1, np.int32)
                row_of[design.members[is_at_risk]] = np.flatnonzero(is_at_risk)
                for disease in (disease for disease, own_sex in keys if own_sex == sex):
                    rows = row_of[cases[(disease,)]["member"].to_numpy()] if (disease,) in cases else row_of[:0]
                    yield (disease, sex), Outcome(sex, exit_, np.sort(rows[rows >= 0]), int(is_at_risk.sum()), delay)

    def _rules(self, disease: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The disease's chapters, and its own cancer categories."""
        codes = self.listed[disease]
        if self.is_labels:
            return tuple(sorted(codes)), ()
        own = {code[:3] for code in codes if icd10.is_cancer(code)}
        return tuple(sorted({icd10.chapter(code) for code in codes})), tuple(sorted(own))
