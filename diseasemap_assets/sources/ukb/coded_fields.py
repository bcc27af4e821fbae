"""The fields of a participant file that hold coded records."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from diseasemap_assets.sources.code_columns import CodeColumn
from diseasemap_assets.sources.files.cells import Cells, without_point_zero
from diseasemap_assets.sources.files.tabular import open_table
from diseasemap_assets.sources.findings import Findings
from diseasemap_assets.sources.kinds import BASELINE
from diseasemap_assets.sources.records import Request, data_files
from diseasemap_assets.study.folder import Release

from .extract import FIRST_OCCURRENCES, SECOND_INSTANCE, Extract
from .fields import describe, first_occurrence_fields
from .record_tables import labelled_days


class CodedField(NamedTuple):
    codes: int
    dates: int
    source: str
    vocabulary: str
    is_primary: bool


DIAGNOSES = (
    CodedField(41202, 41262, "hospital", "icd10", True),
    CodedField(41270, 41280, "hospital", "icd10", False),
    CodedField(41203, 41263, "hospital", "icd9", True),
    CodedField(41271, 41281, "hospital", "icd9", False),
    CodedField(40006, 40005, "registry", "icd10", True),
    CodedField(40013, 40005, "registry", "icd9", True),
)
MAIN_OPERATIONS = CodedField(41200, 41260, "hospital", "opcs4", True)
OPERATIONS = CodedField(41272, 41282, "hospital", "opcs4", False)
ILLNESSES, YEARS_OF_ILLNESSES = 20002, 20008
UNDERLYING_CAUSE, OTHER_CAUSES = 40001, 40002
DIABETES_CODES = ("E10", "E11", "E12", "E13", "E14")
UNKNOWN_YEAR = r"(?i)^(-[13](\.0*)?|date uncertain or unknown|preferred not to answer)$"


def wanted_fields(request: Request) -> list[int]:
    """Beside the diagnoses."""
    wanted = request.wanted
    fields = [FIRST_OCCURRENCES] if request.wants_history else []
    if wanted.reads(vocabulary="opcs4"):
        fields += [MAIN_OPERATIONS.codes, MAIN_OPERATIONS.dates, OPERATIONS.codes, OPERATIONS.dates]
    if wanted.reads(vocabulary="self_report"):
        fields += [ILLNESSES, YEARS_OF_ILLNESSES]
    if wanted.reads("death", "icd10"):
        fields += [UNDERLYING_CAUSE, OTHER_CAUSES]
    return fields


def summary_records(extract: Extract, has_operation_table: bool, findings: Findings) -> Iterator[CodeColumn]:
    """Each holds only the first date of a code."""
    # With nothing to say which operations were main ones, all count as such.
    has_main_operations = has_operation_table or extract.has(MAIN_OPERATIONS.codes)
    for field in (*DIAGNOSES, MAIN_OPERATIONS, OPERATIONS._replace(is_primary=not has_main_operations)):
        if (coded := extract.dated(field.codes, field.dates)) is not None:
            person, code, day = coded.select("person", "value", "day")
            about = {"vocabulary": field.vocabulary, "source": field.source, "is_primary": field.is_primary}
            yield CodeColumn.of(extract.place(field.codes), person, code, day, **about)
        elif field.codes == 40006:
            findings.remarks.append(f"The export lacks {describe(40006)}, so cancers come from hospital records alone.")


def death_causes(extract: Extract, death_day: pl.Series) -> Iterator[CodeColumn]:
    for field in (UNDERLYING_CAUSE, OTHER_CAUSES):
        if (causes := extract.many(field, Cells.text)) is not None:
            person, code = causes.select("person", "value")
            about = {"vocabulary": "icd10", "source": "death", "is_primary": field == UNDERLYING_CAUSE}
            yield CodeColumn.of(extract.place(field), person, code, death_day.gather(person), **about)


def self_reports(extract: Extract, entry_day: pl.Series, release: Release, findings: Findings) -> Iterator[CodeColumn]:
    if (reports := extract.dated(ILLNESSES, YEARS_OF_ILLNESSES, _days_of_years)) is None:
        return
    # The year is only an estimate, but what was reported at entry had happened by then.
    is_from_entry = pl.col("slot") < SECOND_INSTANCE
    entry = entry_day.gather(reports["person"])
    day = reports.select(pl.when(is_from_entry & (pl.col("day") > entry)).then(entry).otherwise("day")).to_series()
    code = reports["value"].replace(_illness_codes(release, findings))
    yield CodeColumn.of(extract.place(ILLNESSES), reports["person"], code, day, vocabulary="self_report")


def _days_of_years(cells: Cells, column: str) -> pl.Series:
    """From years with a fraction, as 1998.5."""
    text = cells.text(column)
    years = cells.with_text(column, text.set(text.str.contains(UNKNOWN_YEAR), None)).numbers(column)
    cells.refuse(column, ~years.is_between(1900, 2100), "not a year", "Export the field as UK Biobank gives it")
    first_day = pl.date(pl.lit(years).floor(), 1, 1)
    days_in_year = 365 + first_day.dt.is_leap_year().cast(pl.Int32)
    day = first_day.cast(pl.Int32) + (pl.lit(years) % 1 * days_in_year).floor()
    return pl.select(day.cast(pl.Int32)).to_series()


def _illness_codes(release: Release, findings: Findings) -> dict[str, str]:
    """The code of each label, if the release has UK Biobank's file of coding 6."""
    codes: dict[str, str] = {}
    for path in data_files(release):
        if path.name.lower().startswith("coding6."):
            table = open_table(path, "coding".__eq__, "a column named coding")
            findings.use(table, "the codes of self-reported illnesses")
            coding, meaning = table.require("coding"), table.require("meaning")
            cells = table.read([coding, meaning])
            pairs = zip(cells.text(meaning), without_point_zero(cells.text(coding)), strict=True)
            codes |= {label: code for label, code in pairs if label and code and code != "-1"}
    return codes


def baseline_history(extract: Extract, has_diabetes: pl.Series | None) -> Iterator[CodeColumn]:
    about = {"vocabulary": "icd10", "source": BASELINE}
    if has_diabetes is not None:
        people = (has_diabetes == 1).fill_null(False).arg_true()
        for code in DIABETES_CODES:
            yield CodeColumn.of("Diabetes at baseline", people, pl.repeat(code, len(people), eager=True), None, **about)
    if (firsts := extract.many(FIRST_OCCURRENCES, labelled_days)) is not None:
        codes = firsts["slot"].replace_strict(first_occurrence_fields(), return_dtype=pl.String)
        yield CodeColumn.of("The first occurrences", firsts["person"], codes, firsts["value"], **about)
