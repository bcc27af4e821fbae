"""Each member's records up to the end of their follow-up, as one table in order of code, member and day.

A record with no date is prevalent, so it is placed on the day of entry.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.code_columns import CodeColumn
from diseasemap_assets.sources.findings import Findings
from diseasemap_assets.sources.kinds import BASELINE
from diseasemap_assets.sources.records import Records
from diseasemap_assets.stats.arrays import Array

from .tables import DIAGNOSES

CODE_KEY = ["vocabulary", "code", "source"]
ROWS_AT_ONCE = 2_000_000
# A hundred million records sort ten times faster as one number each. These are its parts, from the highest.
BITS = {"code_id": 21, "member": 25, "age_days": 17, "is_secondary": 1}


class MemberRecords(NamedTuple):
    codes: pl.DataFrame  # RECORDED_CODES
    diagnoses: pl.DataFrame  # DIAGNOSES


def member_records(members: pl.DataFrame, records: Records, meanings: pl.DataFrame) -> MemberRecords:
    """`meanings` has the codes of each cell of `records.codes`, which is emptied so that its memory is freed."""
    codes = meanings.select(CODE_KEY).unique().sort(CODE_KEY).with_row_index("code_id")
    if len(codes) > 1 << BITS["code_id"]:
        raise StudyError(f"The release has over {1 << BITS['code_id']:,} distinct codes, which is the limit.")
    meanings = meanings.join(codes, on=CODE_KEY)
    everyone = pl.select(person=pl.int_range(len(records.participants), dtype=pl.UInt32))
    people = everyone.join(members, on="person", how="left", maintain_order="left")
    people = people.select("member", "birth_day", "entry_age_days", "exit_age_days")

    tally: Counter[str] = Counter()
    keys, n_filled = np.empty(int(meanings["n"].cast(pl.Int64).sum()), np.uint64), 0
    while records.codes:
        column = records.codes.pop()
        for part in _of_members(column, meanings.filter(column=len(records.codes)), people, tally):
            keys[n_filled : n_filled + len(part)] = _packed(part)
            n_filled += len(part)
    keys = keys[:n_filled]
    keys.sort()
    diagnoses = pl.concat([DIAGNOSES.empty(), *_unpacked(keys, tally)], rechunk=False)
    del keys
    diagnoses = diagnoses.rechunk()

    ends = diagnoses["code_id"].search_sorted(codes["code_id"], side="right")
    codes = codes.with_columns(n_records=ends - ends.shift(fill_value=0))
    _count(tally, diagnoses, len(members), records.findings)
    return MemberRecords(codes, diagnoses)


def _of_members(
    column: CodeColumn, meanings: pl.DataFrame, people: pl.DataFrame, tally: Counter[str]
) -> Iterator[pl.DataFrame]:
    is_counted = not (meanings["source"] == BASELINE).any()
    meanings = meanings.select("cell", "code_id", is_secondary=~pl.col("is_primary"))
    age = pl.col("day") - pl.col("birth_day")
    for rows in column.rows.iter_slices(ROWS_AT_ONCE):
        coded = rows.join(meanings, on="cell")
        records = coded.hstack(people.select(pl.all().gather(coded["person"])))
        is_member = pl.col("member").is_not_null()
        is_late = (age > pl.col("exit_age_days")).fill_null(False)
        counts = records.select(
            n_coded=pl.len(),
            n_unknown=pl.col("person").null_count(),
            n_records=is_member.sum(),
            n_primary=(is_member & ~pl.col("is_secondary")).sum(),
            n_undated=(is_member & pl.col("day").is_null()).sum(),
            n_before_birth=(age < 0).sum(),
            n_after_follow_up=is_late.sum(),
        )
        tally.update(counts.row(0, named=True) if is_counted else {})
        kept = records.filter(is_member, ~is_late)
        yield kept.select("code_id", "member", "is_secondary", age_days=age.fill_null(pl.col("entry_age_days")).clip(0))


def _packed(records: pl.DataFrame) -> Array:
    keys = np.zeros(len(records), np.uint64)
    for name, n_bits in BITS.items():
        keys <<= n_bits
        keys |= records[name].cast(pl.UInt32).to_numpy()
    return keys


def _unpacked(keys: Array, tally: Counter[str]) -> Iterator[pl.DataFrame]:
    """Of the records of one code, member and day, the first is kept. It is primary if any is."""
    for start in range(0, len(keys), ROWS_AT_ONCE):
        own = keys[start : start + ROWS_AT_ONCE]
        before = np.r_[keys[start - 1] if start else ~own[0], own[:-1]]
        tally["n_repeated"] += int(np.count_nonzero(own == before))
        own = own[own >> 1 != before >> 1]
        columns = {}
        for name, n_bits in reversed(BITS.items()):
            columns[name] = own.astype(np.uint32) & (1 << n_bits) - 1
            own >>= n_bits
        is_primary = columns.pop("is_secondary") == 0
        yield DIAGNOSES.typed(pl.DataFrame(columns | {"is_primary": is_primary}))


def _count(tally: Counter[str], diagnoses: pl.DataFrame, n_members: int, findings: Findings) -> None:
    has_record = np.zeros(n_members, bool)
    has_record[diagnoses["member"].to_numpy()] = True
    counts = {
        "Diagnosis records of cohort members": tally["n_records"],
        "Records marked as primary": tally["n_primary"],
        "Undated records (no date or a placeholder), taken as prevalent": tally["n_undated"],
        "Records dated before birth, taken as prevalent": tally["n_before_birth"],
        "Records dated after the end of follow-up, ignored": tally["n_after_follow_up"],
        "Duplicate records, counted once": tally["n_repeated"],
        "Cohort members with no record at all": int(np.count_nonzero(~has_record)),
    }
    for finding, n in counts.items():
        findings.counts["records", finding] = n
    findings.count_lost("Diagnoses with no participant, left out", tally["n_unknown"], tally["n_coded"])
    if tally["n_coded"] and not tally["n_records"]:
        raise StudyError(
            "No diagnosis in the release is usable: none has the id of a cohort member. "
            "Check that the files are from one release."
        )


def deaths_as_records(members: pl.DataFrame) -> CodeColumn:
    dead = members.filter("has_died")
    day = dead["birth_day"] + dead["exit_age_days"]
    return CodeColumn.of(
        "The deaths", dead["person"], pl.repeat("death", len(dead), eager=True), day, vocabulary="vital_status"
    )
