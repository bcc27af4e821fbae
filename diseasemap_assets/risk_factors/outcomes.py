"""Each disease's follow-up and cases: the first primary diagnosis in its chapter, cut short by cancer."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from ..outcomes.prevalence import ICD9_CANCER
from ..outcomes.vocabularies import Vocabulary
from ..queries import Database
from ..settings import RiskFactorSettings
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


class Rules(NamedTuple):
    """What ends a disease's follow-up: any diagnosis in its chapters, and any cancer but its own categories."""

    chapters: tuple[str, ...]
    own_cancers: tuple[str, ...]


def _records_database(
    cohort: pl.DataFrame, diagnoses: pl.DataFrame, vocabulary: Vocabulary, **others: pl.DataFrame
) -> Database:
    """The diagnoses with each code's chapter, and the table of cancers."""
    recorded = diagnoses["code"].unique().to_list()
    codes = pl.DataFrame(
        [(code, vocabulary.chapter(code), code == ICD9_CANCER or vocabulary.is_cancer(code)) for code in recorded],
        {"code": pl.String, "chapter": pl.String, "is_cancer": pl.Boolean},
        orient="row",
    )
    database = Database(cohort=cohort.select("member", "entry_age_days"), diagnoses=diagnoses, codes=codes, **others)
    database.keep("cancers")
    return database


def prior_cancer(cohort: pl.DataFrame, diagnoses: pl.DataFrame, vocabulary: Vocabulary) -> pl.Series:
    """The members with a cancer on or before entry."""
    return _records_database(cohort, diagnoses, vocabulary).query("prior_cancer")["member"]


class Outcomes:
    def __init__(
        self,
        cohort: pl.DataFrame,
        diagnoses: pl.DataFrame,
        diseases: pl.DataFrame,
        disease_codes: pl.DataFrame,
        settings: RiskFactorSettings,
        vocabulary: Vocabulary,
    ) -> None:
        self.database = _records_database(cohort, diagnoses, vocabulary, disease_codes=disease_codes)
        self.database.keep("candidates", {"is_primary_only": settings.position == "primary"})
        self.exit = cohort["exit_age_days"].to_numpy()
        self.censor_at_cancer, self.vocabulary = settings.censor_at_cancer, vocabulary
        self.rules = {
            name: self._rules(codes.split(vocabulary.separator))
            for name, codes in diseases.select("disease", "codes").iter_rows()
        }
        self.sharing: dict[Rules, list[str]] = defaultdict(list)
        for name, rules in self.rules.items():
            self.sharing[rules].append(name)
        # Diseases with the same rules share their follow-up, so one query serves them all, in every analysis.
        self._stops: dict[Rules, tuple[pl.DataFrame, dict[tuple[str, ...], pl.DataFrame]]] = {}

    def of(
        self,
        fits: Iterable[FitKey],
        designs: Mapping[str, Design],
        rivals: Mapping[FitKey, frozenset[str]] | None = None,
        landmark: float = 0,
    ) -> Iterator[tuple[FitKey, Outcome]]:
        """`rivals` names diseases whose diagnoses end a fit's follow-up as those of its own chapter do."""
        groups: dict[frozenset[str], dict[tuple[Rules, str], list[str]]] = defaultdict(lambda: defaultdict(list))
        for disease, sex in fits:
            groups[(rivals or {}).get((disease, sex), frozenset())][self.rules[disease], sex].append(disease)
        delay = in_days(landmark)
        for rival_diseases, group in groups.items():
            end = self.exit
            if rival_diseases:
                end = _ended_by(end, self.database.query("first_of_diseases", diseases=sorted(rival_diseases)))
            for (rules, sex), diseases in group.items():
                if rules not in self._stops:
                    self._stops[rules] = self._query_stops(rules)
                (stops, cases), design = self._stops[rules], designs[sex]
                exit_ = np.maximum(_ended_by(end, stops)[design.members], design.entry + delay)
                is_at_risk = exit_ > design.entry + delay
                row_of = np.full(len(end), -1, np.int32)
                row_of[design.members[is_at_risk]] = np.flatnonzero(is_at_risk)
                for disease in diseases:
                    members, ages = (cases.get((disease,), stops.clear())[name].to_numpy() for name in stops.columns)
                    rows = row_of[members[ages <= end[members]]]
                    yield (disease, sex), Outcome(sex, exit_, np.sort(rows[rows >= 0]), int(is_at_risk.sum()), delay)

    def _query_stops(self, rules: Rules) -> tuple[pl.DataFrame, dict[tuple[str, ...], pl.DataFrame]]:
        """Whose follow-up stops early, and which of them are each disease's cases."""
        stops = self.database.query(
            "first_in_chapter",
            chapters=list(rules.chapters),
            own_categories=list(rules.own_cancers),
            censor_at_cancer=self.censor_at_cancer,
            diseases=self.sharing[rules],
        )
        cases = stops.drop_nulls("disease").partition_by("disease", as_dict=True, include_key=False)
        return stops.select("member", "age_days"), cases

    def _rules(self, codes: list[str]) -> Rules:
        chapters = {self.vocabulary.chapter(code) for code in codes}
        own_cancers = {code[:3] for code in codes if self.vocabulary.is_cancer(code)}
        return Rules(tuple(sorted(chapters)), tuple(sorted(own_cancers)))


def _ended_by(end: Array, stops: pl.DataFrame) -> Array:
    members, earlier = stops["member"].to_numpy(), end.copy()
    earlier[members] = np.minimum(end[members], stops["age_days"].to_numpy())
    return earlier
