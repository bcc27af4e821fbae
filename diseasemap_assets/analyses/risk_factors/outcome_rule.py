"""The outcome of Webster et al.: a person's first primary diagnosis in the disease's chapter, of any code.

If that is on or before entry, they are left out. Otherwise follow-up ends that day, as a case if a diagnosis of that
day is of the disease. A first cancer also ends follow-up. `sql/first_in_chapter.sql` finds those days.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from diseasemap_assets.modelling.cox import CoxModels
from diseasemap_assets.modelling.fits import FitKey
from diseasemap_assets.modelling.follow_up import FollowUp
from diseasemap_assets.outcomes.prevalence import ICD9_CANCER
from diseasemap_assets.outcomes.selection import codes_of
from diseasemap_assets.outcomes.vocabularies.vocabulary import Vocabulary
from diseasemap_assets.plumbing.queries import Database
from diseasemap_assets.stats.arrays import Array

from .settings import RiskFactorSettings


class Enders(NamedTuple):
    """What ends a disease's follow-up: any diagnosis in its chapters, and any cancer but its own categories."""

    chapters: tuple[str, ...]
    own_cancers: tuple[str, ...]


class Ends(NamedTuple):
    """Frames of `member` and `age_days`."""

    early: pl.DataFrame  # everyone whose follow-up is ended early
    cases: dict[str, pl.DataFrame]  # those of them whom each disease ended it for


def _records(members: pl.DataFrame, diagnoses: pl.DataFrame, vocabulary: Vocabulary, **more: pl.DataFrame) -> Database:
    """The diagnoses with each code's chapter, and the table of cancers."""
    recorded = diagnoses["code"].unique()
    rows = [(code, vocabulary.chapter(code), code == ICD9_CANCER or vocabulary.is_cancer(code)) for code in recorded]
    codes = pl.DataFrame(rows, {"code": pl.String, "chapter": pl.String, "is_cancer": pl.Boolean}, orient="row")
    database = Database(
        cohort=members.select("member", "sex", "entry_age_days"), diagnoses=diagnoses, codes=codes, **more
    )
    database.keep("cancers")
    return database


def prior_cancer(members: pl.DataFrame, diagnoses: pl.DataFrame, vocabulary: Vocabulary) -> pl.Series:
    """The members with a cancer on or before entry."""
    return _records(members, diagnoses, vocabulary).query("prior_cancer")["member"]


class ChapterRule:
    def __init__(
        self,
        members: pl.DataFrame,
        diagnoses: pl.DataFrame,
        diseases: pl.DataFrame,
        disease_codes: pl.DataFrame,
        settings: RiskFactorSettings,
        vocabulary: Vocabulary,
    ) -> None:
        self._database = _records(members, diagnoses, vocabulary, disease_codes=disease_codes)
        self._database.keep("candidates", {"is_primary_only": settings.position == "primary"})
        self._exit = members["exit_age_days"].to_numpy()
        self._censor_at_cancer = settings.censor_at_cancer
        self._enders = {name: _enders(codes, vocabulary) for name, codes in codes_of(diseases, vocabulary).items()}
        self._ends: dict[Enders, Ends] = {}

    def follow_ups(
        self,
        keys: Iterable[FitKey],
        models: CoxModels,
        rivals: Mapping[FitKey, frozenset[str]] | None = None,
        landmark_years: float = 0,
    ) -> Iterator[tuple[FitKey, FollowUp]]:
        """`rivals` names diseases whose diagnoses end a fit's follow-up as those of its own chapter do."""
        # Fits with the same rivals, enders and sex have the same people at risk, so that is worked out once.
        alike: dict[tuple[frozenset[str], Enders, str | None], list[FitKey]] = defaultdict(list)
        for key in keys:
            alike[(rivals or {}).get(key, frozenset()), self._enders[key.disease], key.sex].append(key)
        last_days = cache(self._last_days)

        for (rival_diseases, enders, sex), group in alike.items():
            model = models[sex]
            ends = self._ends_of(enders)
            last_day = last_days(rival_diseases)
            end = _no_later_than(last_day, ends.early)[model.members]
            at_risk = FollowUp.ending(end - model.entry, landmark_years)
            row_of = np.full(len(last_day), -1, np.int32)
            row_of[model.members] = np.arange(len(model.members))
            for key in group:
                cases = ends.cases.get(key.disease, ends.early.clear())
                member = cases["member"].to_numpy()
                age = cases["age_days"].to_numpy()
                is_in_time = age <= last_day[member]
                rows = row_of[member[is_in_time]]
                yield key, at_risk.with_cases(rows[rows >= 0])

    def episode_counts(self, people: pl.DataFrame, fits: pl.DataFrame) -> pl.DataFrame:
        """By sex, for these `member`s. `fits` has each listed `disease` with each `sex` that it applies to."""
        self._database.add(people=people.select("member"), fits=fits.select("disease", "sex"))
        return self._database.query("first_episodes", censor_at_cancer=self._censor_at_cancer)

    def _last_days(self, rivals: frozenset[str]) -> Array:
        """Each member's exit, or their first diagnosis of a rival if that is earlier."""
        if not rivals:
            return self._exit
        return _no_later_than(self._exit, self._database.query("first_of_diseases", diseases=sorted(rivals)))

    def _ends_of(self, enders: Enders) -> Ends:
        """One query serves all the diseases that have these enders, in every analysis."""
        if enders not in self._ends:
            found = self._database.query(
                "first_in_chapter",
                chapters=list(enders.chapters),
                own_categories=list(enders.own_cancers),
                censor_at_cancer=self._censor_at_cancer,
                diseases=[name for name, own in self._enders.items() if own == enders],
            )
            cases = found.drop_nulls("disease").partition_by("disease", as_dict=True, include_key=False)
            self._ends[enders] = Ends(found.drop("disease"), {disease: rows for (disease,), rows in cases.items()})
        return self._ends[enders]


def _enders(codes: list[str], vocabulary: Vocabulary) -> Enders:
    chapters = {vocabulary.chapter(code) for code in codes}
    own_cancers = {vocabulary.category(code) for code in codes if vocabulary.is_cancer(code)}
    return Enders(tuple(sorted(chapters)), tuple(sorted(own_cancers)))


def _no_later_than(last_day: Array, ends: pl.DataFrame) -> Array:
    member, earlier = ends["member"].to_numpy(), last_day.copy()
    earlier[member] = np.minimum(last_day[member], ends["age_days"].to_numpy())
    return earlier
