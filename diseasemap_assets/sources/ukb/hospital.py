"""UK Biobank's hospital tables: the episodes of `hesin`, and their diagnoses and operations."""

from collections.abc import Iterator
from functools import cached_property

import polars as pl

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.code_columns import CodeColumn
from diseasemap_assets.sources.records import MAX_PEOPLE, STAY_DAYS, stay_days

from .record_tables import Part, RecordTables

MOST_WITHOUT_DIAGNOSIS = 0.2


class HospitalTables:
    def __init__(self, records: RecordTables) -> None:
        self._records = records
        self._operation_days: list[pl.DataFrame] = []

    @cached_property
    def _episodes(self) -> pl.DataFrame:
        """UK Biobank dates a diagnosis by the start of its episode, or failing that by the admission."""
        parts = [
            _keys(part).with_columns(day=part.days("epistart", "admidate"), admission=part.days("admidate"))
            for part in self._records.read("hesin", "ins_index", optional=("epistart", "admidate"))
        ]
        episodes = pl.concat(parts).drop_nulls("person")
        if episodes["key"].n_unique() < len(episodes):
            episodes = episodes.unique(["key", "day"])
            if n_repeats := len(episodes) - episodes["key"].n_unique():
                path = self._records.tables["hesin"][0].path
                raise StudyError(f"{path}: {n_repeats:,} episodes have two dates; keep one release.")
        return episodes.with_row_index("row")

    def _episodes_of(self, part: Part, what: str) -> pl.DataFrame:
        episodes = _keys(part).join(self._episodes.drop("person"), on="key", how="left", maintain_order="left")
        is_orphan = episodes["row"].is_null() & part.person.is_not_null()
        mend = "The hesin table may be cut off or from another release; export the two together"
        part.rows.refuse(part.columns["ins_index"], is_orphan, f"{what} whose episode is not in hesin", mend)
        return episodes

    def diagnoses(self) -> Iterator[CodeColumn]:
        if not {"hesin", "hesin_diag"} <= set(self._records.tables):
            return
        has_diagnosis = pl.repeat(False, len(self._episodes), eager=True)
        for part in self._records.read("hesin_diag", "ins_index", "level", "diag_icd10", optional=("diag_icd9",)):
            episodes = self._episodes_of(part, "a diagnosis")
            has_diagnosis.scatter(episodes["row"].drop_nulls().unique(), True)
            yield part.codes(episodes["day"], "hospital", diag_icd10="icd10", diag_icd9="icd9")
        self._require_diagnoses(int((~has_diagnosis).sum()))

    def _require_diagnoses(self, n_bare: int) -> None:
        n_episodes = len(self._episodes)
        self._records.findings.count_lost("Hospital episodes with no diagnosis", n_bare, n_episodes)
        if n_bare > MOST_WITHOUT_DIAGNOSIS * n_episodes:
            raise StudyError(
                f"{self._records.tables['hesin_diag'][0].path} has no row for {n_bare:,} of the {n_episodes:,} "
                "episodes in hesin, so it may be cut off. Export it again or, if you kept only some of its rows on "
                "purpose, keep only their episodes in hesin."
            )

    def operations(self) -> Iterator[CodeColumn]:
        """One with no date of its own takes its episode's."""
        for part in self._records.read("hesin_oper", "oper4", optional=("ins_index", "level", "opdate")):
            day = part.days("opdate")
            if "hesin" in self._records.tables and "ins_index" in part.columns:
                episodes = self._episodes_of(part, "an operation")
                day = day.fill_null(episodes["day"])
                self._operation_days.append(episodes.select("person", "admission", day=day))
            else:
                mend = "Export the hesin table and the column ins_index too, so that it can take its episode's"
                part.rows.refuse(part.columns["oper4"], day.is_null(), "an operation with no date", mend)
            codes = part.codes(day, "hospital", oper4="opcs4")
            self._records.findings.count("Operations with no OPCS-4 code, left out", codes.n_without_code)
            yield codes

    def stay_days(self) -> pl.DataFrame:
        """Episodes with one date of admission are of one stay."""
        if "hesin" not in self._records.tables:
            return STAY_DAYS.to_frame()
        days = pl.concat([self._episodes.select("person", "admission", "day"), *self._operation_days])
        return stay_days(days["person"], days["day"], days["admission"])


def _keys(part: Part) -> pl.DataFrame:
    """A person and an episode as one number."""
    episode = part.rows.each(part.columns["ins_index"], lambda cells, column: cells.numbers(column).cast(pl.Int64))
    return pl.select(person=part.person, key=episode * MAX_PEOPLE + part.person)
