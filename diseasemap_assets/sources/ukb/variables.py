"""Turns UK Biobank fields into the variables that settings name."""

from dataclasses import dataclass
from functools import partial

import polars as pl

from diseasemap_assets.declarations.needs import REPEAT
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.files.cells import Cells, without_point_zero
from diseasemap_assets.sources.findings import Findings
from diseasemap_assets.sources.records import Request
from diseasemap_assets.sources.values import Variable

from .extract import Extract, answers
from .fields import CODINGS, GROUPED, MEASURED, RENUMBERED, Column, describe, parse_column

# Visits use -1 and -3 for these, and online questionnaires -121 and -818.
NO_ANSWER = ["-1", "-3", "-121", "-818", "do not know", "prefer not to answer"]
# In a field with no other negative value these are answer codes, not amounts. -10 is "less than one".
SPECIAL_NUMBERS = {-10.0: 0.0} | dict.fromkeys([-1.0, -2.0, -3.0, -6.0, -7.0])
MOST_ANSWER_CODES = 25
MANY_VALUED = {"sbp": (4080, 93), "education": (6138,)}


@dataclass(frozen=True)
class Source:
    """Where a variable comes from: one column, or fields with many values for a person."""

    name: str
    column: Column | None = None
    fields: tuple[int, ...] = ()
    answer: str | None = None  # "p6177:1" is yes for those who gave that answer

    @property
    def field(self) -> int:
        return self.column.field if self.column else self.fields[0]


def source_of(name: str) -> Source | None:
    """None for a name that is no field, which may yet be a column of an extra table."""
    if name in MANY_VALUED:
        return Source(name, fields=MANY_VALUED[name])
    if name in MEASURED or name in GROUPED:
        return Source(name, Column(MEASURED.get(name) or GROUPED[name][0]))
    if name.endswith(REPEAT) and (first := source_of(name.removesuffix(REPEAT))) and first.column:
        return Source(name, Column(first.field, instance=1))
    field, _, answer = name.partition(":")
    column = Column(RENUMBERED.get(int(field), int(field))) if field.isdecimal() else parse_column(field)
    if column and answer:
        return Source(name, fields=(column.field,), answer=answer.strip().lower())
    return Source(name, column) if column else None


def derive(source: Source, extract: Extract, request: Request, findings: Findings) -> pl.Series | None:
    reader = request.reader_of(source.name, findings)
    if source.name == "sbp":
        readings = [extract.many(field, reader.numbers) for field in source.fields]
        if found := [each["value"] for each in readings if each is not None]:
            findings.readings["sbp"] = pl.concat(found)
            findings.places["sbp"] = extract.place(source.field)
        automated, manual = (_per_person(extract, each, pl.mean("value")) for each in readings)
        return automated if automated is None or manual is None else automated.fill_null(manual)
    if source.name == "education":
        degree = pl.when((pl.col("value") == 1).any()).then(pl.lit("degree"))
        level = degree.when(pl.col("value").is_in([2, 5, 6]).any()).then(pl.lit("post_16"))
        levels = _per_person(extract, extract.many(6138, answers(6138)), level)
        return None if levels is None else levels.fill_null("to_16")
    if source.column is None:
        return _gave_answer(source, extract)
    if source.name in MEASURED or source.name.endswith(REPEAT):
        return extract.single(source.column, reader.numbers)
    if source.name in GROUPED or (source.field in CODINGS and source.name not in request.numeric):
        groups = (
            GROUPED[source.name][1]
            if source.name in GROUPED
            else {code: str(code) for code in CODINGS[source.field] if code not in (-1, -3)}
        )
        codes = extract.single(source.column, answers(source.field))
        if codes is None:
            return None
        return reader.possible(codes.cast(pl.Float64)).cast(pl.Int64).replace_strict(groups, default=None)
    return extract.single(source.column, partial(_any_field, source=source, request=request, reader=reader))


def _per_person(extract: Extract, values: pl.DataFrame | None, summary: pl.Expr) -> pl.Series | None:
    if values is None:
        return None
    people = pl.select(person=pl.int_range(len(extract.ids), dtype=pl.UInt32))
    summaries = values.group_by("person").agg(summary.alias("value"))
    return people.join(summaries, on="person", how="left", maintain_order="left")["value"]


def _gave_answer(source: Source, extract: Extract) -> pl.Series | None:
    values = extract.many(source.field, lambda cells, column: without_point_zero(cells.text(column).str.to_lowercase()))
    if values is not None and not (values["value"] == source.answer).any():
        raise StudyError(f"No one gave the answer in {source.name}. Spell it as the export does: as a code or a label.")
    gave = pl.when(~pl.col("value").is_in(NO_ANSWER).all()).then((pl.col("value") == source.answer).any().cast(float))
    answered = _per_person(extract, values, gave.fill_null(float("nan")))
    # No entry means no: a list of medicines is empty for those who take none.
    return None if answered is None else answered.fill_null(0.0).fill_nan(None)


def _any_field(cells: Cells, column: str, source: Source, request: Request, reader: Variable) -> pl.Series:
    mend = f'Ask about one answer, as in "p{source.field}:1"'
    cells.refuse(column, cells.text(column).str.contains(r"\||^\["), "several answers in one cell", mend)
    cells = reader.prepared(cells, column)
    numbers, is_word = cells.try_numbers(column)
    if source.name in request.categorical or not numbers.count():
        answer = without_point_zero(cells.text(column))
        is_ruled_out = numbers.is_not_null() & reader.possible(numbers).is_null()
        return answer.set(answer.str.to_lowercase().is_in(NO_ANSWER).fill_null(False) | is_ruled_out, None)
    cells.refuse(column, is_word, "not a number", "Export raw codes")
    numbers = numbers.replace(dict.fromkeys([-121.0, -818.0]))
    if set(numbers.filter(numbers < 0).unique()) <= set(SPECIAL_NUMBERS):
        numbers = numbers.replace(SPECIAL_NUMBERS)
    numbers = reader.possible(numbers)
    if not (numbers == numbers.round()).all():
        return numbers
    levels = set(numbers.drop_nulls())
    if len(levels) <= MOST_ANSWER_CODES and not levels <= {0.0, 1.0} and source.name not in request.numeric:
        raise StudyError(
            f"{cells.path}, column {column}: {describe(source.field)} holds a few whole numbers, which could be answer "
            f'codes or amounts. In study.toml, give its baseline code with reference = {{ "{source.name}" = ... }}, '
            f'or write numeric = ["{source.name}"].'
        )
    return numbers
