"""Writes a UK Biobank release of random hospital and GP records, as the data portal's tab-separated files."""

from pathlib import Path

import numpy as np
import polars as pl

GP_ROWS_A_PERSON, DIAGNOSES_A_PERSON, DIAGNOSES_AN_EPISODE = 240, 30, 4
GP_SHARE, LISTED_READ_SHARE, OTHER_READ_CODES = 0.45, 0.15, 60_000
FIRST_DAY, LAST_DAY, GP_LAST_DAY = 9_862, 19_296, 17_317  # 1997-01-01, 2022-10-31 and 2017-05-31
PEOPLE_AT_ONCE = 10_000
RELEASE = """\
format = "ukb"
simulated = true
censoring = { england = 2022-10-31, scotland = 2022-10-31, wales = 2022-10-31, gp = { england = 2017-05-31 } }
"""


def as_date(days: np.ndarray) -> pl.Series:
    return pl.Series(days, dtype=pl.Int32).cast(pl.Date)


def append(path: Path, rows: pl.DataFrame) -> None:
    is_new = not path.exists()
    with path.open("ab") as file:
        rows.write_csv(file, separator="\t", date_format="%d/%m/%Y", include_header=is_new)


def drawn(codes: pl.Series, n: int, random: np.random.Generator) -> pl.Series:
    """A few codes are common, and most are rare."""
    weights = np.cumsum(1 / (np.arange(len(codes)) + 20))
    return codes.gather(np.searchsorted(weights, random.random(n) * weights[-1]))


def write_release(folder: Path, n_people: int, icd10: pl.Series, read: pl.Series) -> None:
    random = np.random.default_rng(1)
    icd10, read = icd10.shuffle(1), read.shuffle(1)
    others = pl.Series([f"4{number:04x}" for number in range(OTHER_READ_CODES)])
    folder.mkdir(parents=True)
    for first in range(0, n_people, PEOPLE_AT_ONCE):
        ids = 1_000_000 + np.arange(first, min(first + PEOPLE_AT_ONCE, n_people))
        _write_people(folder, ids, random)
        _write_hospital_records(folder, ids, icd10, random)
        _write_gp_records(folder, ids[random.random(len(ids)) < GP_SHARE], len(ids), read, others, random)
    (folder / "release.toml").write_text(RELEASE)


def _write_people(folder: Path, ids: np.ndarray, random: np.random.Generator) -> None:
    n = len(ids)
    columns = {"eid": ids, "p31": random.integers(0, 2, n), "p34": random.integers(1937, 1968, n)}
    columns |= {"p53_i0": as_date(random.integers(13_240, 14_880, n)).cast(pl.String), "p40000_i0": [""] * n}
    append(folder / "participant.tsv", pl.DataFrame(columns))


def _write_hospital_records(folder: Path, ids: np.ndarray, codes: pl.Series, random: np.random.Generator) -> None:
    n = len(ids) * DIAGNOSES_A_PERSON // DIAGNOSES_AN_EPISODE
    start = as_date(random.integers(FIRST_DAY, LAST_DAY, n))
    episodes = pl.DataFrame({"eid": np.sort(random.choice(ids, n)), "epistart": start, "admidate": start})
    episodes = episodes.with_columns(ins_index=pl.int_range(pl.len()).over("eid"), dsource=pl.lit("HES"))
    append(folder / "hesin.txt", episodes)
    places = pl.DataFrame({"arr_index": range(DIAGNOSES_AN_EPISODE)})
    rows = episodes.select("eid", "ins_index").join(places, how="cross", maintain_order="left")
    level = pl.when(arr_index=0).then(1).otherwise(2)
    append(
        folder / "hesin_diag.txt",
        rows.with_columns(level=level, diag_icd9=None, diag_icd10=drawn(codes, len(rows), random)),
    )


def _write_gp_records(
    folder: Path, ids: np.ndarray, n_people: int, listed: pl.Series, others: pl.Series, random: np.random.Generator
) -> None:
    n = n_people * GP_ROWS_A_PERSON
    is_listed = pl.Series(random.random(n) < LISTED_READ_SHARE)
    rows = pl.DataFrame({"eid": np.sort(random.choice(ids, n))})
    code = pl.lit(drawn(listed, n, random).zip_with(is_listed, drawn(others, n, random)))
    provider = 1 + 2 * (pl.col("eid") % 2)
    rows = rows.with_columns(
        data_provider=provider,
        event_dt=as_date(random.integers(0, GP_LAST_DAY, n)),
        read_2=pl.when(provider == 1).then(code),
        read_3=pl.when(provider == 3).then(code),
        value1=pl.when(~is_listed).then(pl.Series(random.integers(0, 2000, n) / 10)),
        value2=None,
        value3=None,
    )
    append(folder / "gp_clinical.txt", rows)
    spells = pl.DataFrame({"eid": ids, "reg_date": as_date(random.integers(0, 14_000, len(ids)))})
    append(folder / "gp_registrations.txt", spells.with_columns(data_provider=provider, deduct_date=None))
