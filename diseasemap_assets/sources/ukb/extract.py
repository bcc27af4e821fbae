"""UK Biobank participant files, joined on the id and looked up by field."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import polars as pl

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.files.cells import Cells
from diseasemap_assets.sources.files.tabular import Table
from diseasemap_assets.sources.ids import is_listed, rows_in, rows_of
from diseasemap_assets.sources.records import merged, record_days, refuse_disagreement

from .fields import BY_INSTANCE, CODINGS, OF_EVERY_INSTANCE, Column, describe, first_occurrence_fields
from .titles import columns_by_field, require_one_meaning, require_serum_values

Parser = Callable[[Cells, str], pl.Series]
FIRST_OCCURRENCES = 0  # all those fields as one, with the field id as the slot
SECOND_INSTANCE = 1000  # the slot at which the values of the next visit or death certificate start


def is_withdrawn_id(ids: pl.Series) -> pl.Series:
    """UK Biobank puts a negative number in place of the id of someone who has withdrawn."""
    return ids.str.contains(r"^-\d+$")


def answers(field: int) -> Parser:
    """Reads a coded field as its codes, whether the export holds codes or their labels."""
    meanings = {spelling.lower(): code for code, label in CODINGS[field].items() for spelling in (str(code), label)}
    return lambda cells, column: cells.decoded(column, meanings, f"an answer of {describe(field)}")


@dataclass
class ParticipantFile:
    table: Table
    id_column: str

    def __post_init__(self) -> None:
        self.columns = columns_by_field(self.table)

    def slots(self, field: int) -> dict[int, str]:
        """The columns of a field that holds many values for a person, by their index."""
        if field == FIRST_OCCURRENCES:
            return {
                key.field: names[0] for key, names in self.columns.items() if key.field in first_occurrence_fields()
            }
        slots = {}
        for key, names in self.columns.items():
            if key.field == field and (key.instance == 0 or field in (*BY_INSTANCE, *OF_EVERY_INSTANCE)):
                slot = key.instance if field in BY_INSTANCE else key.instance * SECOND_INSTANCE + key.array
                slots[slot] = names[0]
        return slots


class Extract:
    """Each file is read once, for the columns and the many-valued fields asked for here."""

    def __init__(self, files: list[ParticipantFile], columns: Iterable[Column], fields: Iterable[int]) -> None:
        columns, fields = set(columns), set(fields)
        self.parts: list[tuple[ParticipantFile, Cells, pl.Series]] = []
        for file in files:
            for column in columns & file.columns.keys():
                require_one_meaning(file.table, column, file.columns[column])
            names = [name for column in sorted(columns) for name in file.columns.get(column, [])]
            stacks = {field: slots for field in fields if (slots := file.slots(field))}
            if names or stacks:
                cells = file.table.read([file.id_column, *names], stacks)
                self.parts.append((file, cells, cells.unique_ids(file.id_column)))
        self.ids = pl.concat([ids for file, _, ids in self.parts if Column(31) in file.columns]).unique(
            maintain_order=True
        )
        self._row_in_file = [rows_in(ids, self.ids) for _, _, ids in self.parts]
        for (file, _, _), row in zip(self.parts, self._row_in_file, strict=True):
            if len(row) and row.null_count() == len(row):
                raise StudyError(
                    f"{file.table.path} shares no id with the other files; it may be another application's."
                )

    def single(self, column: Column, parse: Parser) -> pl.Series | None:
        """One value for each person. None if no file has the column."""
        values, source = None, None
        for (file, cells, _), row in zip(self.parts, self._row_in_file, strict=True):
            # Fields 189 and 22189 are one score, rounded differently: the later column is used.
            for name in file.columns.get(column, [])[-1:]:
                own = parse(cells, name)
                require_serum_values(file.table, column, name, own)
                values = merged(values, own.gather(row), describe(column.field), source, file.table.path)
                source = source or file.table.path
        return values

    def has(self, field: int) -> bool:
        return any(field in cells.stacks for _, cells, _ in self.parts)

    def place(self, field: int) -> str:
        """Where a field is, for a message."""
        paths = [file.table.path for file, _, _ in self.parts if any(column.field == field for column in file.columns)]
        return ", ".join([*map(str, paths[:1]), describe(field)])

    def many(self, field: int, parse: Parser) -> pl.DataFrame | None:
        """A row for each value: `person`, `slot` and `value`. None if no file has the field."""
        values, source = None, None
        for file, cells, ids in self.parts:
            if (stack := cells.stacks.get(field)) is not None:
                person = rows_of(ids, self.ids).gather(stack.raw("row"))
                part = pl.DataFrame({"person": person, "slot": stack.raw("slot"), "value": parse(stack, "value")})
                if values is not None:
                    part = pl.concat([values, part]).unique(maintain_order=True)
                    clashes = part.drop_nulls("person").filter(pl.struct("person", "slot").is_duplicated())
                    refuse_disagreement(clashes["person"].n_unique(), describe(field), source, file.table.path)
                values, source = part, source or file.table.path
        return values

    def dated(self, code_field: int, date_field: int, parse_dates: Parser = record_days) -> pl.DataFrame | None:
        """Codes as `value` with their dates as `day`. Code k belongs to date k."""
        codes = self.many(code_field, Cells.text)
        if codes is None:
            return None
        stacks = [cells.stacks[date_field] for _, cells, _ in self.parts if date_field in cells.stacks]
        dates = self.many(date_field, parse_dates)
        if dates is None:
            raise StudyError(f"The export has {describe(code_field)} but not {describe(date_field)}; export that too.")
        slots = {slot for stack in stacks for slot in (*stack.slot_names, *stack.raw("slot").unique())}
        for _, cells, _ in self.parts:
            if (stack := cells.stacks.get(code_field)) is not None:
                mend = f"The export is incomplete: export every column of {describe(date_field)}"
                stack.refuse("value", ~stack.raw("slot").is_in(list(slots)), "more codes than date columns", mend)
        return codes.join(dates.rename({"value": "day"}), on=["person", "slot"], how="left", maintain_order="left")

    def require_everyone(self, field: int, left_out: frozenset[str]) -> None:
        """Someone missing from the file that holds an outcome would silently never have it."""
        holders = [(file, row) for (file, cells, _), row in zip(self.parts, self._row_in_file) if field in cells.stacks]
        if holders:
            is_absent = pl.select(pl.all_horizontal(row.is_null().alias(str(i)) for i, (_, row) in enumerate(holders)))
            absent = self.ids.filter(is_absent.to_series())
            if n_absent := (~is_listed(absent, left_out) & ~is_withdrawn_id(absent)).sum():
                raise StudyError(
                    f"{holders[0][0].table.path} has no row for {n_absent:,} participants, so their "
                    f"{describe(field)} is "
                    "unknown. The file may be cut off; export it for everyone, or list those people in "
                    "[cohort] exclude."
                )
