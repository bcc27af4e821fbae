"""Looks the cohort's records up by their codes."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from diseasemap_assets.stats.arrays import Array


class Found(NamedTuple):
    """An entry for each record."""

    member: Array
    age_days: Array
    is_primary: Array
    code_id: Array

    def where(self, is_kept: Array) -> Found:
        rows = np.flatnonzero(is_kept)
        return Found(*(column.take(rows) for column in self))


class RecordIndex:
    def __init__(self, diagnoses: pl.DataFrame, recorded_codes: pl.DataFrame, n_members: int) -> None:
        self._columns = Found(*(diagnoses[name].to_numpy() for name in Found._fields))
        self._starts = [0, *recorded_codes["n_records"].cum_sum()]
        self.n_members = n_members

    def of(self, code_ids: Iterable[int]) -> Found:
        spans = self._spans(code_ids)
        member, age_days, is_primary, code_id = ([column[span] for span in spans] for column in self._columns)
        as_index = partial(np.concatenate, dtype=np.intp)  # the only type by which NumPy looks up at full speed
        return Found(as_index(member), np.concatenate(age_days), np.concatenate(is_primary), as_index(code_id))

    def people_with(self, code_ids: Iterable[int]) -> Array:
        """In order."""
        has_record = np.zeros(self.n_members, bool)
        for span in self._spans(code_ids):
            has_record[self._columns.member[span].astype(np.intp)] = True
        return np.flatnonzero(has_record)

    def count_people(self, code_ids: tuple[int, ...]) -> int:
        if len(code_ids) != 1:
            return len(self.people_with(code_ids))
        members = self._columns.member[self._spans(code_ids)[-1]]  # which are in order
        return int(np.count_nonzero(members[1:] != members[:-1])) + bool(len(members))

    def _spans(self, code_ids: Iterable[int]) -> list[slice]:
        """Neighbouring codes are one span. The first is empty, so that there is always one."""
        spans = [slice(0, 0)]
        for code_id in sorted(code_ids):
            start, stop = self._starts[code_id], self._starts[code_id + 1]
            if len(spans) > 1 and spans[-1].stop == start:
                start = spans.pop().start
            spans.append(slice(start, stop))
        return spans
