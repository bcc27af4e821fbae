"""Each member's records up to the end of their follow-up, as one table in order of code, member and day.

A record with no date is prevalent, so it is placed on the day of entry.
"""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.code_columns import CodeColumn
from diseasemap_assets.sources.findings import Findings
from diseasemap_assets.sources.kinds import BASELINE, DEATHS
from diseasemap_assets.sources.records import Records
from diseasemap_assets.stats.arrays import Array

from .tables import DIAGNOSES

FEW_RECORDS = 10
CODE_KEY = ["vocabulary", "code", "source"]
ROWS_AT_ONCE, KEYS_IN_CACHE = 1_000_000, 50_000
# A hundred million records sort far faster as one number each. These are its parts, from the highest.
BITS = {"code_id": 21, "member": 25, "age_days": 17, "is_secondary": 1}
LOWEST_BITS = {name: sum(list(BITS.values())[place + 1 :]) for place, name in enumerate(BITS)}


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
        column, own = records.codes.pop(), meanings.filter(column=len(records.codes))
        of_cells = own.select("cell", "code_id", is_secondary=~pl.col("is_primary"))
        slices, own_tally = column.rows.iter_slices(ROWS_AT_ONCE), Counter[str]()
        with ThreadPoolExecutor(2) as cores:
            for part, counts in cores.map(partial(_keys_of, meanings=of_cells, people=people), slices, buffersize=2):
                keys[n_filled : n_filled + len(part)] = part
                n_filled += len(part)
                own_tally.update(counts)
        _refuse_strangers(column.place, own_tally)
        is_from_participants = BASELINE in own["source"] or DEATHS.vocabulary in own["vocabulary"]
        tally.update({} if is_from_participants else own_tally)
        del column, slices
    keys = keys[:n_filled]
    keys.sort()
    diagnoses = _unpacked(keys, tally)

    ends = diagnoses["code_id"].search_sorted(codes["code_id"], side="right")
    codes = codes.with_columns(n_records=ends - ends.shift(fill_value=0))
    _count(tally, diagnoses, len(members), records.findings)
    return MemberRecords(codes, diagnoses)


def _keys_of(rows: pl.DataFrame, meanings: pl.DataFrame, people: pl.DataFrame) -> tuple[Array, dict[str, int]]:
    """The keys of the members' records among these rows, and how many records are odd in each way."""
    is_member, age = pl.col("member").is_not_null(), pl.col("age_days")
    is_late = (age > pl.col("exit_age_days")).fill_null(False)
    coded = rows.rechunk().join(meanings, on="cell")
    records = coded.hstack(people[coded["person"]]).with_columns(age_days=pl.col("day") - pl.col("birth_day"))
    counts = records.select(
        n_coded=pl.len(),
        n_unknown=pl.col("person").null_count(),
        n_records=is_member.sum(),
        n_primary=(is_member & ~pl.col("is_secondary")).sum(),
        n_undated=(is_member & pl.col("day").is_null()).sum(),
        n_before_birth=(age < 0).sum(),
        n_after_follow_up=is_late.sum(),
    )
    placed = records.lazy().filter(is_member, ~is_late).with_columns(age.fill_null(pl.col("entry_age_days")).clip(0))
    key = pl.sum_horizontal(pl.col(name).cast(pl.UInt64) * (1 << lowest) for name, lowest in LOWEST_BITS.items())
    return placed.select(key).collect().to_series().to_numpy(), counts.row(0, named=True)


def _unpacked(keys: Array, tally: Counter[str]) -> pl.DataFrame:
    """Of the records of one code, member and day, the first is kept. It is primary if any is."""
    columns: dict[str, Array] = {name: np.empty(len(keys), np.uint32) for name in ("code_id", "member", "age_days")}
    is_primary, n_kept = np.empty(len(keys), bool), 0
    for start in range(0, len(keys), KEYS_IN_CACHE):
        own = keys[start : start + KEYS_IN_CACHE]
        changed_bits = own ^ np.concatenate([keys[start - 1 : start] if start else ~own[:1], own[:-1]])
        tally["n_repeated"] += len(own) - int(np.count_nonzero(changed_bits))
        own = own[changed_bits > 1]
        rows = slice(n_kept, n_kept + len(own))
        for name, column in columns.items():
            column[rows] = (own >> LOWEST_BITS[name]) & ((1 << BITS[name]) - 1)
        is_primary[rows] = (own & 1) == 0
        n_kept += len(own)
    columns |= {"age_days": columns["age_days"].view(np.int32), "is_primary": is_primary}
    return DIAGNOSES.typed(pl.DataFrame({name: column[:n_kept] for name, column in columns.items()}))


def _refuse_strangers(place: str, tally: Counter[str]) -> None:
    """One source's file from another application would leave its definitions to run on the other sources."""
    if tally["n_unknown"] == tally["n_coded"] > FEW_RECORDS:
        raise StudyError(f"{place}: no record has the id of a participant. Check that the files are from one release.")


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
