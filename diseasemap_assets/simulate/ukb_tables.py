"""Writes a simulated cohort's record tables, as UK Biobank's data portal does."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from .ukb_layouts import Biobank, as_date

LEVEL = 2 - pl.col("is_primary")


def write_record_tables(folder: Path, bank: Biobank, layout: str) -> None:
    """GP records have no summary fields, so every layout has their tables."""
    tables = dict(_gp_tables(bank)) | (dict(_hospital_and_death_tables(bank)) if layout == "hesin" else {})
    for name, frame in tables.items():
        frame.write_csv(folder / f"{name}.txt", separator="\t", date_format="%d/%m/%Y")


def _gp_tables(bank: Biobank) -> Iterator[tuple[str, pl.DataFrame]]:
    codes = {
        name: pl.when(vocabulary=each).then("code") for name, each in {"read_2": "read2", "read_3": "ctv3"}.items()
    }
    values = dict.fromkeys(["value1", "value2", "value3"])
    records, spells = bank.with_ids(bank.linked.gp), bank.with_ids(bank.linked.registrations)
    yield "gp_clinical", records.select("eid", data_provider="provider", event_dt=as_date("day"), **codes, **values)
    dates = {"reg_date": as_date("start"), "deduct_date": as_date("end")}
    yield "gp_registrations", spells.select("eid", data_provider="provider", **dates)


def _hospital_and_death_tables(bank: Biobank) -> Iterator[tuple[str, pl.DataFrame]]:
    records = bank.with_ids(bank.records).with_columns(ins_index=pl.col("day").rank("dense").over("row") - 1)
    episodes = records.unique(["eid", "ins_index"], maintain_order=True)
    own_date = pl.when(pl.col("day") % 50 != 0).then(as_date("day"))  # some have only the date of admission
    yield (
        "hesin",
        episodes.select("eid", "ins_index", dsource=pl.lit("HES"), epistart=own_date, admidate=as_date("day")),
    )
    yield "hesin_diag", records.select("eid", "ins_index", level=LEVEL, diag_icd9=None, diag_icd10="code")
    operations = bank.linked.operations.join(
        episodes.select("row", "day", "eid", "ins_index"), on=["row", "day"], maintain_order="left"
    )
    yield "hesin_oper", operations.select("eid", "ins_index", level=LEVEL, opdate=own_date, oper4="code")
    yield "death", bank.people.drop_nulls("death").select("eid", ins_index=0, date_of_death=as_date("death"))
    yield "death_cause", bank.with_ids(bank.linked.causes).select("eid", ins_index=0, level=LEVEL, cause_icd10="code")
