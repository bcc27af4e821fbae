"""UK Biobank's record tables, which have a row for each hospital episode, diagnosis, death or cause of death."""

from collections.abc import Iterator

import polars as pl

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.files.cells import Cells
from diseasemap_assets.sources.files.tabular import Table
from diseasemap_assets.sources.findings import Findings
from diseasemap_assets.sources.ids import id_column, rows_of
from diseasemap_assets.sources.records import Diagnoses

# Each table is known by these columns. The last entry catches the record tables that are not used.
KINDS = {
    "hesin_diag": ("diag_icd10", "level"),
    "hesin": ("epistart", "ins_index"),
    "death_cause": ("cause_icd10",),
    "death": ("date_of_death", "ins_index"),
    "unused record": ("ins_index",),
}
MOST_WITHOUT_DIAGNOSIS = 0.2
IS_PRIMARY = dict.fromkeys(["1", "primary/main diagnosis", "primary cause of death"], True) | dict.fromkeys(
    ["2", "3", "secondary diagnosis", "external cause", "contributory cause of death"], False
)


def _spellings(name: str, kind: str) -> tuple[str, str]:
    return name, f"{kind}.{name}"  # `dx extract_dataset` puts the table's name first


def kind_of_record_table(table: Table) -> str | None:
    for kind, names in KINDS.items():
        if all(table.find(*_spellings(name, kind)) for name in names):
            return kind
    if table.find("admidate") and table.find("ins_index"):
        return "hesin"
    # A death table may be cut down to its id and date. A participant file spells that title with spaces.
    return "death" if {"date_of_death", "death.date_of_death"} & {name.lower() for name in table.columns} else None


class RecordTables:
    def __init__(self, tables: dict[str, list[Table]], people: pl.Series, findings: Findings) -> None:
        self.tables, self.people, self.findings = tables, people, findings

    def _read(
        self, kind: str, *required: str, optional: tuple[str, ...] = ()
    ) -> Iterator[tuple[Cells, dict[str, str], pl.Series]]:
        for table in self.tables.get(kind, []):
            self.findings.use(table, f"the {kind} table")
            table.dialect.usual_order = "day_first"  # as the data portal writes them
            columns = {name: table.require(*_spellings(name, kind)) for name in required}
            columns |= {name: column for name in optional if (column := table.find(*_spellings(name, kind)))}
            cells = table.read([id_column(table), *columns.values()])
            yield cells, columns, rows_of(cells.ids(id_column(table)), self.people)

    def deaths(self) -> pl.DataFrame:
        parts = [pl.DataFrame(schema={"person": pl.UInt32, "day": pl.Int32})]
        for cells, columns, person in self._read("death", "date_of_death"):
            parts.append(pl.DataFrame({"person": person, "day": cells.days(columns["date_of_death"])}))
        return pl.concat(parts)

    def death_causes(self) -> pl.DataFrame:
        parts = [pl.DataFrame(schema={"person": pl.UInt32, "value": pl.String, "is_primary": pl.Boolean})]
        for cells, columns, person in self._read("death_cause", "cause_icd10", "level"):
            is_primary = _is_primary(cells, columns["level"])
            parts.append(
                pl.DataFrame({"person": person, "value": cells.text(columns["cause_icd10"]), "is_primary": is_primary})
            )
        return pl.concat(parts)

    def diagnoses(self) -> Iterator[Diagnoses]:
        if not {"hesin", "hesin_diag"} <= set(self.tables):
            return
        episodes, diagnosed = self._episodes(), []
        for cells, columns, person in self._read(
            "hesin_diag", "ins_index", "level", "diag_icd10", optional=("diag_icd9",)
        ):
            keys = pl.DataFrame({"person": person, "episode": cells.numbers(columns["ins_index"])})
            dated = keys.join(episodes, on=["person", "episode"], how="left", maintain_order="left")
            diagnosed.append(keys)
            is_orphan = dated["is_known"].is_null() & person.is_not_null()
            mend = "The hesin table may be cut off or from another release; export the two together"
            cells.refuse(columns["ins_index"], is_orphan, "a diagnosis whose episode is not in hesin", mend)
            is_primary = _is_primary(cells, columns["level"])
            for vocabulary in ("icd10", "icd9"):
                if column := columns.get(f"diag_{vocabulary}"):
                    yield Diagnoses.of(
                        cells.place(column), person, cells.text(column), dated["day"], is_primary, vocabulary
                    )

        self._require_diagnoses(episodes, pl.concat(diagnosed))

    def _require_diagnoses(self, episodes: pl.DataFrame, diagnosed: pl.DataFrame) -> None:
        n_bare = len(episodes.join(diagnosed, on=["person", "episode"], how="anti"))
        self.findings.count_lost("Hospital episodes with no diagnosis", n_bare, len(episodes))
        if n_bare > MOST_WITHOUT_DIAGNOSIS * len(episodes):
            raise StudyError(
                f"{self.tables['hesin_diag'][0].path} has no row for {n_bare:,} of the {len(episodes):,} episodes in "
                "hesin, so it may be cut off. Export it again or, if you kept only some of its rows on purpose, keep "
                "only their episodes in hesin."
            )

    def _episodes(self) -> pl.DataFrame:
        """UK Biobank dates a diagnosis by the start of its episode, or failing that by the admission."""
        parts = []
        for cells, columns, person in self._read("hesin", "ins_index", optional=("epistart", "admidate")):
            dates = [columns[name] for name in ("epistart", "admidate") if name in columns]
            cells.learn_date_order(dates)
            day = pl.coalesce(cells.days(column) for column in dates)
            parts.append(pl.select(person=person, episode=cells.numbers(columns["ins_index"]), day=day, is_known=True))
        episodes = pl.concat(parts).drop_nulls("person").unique()
        if n_repeats := len(episodes) - episodes.n_unique(["person", "episode"]):
            raise StudyError(
                f"{self.tables['hesin'][0].path}: {n_repeats:,} episodes have two dates; keep one release."
            )
        return episodes


def _is_primary(cells: Cells, column: str) -> pl.Series:
    return cells.decoded(column, IS_PRIMARY, "a level (1, 2 or 3)").fill_null(False)
