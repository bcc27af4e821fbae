"""Accounts for every file and column of a release: used, listed with the reason, or refused."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from diseasemap_assets.declarations.rows import Row
from diseasemap_assets.declarations.text import counted, first_few
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.files.headers import plain
from diseasemap_assets.sources.files.tabular import Table, is_table, try_table
from diseasemap_assets.sources.ids import is_id
from diseasemap_assets.sources.records import Conventions, Records
from diseasemap_assets.study.folder import Release, StudyFolder, files_under
from diseasemap_assets.study.settings import CohortSettings

CODE_COLUMN = re.compile(
    r"(\w+_)?(icd\w*|diag\w*|dx\d*|snomed\w*|opcs\w*|ctv3|read_?(\d|code)\w*)|codes?|condition\w*|disease"
)
CODE_CELL = r"^[A-Za-z]\d\d(\.?[0-9A-Za-z]{1,4})?\b"
MOST_COLUMNS_SAMPLED, MOST_NAMED = 200, 10
LONG_NUMBER = 5  # digits; a number this long in the name of a file that was not read may be someone's id


def account_for_files(
    study: StudyFolder, release: Release, records: Records, ids: pl.Series
) -> tuple[dict[Path, str], list[Row]]:
    """The files that the run read, by names that hold no id, and a finding for every file."""
    findings, lists = records.findings, study.settings[CohortSettings]
    roles = {release.settings_file: "the release's settings"} | findings.files
    roles |= dict.fromkeys(release.validation_files(), "for validation")
    roles |= dict.fromkeys(map(study.file, lists.include), "people to include")
    roles |= dict.fromkeys(map(study.file, lists.exclude), "people to exclude")
    roles |= dict.fromkeys(study.withdrawal_files(), "withdrawals")
    used = {path.resolve(): role for path, role in roles.items()}
    present = {path for top in (release.data, release.folder) for path in files_under(top)}
    unused: dict[tuple[Path, str], list[Path]] = defaultdict(list)
    for path in sorted(present):
        if path.resolve() not in used:
            unused[path.parent, _why_unused(path, release, records.conventions)].append(path)
    for pattern in release.settings.ignore:
        if not any(release.ignores(path, [pattern]) for path in present if path.is_relative_to(release.data)):
            findings.remarks.append("A pattern of ignore in release.toml matches no file.")

    known = frozenset(ids)
    rows: list[Row] = []
    for path, role in roles.items():
        if path != release.settings_file:
            rows += _used_file_rows(path, role, findings.tables.get(path), known)
    for (folder, reason), paths in unused.items():
        if len(paths) > MOST_NAMED:
            names = [f"{len(paths):,} files in {without_ids(folder.name, known, True)}"]
        else:
            names = [without_ids(path.name, known, True) for path in paths]
        rows += [{"topic": "files", "finding": f"{name}: not used, as {reason}"} for name in names]
    return {path: without_ids(name_in(study, path), known) for path in used}, rows


def name_in(study: StudyFolder, path: Path) -> str:
    return str(path.relative_to(study.folder) if path.is_relative_to(study.folder) else path)


def _used_file_rows(path: Path, role: str, table: Table | None, known: frozenset[str]) -> Iterator[Row]:
    unread = [name for name in table.columns if name and name not in table.used] if table else []
    finding = f"{without_ids(path.name, known)}: {role}"
    if not unread:
        yield {"topic": "files", "finding": finding}
        return
    names = first_few([without_ids(name, known) for name in unread[: MOST_NAMED + 1]], MOST_NAMED)
    yield {"topic": "files", "finding": f"{finding}; {counted(len(unread), 'column')} not needed", "detail": names}


def without_ids(name: str, ids: frozenset[str], is_unread: bool = False) -> str:
    """The name with [id] for each run of its words that is a participant's id."""
    words = list(re.finditer(r"\d+|[^\W\d_]+", name))
    for position, first in enumerate(words):
        for last in reversed(words[position:]):
            run = name[first.start() : last.end()]
            is_long = len(run) >= LONG_NUMBER
            if (run in ids and (is_long or is_unread)) or (is_unread and is_long and run.isdigit()):
                return (
                    name[: first.start()].replace(": ", " ") + "[id]" + without_ids(name[last.end() :], ids, is_unread)
                )
    return name.replace(": ", " ")  # in a finding, the name ends at the first colon


def _why_unused(path: Path, release: Release, conventions: Conventions) -> str:
    if not path.is_relative_to(release.data):
        return "it is outside the folder that data names"
    if release.ignores(path):
        return "ignore in release.toml names it"
    if not is_table(path):
        return "it is not a table in a format that diseasemap reads"
    if path.name.lower().startswith("diseases."):
        return "a disease list belongs beside study.toml"
    standard = "it is a standard table that the study does not ask for"
    for name in (path.name.split(".")[0], path.parent.name):
        if re.fullmatch(rf"({conventions.standard_tables})(_?(part)?_?\d+)*", plain(name)):
            return standard
    if (table := try_table(path, _names_a_person)) is None:
        return "it has no column of person ids"
    if any(table.find(name) for name in conventions.standard_columns):
        return standard
    if column := _column_of_codes(table):
        raise StudyError(
            f"{path} holds people and codes (column {column}), but it is no table that a release of format "
            f'"{release.settings.format}" reads. To use it, {conventions.to_add_codes}. '
            "To go on without it, write "
            f'ignore = ["{path.relative_to(release.data).as_posix()}"] at the top of release.toml.'
        )
    has_known_id = any(is_id(plain(name)) for name in table.columns)
    return "it has none of the study's variables" if has_known_id else "it has no column named person_id or eid"


def _names_a_person(name: str) -> bool:
    return is_id(name) or bool(re.fullmatch(r"((pat|patient|subject|participant|study)_?)?id|patient|subject", name))


def _column_of_codes(table: Table) -> str | None:
    """One that is named like it, or whose first cells have the shape of ICD-10 codes."""
    names = [name for name in table.columns[:MOST_COLUMNS_SAMPLED] if not _names_a_person(plain(name))]
    names = [name for name in names if names.count(name) == 1]
    first_rows = next(table.batches(names), None) if names else None
    if first_rows is None:
        return None
    cells = table.cells(first_rows.slice(0, 1000))
    for name in names:
        text = cells.text(name).drop_nulls()
        is_yes_no_or_date = text.str.contains(r"(?i)^(\d|yes|no|true|false|\d+[-/]\d+[-/]\d+.*)$").all()
        is_named = CODE_COLUMN.fullmatch(plain(name)) and not re.search("age|date|year", plain(name))
        if (is_named and not is_yes_no_or_date) or text.str.contains(CODE_CELL).sum() > 0.8 * len(text):
            return name
    return None
