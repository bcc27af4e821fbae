"""The one rule that turns a definition into follow-up: who is at risk, for how long, and who is a case.

Only the few people with a matching record are worked out. The rest are followed for as long as they are covered.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import polars as pl

from diseasemap_assets.declarations.settings import Position
from diseasemap_assets.stats.arrays import Array

from .disease import CASE, RELATED, ROLES
from .matching import BY_CATEGORY, BY_CROSSWALK
from .records import Found, RecordIndex

NEVER = np.iinfo(np.int32).max
EARLIER_EVIDENCE = (BY_CROSSWALK, BY_CATEGORY)
DAY_BITS = 20  # a member and a day are one number, so that they sort together


@dataclass(frozen=True, eq=False)
class Cover:
    """The follow-up of a disease that no one has, with an entry for each member."""

    is_of_sex: Array
    is_covered: Array  # of its sex, and covered on the day of entry by every source of a case
    days: Array  # to the end of follow-up, or of that cover


@dataclass(frozen=True)
class Outcome:
    cover: Cover
    # An entry for each of `members`, who are covered and have a matching record.
    members: Array
    days: Array  # at risk; none if they are left out
    is_case: Array
    is_prevalent: dict[str, Array]  # by the role of a match on or before entry
    has_case_match: Array  # at any time up to the end of their days
    case_records: Found  # with `member` as a position in `members`

    def of_everyone(self) -> Array:
        """Each cohort member's days at risk."""
        days = self.cover.days.copy()
        days[self.members] = self.days
        return days

    @property
    def cases(self) -> Array:
        return self.members[self.is_case]


