"""The outcome of Webster et al.: a person's first primary diagnosis in the disease's chapter, of any code.

If that is on or before entry, they are left out. Otherwise follow-up ends that day, as a case if a diagnosis of that
day is of the disease. A first cancer also ends follow-up. `sql/first_in_chapter.sql` finds those days.

A definition that is more than hospital codes of one chapter has its own first event in place of the chapter's.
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
from diseasemap_assets.outcomes.disease import CASE
from diseasemap_assets.outcomes.matching import BY_CROSSWALK
from diseasemap_assets.outcomes.outcome import Cover, Outcomes
from diseasemap_assets.outcomes.selection import codes_of
from diseasemap_assets.outcomes.vocabularies import VOCABULARIES, icd9
from diseasemap_assets.plumbing.queries import Database
from diseasemap_assets.stats.arrays import Array

from .settings import RiskFactorSettings


class Enders(NamedTuple):
    """What ends a disease's follow-up: any diagnosis in its chapters, and any cancer but its own categories.

    One that has its own first event has no chapter.
    """

    chapters: tuple[str, ...]
    own_cancers: tuple[str, ...]


class Ends(NamedTuple):
    """Frames of `member` and `age_days`."""

    early: pl.DataFrame  # everyone whose follow-up is ended early
    cases: dict[str, pl.DataFrame]  # those of them whom each disease ended it for


def _with_cancers(members: pl.DataFrame, diagnoses: pl.DataFrame, recorded: pl.DataFrame) -> Database:
    cancer_codes = [
        (code_id, VOCABULARIES[vocabulary].category(code))
        for code_id, vocabulary, code in _codes_from(recorded, ["hospital", "registry"])
        if VOCABULARIES[vocabulary].is_cancer(code)
    ]
    database = Database(
        cohort=members.select("member", "sex", "entry_age_days"),
        diagnoses=diagnoses,
        cancer_codes=pl.DataFrame(cancer_codes, {"code_id": pl.UInt32, "category": pl.String}, orient="row"),
    )
    database.keep("cancers")
    return database


def _codes_from(recorded: pl.DataFrame, sources: Iterable[str]) -> list[tuple[int, str, str]]:
    return recorded.filter(pl.col("source").is_in(list(sources))).select("code_id", "vocabulary", "code").rows()


def _chapter_codes(recorded: pl.DataFrame, sources: Iterable[str], coding: str) -> pl.DataFrame:
    own = VOCABULARIES[coding]
    rows: set[tuple[int, str, str, bool]] = set()
    for code_id, vocabulary, code in _codes_from(recorded, sources):
        if vocabulary == coding:
            rows.add((code_id, own.chapter(code), own.category(code), False))
        elif (vocabulary, coding) == ("icd9", "icd10"):
            rows |= {(code_id, own.chapter(new), "", True) for new in icd9.leads_to(code)}
    schema = {"code_id": pl.UInt32, "chapter": pl.String, "category": pl.String, "is_by_crosswalk": pl.Boolean}
    return pl.DataFrame(sorted(rows), schema, orient="row")


def prior_cancer(members: pl.DataFrame, diagnoses: pl.DataFrame, recorded: pl.DataFrame) -> pl.Series:
    """The members with a cancer on or before entry."""
    return _with_cancers(members, diagnoses, recorded).query("prior_cancer")["member"]


class ChapterRule:
    def __init__(
        self,
        members: pl.DataFrame,
        diagnoses: pl.DataFrame,
        recorded: pl.DataFrame,
        diseases: pl.DataFrame,
        disease_codes: pl.DataFrame,
        outcomes: Outcomes,
        settings: RiskFactorSettings,
        coding: str,
    ) -> None:
        by_chapter = diseases.filter("has_chapter_rule")
        sources = {"hospital", *" ".join(by_chapter["sources"].unique()).split()}  # death_causes adds one
        self._database = _with_cancers(members, diagnoses, recorded)
        self._database.add(
            chapter_codes=_chapter_codes(recorded, sources, coding),
            disease_codes=disease_codes.filter(pl.col("role").is_in([CASE, BY_CROSSWALK])),
        )
        self._database.keep("candidates", {"is_primary_only": settings.position == "primary"})
        self._exit = members["exit_age_days"].to_numpy()
        self._outcomes, self._settings = outcomes, settings
        self._enders = _enders(diseases, disease_codes.filter(role=CASE).join(recorded, on="code_id"))
        self._ends: dict[Enders, Ends] = {}

    def follow_ups(
        self,
        keys: Iterable[FitKey],
        models: CoxModels,
        rivals: Mapping[FitKey, frozenset[str]] | None = None,
        landmark_years: float = 0,
    ) -> Iterator[tuple[FitKey, FollowUp]]:
        """`rivals` names diseases whose diagnoses end a fit's follow-up as those of its own chapter do."""
        # Fits with the same rivals, enders, cover and sex have the same people at risk, so that is worked out once.
        alike: dict[tuple[frozenset[str], Enders, Cover, str | None], list[FitKey]] = defaultdict(list)
        for key in keys:
            cover = self._outcomes.cover(key.disease)
            alike[(rivals or {}).get(key, frozenset()), self._enders[key.disease], cover, key.sex].append(key)
        last_days = cache(self._last_days)

        for (rival_diseases, enders, cover, sex), group in alike.items():
            model = models[sex]
            ends = self._ends_of(enders)
            last_day = np.minimum(last_days(rival_diseases), self._outcomes.entry + cover.days)
            end = _no_later_than(last_day, ends.early)
            at_risk = FollowUp.ending(end[model.members] - model.entry, landmark_years)
            row_of = np.full(len(last_day), -1, np.int32)
            row_of[model.members] = np.arange(len(model.members))
            for key in group:
                if enders.chapters:
                    cases = ends.cases.get(key.disease, ends.early.clear())
                    member, age = cases["member"].to_numpy(), cases["age_days"].to_numpy()
                else:
                    outcome = self._outcomes.of(key.disease, self._settings.position)
                    own_end = self._outcomes.entry + outcome.of_everyone()
                    member, age = outcome.cases, own_end[outcome.cases]
                    at_risk = FollowUp.ending(np.minimum(end, own_end)[model.members] - model.entry, landmark_years)
                rows = row_of[member[age <= end[member]]]
                yield key, at_risk.with_cases(rows[rows >= 0])

    def episode_counts(self, people: pl.DataFrame, fits: pl.DataFrame) -> pl.DataFrame:
        """By sex, for these `member`s. `fits` has each listed `disease` with each `sex` that it applies to."""
        self._database.add(people=people.select("member"), fits=fits.select("disease", "sex"))
        return self._database.query("first_episodes", censor_at_cancer=self._settings.censor_at_cancer)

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
                censor_at_cancer=self._settings.censor_at_cancer,
                diseases=[name for name, own in self._enders.items() if own == enders and enders.chapters],
            )
            cases = found.drop_nulls("disease").partition_by("disease", as_dict=True, include_key=False)
            self._ends[enders] = Ends(found.drop("disease"), {disease: rows for (disease,), rows in cases.items()})
        return self._ends[enders]


def _enders(diseases: pl.DataFrame, matched: pl.DataFrame) -> dict[str, Enders]:
    """`matched` has the recorded codes of each disease's case rows."""
    old_cancers: dict[str, set[str]] = defaultdict(set)
    for name, code in matched.filter(vocabulary="icd9").select("disease", "code").iter_rows():
        old_cancers[name] |= {code[:3]} if icd9.is_cancer(code) else set()
    listed, enders = codes_of(diseases), {}
    for name, vocabulary_name, has_chapter_rule in diseases.select("disease", "vocabulary", "has_chapter_rule").rows():
        vocabulary = VOCABULARIES[vocabulary_name]
        chapters = set(map(vocabulary.chapter, listed[name])) if has_chapter_rule else set()
        own_cancers = {vocabulary.category(code) for code in listed[name] if vocabulary.is_cancer(code)}
        enders[name] = Enders(tuple(sorted(chapters)), tuple(sorted(own_cancers | old_cancers[name])))
    return enders


def _no_later_than(last_day: Array, ends: pl.DataFrame) -> Array:
    member, earlier = ends["member"].to_numpy(), last_day.copy()
    earlier[member] = np.minimum(last_day[member], ends["age_days"].to_numpy())
    return earlier
