"""Finds a table's column of person ids, and matches ids between files that spell them differently."""

import re
from collections.abc import Collection

import numpy as np
import polars as pl

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.stats.arrays import Array

from .files.headers import plain
from .files.long_tables import LongTable
from .files.tabular import Table


def _bare(ids: pl.Series) -> pl.Series:
    """Without what saving as a number, or retyping, changes: leading zeros, thousands marks and letter case."""
    return ids.str.to_lowercase().str.replace_all(r"[,\s']", "").str.strip_chars_start("0")


def rows_of(ids: pl.Series, participants: pl.Series) -> pl.Series:
    """Each id's row among the participants, or null. Another spelling matches if only one participant can be meant."""
    rows = pl.int_range(len(participants), dtype=pl.UInt32, eager=True)
    found = ids.replace_strict(participants, rows, default=None, return_dtype=pl.UInt32).alias("person")
    if found.null_count() > ids.null_count():
        bare = _bare(participants)
        is_clear = bare.is_unique()
        unmatched = found.is_null().arg_true()
        others = _bare(ids.gather(unmatched))
        found.scatter(
            unmatched,
            others.replace_strict(bare.filter(is_clear), rows.filter(is_clear), default=None, return_dtype=pl.UInt32),
        )
    return found


def rows_in(ids: pl.Series, participants: pl.Series) -> pl.Series:
    """Each participant's row in a table that has a row a person, or null."""
    person = rows_of(ids, participants)
    rows = person.is_not_null().arg_true()
    is_exact = participants.gather(person.gather(rows)) == ids.gather(rows)
    found = pl.repeat(None, len(participants), dtype=pl.UInt32, eager=True)
    for matched in (rows.filter(~is_exact), rows.filter(is_exact)):  # an exact spelling wins
        found.scatter(person.gather(matched), matched)
    return found


def is_listed(participants: pl.Series, listed: Collection[str]) -> pl.Series:
    ids = pl.Series(list(listed), dtype=pl.String)
    is_exact = participants.is_in(ids.implode())
    unmatched = ids.filter(~ids.is_in(participants.implode()))
    return is_exact | _bare(participants).is_in(_bare(unmatched).implode()) if len(unmatched) else is_exact


def refuse_other_prefix(ids: pl.Series, participants: pl.Series, place: str, n_uses: Array | int = 1) -> None:
    """P1001 in one file and 1001 in another may be one person or two, so they are neither matched nor passed over."""
    is_unmatched = rows_of(ids, participants).is_null()
    unmatched = _bare(ids.filter(is_unmatched))
    if unmatched.is_empty():
        return
    known = _bare(participants)
    is_prefixed = _without_prefix(unmatched).is_in(known.implode())
    lacks_prefix = unmatched.is_in(_without_prefix(known).implode())
    uses = np.broadcast_to(n_uses, len(ids))[is_unmatched.to_numpy()]
    if n_rows := uses[(is_prefixed | lacks_prefix).fill_null(False).to_numpy()].sum():
        raise StudyError(
            f"{place}: in {n_rows:,} rows the id is a participant's but for the letters before its number. Spell ids "
            "as the participants' file does, or remove those rows if they are other people."
        )


def _without_prefix(ids: pl.Series) -> pl.Series:
    return ids.str.replace(r"^[a-z]+[_-]?0*(\d+)$", "${1}")


def is_id(name: str) -> bool:
    return bool(re.fullmatch(r"(\w+_)?eid|participant_id(_participant_eid)?|person_?id", name))


def id_column(table: Table) -> str:
    """The column of the person's own id, which `mother_eid` beside `eid` is not."""
    candidates = [name for name in table.columns if is_id(plain(name))]
    for shape in (r"((f|n|participant)_)?eid", r"participant_id.*|person_?id", r"(hesin|death|olink|gp)\w*_eid", r".*"):
        found = [name for name in candidates if re.fullmatch(shape, plain(name))]
        if len(found) > 1:
            raise StudyError(f"{table.path}: {' and '.join(found)} could each be the person's id; name that one eid.")
        if found:
            break
    return found[0]


def is_person_id(name: str) -> bool:
    return name.replace("_", "") == "personid"


def people_in(rows: LongTable, column: str, participants: pl.Series) -> pl.Series:
    """Each row's participant, or null."""
    distinct = rows.values(column)
    ids = distinct.ids(column)
    person = rows_of(ids, participants)
    if len(unmatched := (person.is_null() & ids.is_not_null()).arg_true()):
        n_rows = distinct.n_rows[unmatched]
        refuse_other_prefix(ids.gather(unmatched), participants, distinct.place(column), n_rows)
    return distinct.by_row(person)