class Outcomes:
    """The frames are the tables of their names. `evidence` has further roles that mark prevalent disease."""

    def __init__(
        self,
        cohort: pl.DataFrame,
        records: RecordIndex,
        recorded_codes: pl.DataFrame,
        coverage: pl.DataFrame,
        stays: pl.DataFrame,
        diseases: pl.DataFrame,
        disease_codes: pl.DataFrame,
        evidence: Sequence[str] = EARLIER_EVIDENCE,
    ) -> None:
        self.records = records
        self.entry = cohort["entry_age_days"].to_numpy()
        self._cohort, self._coverage, self._stays, self._evidence = cohort, coverage, stays, evidence
        self._is_from = {source: (recorded_codes["source"] == source).to_numpy() for source in ("hospital", "death")}
        self._diseases = diseases.rows_by_key("disease", named=True, unique=True)
        self._code_ids: dict[str, dict[str, list[int]]] = defaultdict(dict)
        for disease, role, code_ids in disease_codes.group_by("disease", "role").agg("code_id").iter_rows():
            self._code_ids[disease][role] = code_ids
        self._limited = set(coverage["source"].unique())
        self._cover = cache(self._cover_by)

    def people_with(self, disease: str) -> Array:
        """The members with any record that a case row matches, before entry or after."""
        return self.records.people_with(self._code_ids[disease].get(CASE, ()))

    def cover(self, disease: str) -> Cover:
        about = self._diseases[disease]
        return self._cover(about["sex"], tuple(each for each in about["sources"].split() if each in self._limited))

    def of(self, disease: str, position: Position = "any") -> Outcome:
        cover = self.cover(disease)
        code_ids = {role: own for role in (*ROLES, *self._evidence) if (own := self._code_ids[disease].get(role))}
        with_match = self.records.people_with({each for own in code_ids.values() for each in own})
        members = with_match[cover.is_covered[with_match]]
        matches = self._matches(code_ids, with_match, members)
        entry = self.entry[members]
        first = {role: _first_days(own, len(members)) for role, own in matches.items()}

        is_prevalent = {role: day <= entry for role, day in first.items()}
        is_left_out = np.logical_or.reduce(list(is_prevalent.values()))
        min_records = self._diseases[disease]["min_records"]
        event = first[CASE]
        if position == "primary" or min_records > 1:
            counted = matches[CASE].where(matches[CASE].is_primary) if position == "primary" else matches[CASE]
            event = self._event_days(counted, members, min_records)
        end = np.minimum(np.minimum(event, first.get(RELATED, NEVER)), entry + cover.days[members])
        days = np.where(is_left_out, 0, end - entry)
        is_case = (days > 0) & (event == end)
        return Outcome(cover, members, days, is_case, is_prevalent, first[CASE] <= end, matches[CASE])

    def _matches(self, code_ids: dict[str, list[int]], with_match: Array, members: Array) -> dict[str, Found]:
        """The records of each role, with each one's member as their position in `members`."""
        position = np.empty(self.records.n_members, np.intp)
        position[with_match] = -1
        position[members] = np.arange(len(members))
        matches = {}
        for role in dict.fromkeys([CASE, *code_ids]):
            found = self.records.of(code_ids.get(role, ()))
            found = found._replace(member=position[found.member])
            matches[role] = found if len(members) == len(with_match) else found.where(found.member >= 0)
        return matches

    def _event_days(self, matches: Found, members: Array, min_records: int) -> Array:
        """Each member's `min_records`-th distinct day with a match. A cause of death is enough alone."""
        if min_records == 1:
            return _first_days(matches, len(members))
        is_in_hospital = self._is_from["hospital"][matches.code_id]
        in_hospital = self._once_a_stay(matches.where(is_in_hospital), members)
        elsewhere = matches.where(~is_in_hospital)
        distinct = np.unique(np.r_[in_hospital, _keys(elsewhere.member, elsewhere.age_days)])
        member, day = _parts(distinct)
        n_earlier = np.arange(len(member)) - np.searchsorted(member, member)
        is_event = n_earlier == min_records - 1
        event = _first_days(matches.where(self._is_from["death"][matches.code_id]), len(members))
        event[member[is_event]] = np.minimum(event[member[is_event]], day[is_event])
        return event

    def _once_a_stay(self, matches: Found, members: Array) -> Array:
        """The keys of the first match in each hospital stay."""
        keys = np.sort(_keys(matches.member, matches.age_days))
        later_days, first_days = self._stay_keys
        position, day = _parts(keys)
        own = _keys(members[position], day)
        row = np.searchsorted(later_days, own)
        stay = np.where(later_days[row] == own, first_days[row], own)
        return keys[np.unique(stay, return_index=True)[1]]

    @cached_property
    def _stay_keys(self) -> tuple[Array, Array]:
        """Each later day of a stay, and its first. A last entry is past every day."""
        member = self._stays["member"].to_numpy()
        later, first = (_keys(member, self._stays[name].to_numpy()) for name in ("age_days", "first_age_days"))
        past_all = np.iinfo(np.int64).max
        return np.r_[later, past_all], np.r_[first, past_all]

    def _cover_by(self, sex: str, sources: tuple[str, ...]) -> Cover:
        is_of_sex = (self._cohort["sex"] == sex).to_numpy() | (sex == "both")
        is_covered = is_of_sex.copy()
        days = self._cohort["exit_age_days"].to_numpy() - self.entry
        for source in sources:
            covered_days = self._coverage.filter(source=source)["days"]
            is_covered &= covered_days.is_not_null().to_numpy()
            days = np.minimum(days, covered_days.fill_null(0).to_numpy())
        return Cover(is_of_sex, is_covered, np.where(is_covered, days, 0))


def _first_days(matches: Found, n_members: int) -> Array:
    first = np.full(n_members, NEVER, np.int32)
    np.minimum.at(first, matches.member, matches.age_days)
    return first


def _keys(member: Array, age_days: Array) -> Array:
    return (member.astype(np.int64) << DAY_BITS) | age_days


def _parts(keys: Array) -> tuple[Array, Array]:
    return keys >> DAY_BITS, keys & ((1 << DAY_BITS) - 1)
