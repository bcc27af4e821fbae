"""Reads code lists as CALIBER and OpenCodelists publish them: a row for each code."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from diseasemap_assets.declarations.list_settings import PublishedLists
from diseasemap_assets.declarations.text import counted, first_few
from diseasemap_assets.outcomes.disease import CASE, HISTORY, Clause, Disease
from diseasemap_assets.outcomes.vocabularies import VOCABULARIES
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.files.headers import plain
from diseasemap_assets.sources.files.spellings import bare_name
from diseasemap_assets.sources.files.tabular import Table, is_table, kind_of, try_table
from diseasemap_assets.study.folder import StudyFolder, files_under

from .own import ReadList, known_vocabulary, usable_name

# Each name that the column of codes can have, and the vocabulary that it shows.
CODE_COLUMNS: dict[str, str | None] = {
    "icd10code": "icd10",
    "icd9code": "icd9",
    "opcs4code": "opcs4",
    "readcode": "read2",
    "ctv3id": "ctv3",
    "ctv3code": "ctv3",
    "snomedcode": "snomed",
    "enc6": "self_report",  # UK Biobank's map of self-reports to ICD-10
    "code": None,
    "coding": None,  # UK Biobank's codings
}
DISEASE_COLUMNS = {"enc6": "icd10", "coding": "meaning"}  # in other files it is disease, if they hold several
KNOWN_COLUMN = re.compile(
    "|".join([*CODE_COLUMNS, *DISEASE_COLUMNS.values(), r"disease|category|.*(term|descr).*|medcode|file|"])
)
MAY_BE_NOTES = ("", ".txt")
HEADING = "-1"  # the code of a row that only groups others, in UK Biobank's codings


@dataclass(frozen=True)
class ListFile:
    table: Table
    layout: str  # a key of CODE_COLUMNS


def code_list_files(study: StudyFolder, name: str) -> list[Path]:
    folder = study.folder / Path(name).expanduser()
    files = files_under(folder) if folder.is_dir() else [study.file(name)]
    if not files:
        raise StudyError(f"{study.settings_file} names the code lists in {folder}, which is empty.")
    return files


def read_code_lists(place: str, paths: list[Path], settings: PublishedLists) -> ReadList:
    chosen = known_vocabulary(place, settings.vocabulary) if settings.vocabulary else None
    opened = {path: _open(path) for path in paths}
    files = [each for each in opened.values() if each]
    remarks = []
    if others := [path.name for path, each in opened.items() if not each]:
        remarks.append(f"These files among the code lists are no lists, and are not used: {first_few(others, 3)}.")
    if chosen and all(CODE_COLUMNS[each.layout] for each in files):  # then the setting chooses among them
        of_chosen = [each for each in files if CODE_COLUMNS[each.layout] == chosen]
        if not of_chosen:
            raise StudyError(
                f"{place}: each list names its own vocabulary, and none is in {chosen}. Remove vocabulary."
            )
        if n_others := len(files) - len(of_chosen):
            remarks.append(
                f"Code lists in other vocabularies than {chosen} are not used ({counted(n_others, 'file')})."
            )
        files = of_chosen
    if not files:
        raise StudyError(f"{place}: none of the files is a code list, which has a column named code.")

    columns = (
        name
        for each in files
        for name in each.table.columns
        if not KNOWN_COLUMN.fullmatch(plain(name).replace("_", ""))
    )
    if unread := sorted(set(columns)):
        remarks.append(f"These columns of the code lists have no effect: {first_few(unread)}.")
    rows = pl.concat(_rows_of(each, chosen) for each in files)
    if settings.also_ctv3:
        if "read2" not in rows["vocabulary"]:
            raise StudyError(f"{place}: also_ctv3 is for lists in Read 2, and there is none; remove it.")
        rows = pl.concat([rows, rows.filter(vocabulary="read2").with_columns(vocabulary=pl.lit("ctv3"))])
    is_history = pl.lit(False)
    for start in settings.history:
        is_marked = pl.col("category").str.to_lowercase().str.starts_with(start.lower())
        if rows.filter(is_marked).is_empty():
            raise StudyError(f"{place}: history names {start}, but no code's category starts with that.")
        is_history |= is_marked
    rows = rows.with_columns(role=pl.when(is_history).then(pl.lit(HISTORY)).otherwise(pl.lit(CASE)))
    if not settings.history and rows["category"].str.contains("(?i)^(history of|possible)").any():
        remarks.append(
            'Every code of the code lists makes a case, also in categories such as "History of" and "Possible '
            'diagnosis". With history = ["History of"] beside codelists, those would only mark prevalent disease.'
        )
    return ReadList(_diseases(place, rows, settings.min_records), remarks)


def _open(path: Path) -> ListFile | None:
    table = try_table(path, lambda name: name.replace("_", "") in CODE_COLUMNS) if is_table(path) else None
    if table:
        return ListFile(table, next(layout for layout in CODE_COLUMNS if table.find(layout)))
    if is_table(path) and kind_of(path) not in MAY_BE_NOTES:
        raise StudyError(f"{path} is among the code lists, but has no column named code. Add one, or move the file.")
    return None


def _rows_of(file: ListFile, chosen: str | None) -> pl.DataFrame:
    table, code = file.table, file.table.require(file.layout)
    if (vocabulary := CODE_COLUMNS[file.layout] or chosen) is None:
        raise StudyError(
            f"{table.path} does not name its vocabulary. State it beside codelists in study.toml, "
            'as in vocabulary = "ctv3".'
        )
    disease, category = table.find(DISEASE_COLUMNS.get(file.layout, "disease")), table.find("category")
    cells = table.read([code, *filter(None, table.columns)])  # all, so that a term with no code is seen
    file_name = table.path.name.removesuffix(".gz").removesuffix(kind_of(table.path))
    names = cells.text(disease) if disease else pl.repeat(file_name, len(cells), eager=True)
    cells.refuse(code, cells.text(code).is_null(), "a blank code", "Fill it in or remove the row")
    cells.refuse(disease or code, names.is_null(), "no disease", "Fill it in or remove the row")
    if not len(cells):
        raise StudyError(f"{table.path} has no code; remove the file.")
    rows = pl.select(
        disease=names,
        vocabulary=pl.lit(vocabulary),
        text=cells.text(code),
        category=cells.text(category).fill_null("") if category else pl.lit(""),
        place=f"{table.path}, line " + cells.lines.cast(pl.String),
    )
    return rows.filter(pl.col("text") != HEADING)


def _diseases(place: str, rows: pl.DataFrame, min_records: int) -> list[Disease]:
    """The files of one disease, one for each vocabulary, are joined by its name."""
    names: dict[str, str] = {}
    codes: dict[str, dict[tuple[str, str], list[str]]] = defaultdict(lambda: defaultdict(list))
    for row in rows.iter_rows(named=True):
        name = names.setdefault(bare_name(row["disease"]), usable_name(row["disease"]))
        codes[name][row["role"], row["vocabulary"]] += VOCABULARIES[row["vocabulary"]].listed(
            row["place"], name, row["text"]
        )
    diseases = []
    for name, own in codes.items():
        clauses = [
            Clause(
                tuple(dict.fromkeys(listed)), vocabulary, sources=(VOCABULARIES[vocabulary].default_source,), role=role
            )
            for (role, vocabulary), listed in sorted(own.items())
        ]
        if clauses[0].role != CASE:
            raise StudyError(f"{place}: history takes every code of {name}, which could then have no case.")
        diseases.append(Disease(name, tuple(clauses), title=name, min_records=min_records))
    return diseases
