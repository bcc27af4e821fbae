"""Writes and opens `atlas.duckdb`."""

import json
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import duckdb
import polars as pl

from .. import __version__
from ..errors import NO_SPACE_MESSAGE, StudyError
from ..files import make_folder, replacing
from ..fingerprints import LIBRARIES, code_version
from ..outcomes.lists import list_file
from ..queries import OFFLINE
from ..schemas import TABLES, Schema, conform, empty, is_private, published_name
from ..schemas.publication import DATA_DICTIONARY, PROVENANCE
from ..study import Release, Study

FORMAT_VERSION = 1
PUBLISHED: dict[str, Schema] = {published_name(schema): schema for schema in TABLES.values() if not is_private(schema)}


def provenance(study: Study, release: Release) -> pl.DataFrame:
    has_own_list = {
        name: isinstance(rules.diseases, list) or bool(list_file(study, rules))
        for name, rules in study.settings.with_lists.items()
    }
    is_builtin = release.settings.coding == "icd10" and not has_own_list.get("risk_factors")
    facts = {
        "format_version": FORMAT_VERSION,
        "study": study.folder.name,
        "release": release.name,
        "built_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "is_simulated": json.dumps(release.settings.simulated),
        "disclosure_threshold": study.disclosure_threshold(release),
        "settings": json.dumps(study.settings.of_results()),
        "release_settings": release.settings.model_dump_json(),
        "risk_factors_list": "builtin" if is_builtin else "own",
        "are_labels_from_data": json.dumps(release.settings.coding == "labels" and not all(has_own_list.values())),
        "code_version": code_version(),
        "software": json.dumps({"diseasemap": __version__} | {name: version(name) for name in LIBRARIES}),
    }
    return conform(PROVENANCE, [{"name": name, "value": str(value)} for name, value in facts.items()])


def data_dictionary() -> pl.DataFrame:
    rows: list[dict[str, Any]] = []
    for name, schema in PUBLISHED.items():
        entries = [
            (None, schema.description),
            *((column, about.description) for column, about in schema.columns.items()),
        ]
        rows += [
            {"table_name": name, "position": i, "column_name": column, "description": text}
            for i, (column, text) in enumerate(entries)
        ]
    return conform(DATA_DICTIONARY, rows)


@contextmanager
def publishing(path: Path, tables: Mapping[str, pl.DataFrame]) -> Iterator[Path]:
    """Yield a new atlas under a name of its own. If the block succeeds, `path` then points at it.

    A reader that has the old file open keeps it, and a write-ahead log that it leaves never sits beside the new one.
    """
    builds = make_folder(path.parent / ".builds")
    build, link = builds / f"atlas_{uuid.uuid4().hex[:12]}.duckdb", builds / "link"
    try:
        with replacing(build, is_durable=True) as temporary, _writable(temporary) as file:
            _write(file, tables)
        _require_whole(build, tables)
        link.unlink(missing_ok=True)
        link.symlink_to(build.relative_to(path.parent))
        yield build
        path.with_name(f"{path.name}.wal").unlink(missing_ok=True)
        link.replace(path)
    finally:
        for leftover in builds.iterdir():
            if leftover.name != path.resolve().name:
                leftover.unlink(missing_ok=True)


@contextmanager
def _writable(path: Path) -> Iterator[Path]:
    """DuckDB cannot write under a folder with ? in its name, so there the file is made elsewhere and copied."""
    if "?" not in str(path):
        yield path
        return
    with TemporaryDirectory(prefix="diseasemap-") as folder:
        yield (file := Path(folder, path.name))
        file.copy(path)


def _require_whole(build: Path, tables: Mapping[str, pl.DataFrame]) -> None:
    with AtlasFile(build) as written:
        is_whole = all(name in written.names and len(written.table(name)) == len(rows) for name, rows in tables.items())
    if not is_whole:
        raise StudyError(f"The new atlas was not written whole, so it was not published. {NO_SPACE_MESSAGE}")


def _write(path: Path, tables: Mapping[str, pl.DataFrame]) -> None:
    # The old storage format, so that older DuckDB clients (R's among them) can open it.
    with duckdb.connect(path, config=OFFLINE | {"storage_compatibility_version": "v1.0.0"}) as connection:
        connection.execute("begin")
        for name, frame in tables.items():
            connection.register("incoming", frame.to_arrow())
            connection.execute(f"create table {name} as from incoming")
        for name, _, column, description in data_dictionary().iter_rows():
            target = f'column {name}."{column}"' if column else f"table {name}"
            connection.execute(f"comment on {target} is {duckdb.ConstantExpression(description)}")
        connection.execute("commit")
        connection.execute("checkpoint")  # closing would do it too, but would not report a failure


class AtlasFile:
    """A published atlas, read-only. A table or column that an older release of diseasemap did not write is empty."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise StudyError(f"{path} does not exist; make it with: diseasemap run STUDY --release {path.parent.name}")
        try:
            self.connection = duckdb.connect(path.resolve(), read_only=True, config=OFFLINE)
        except duckdb.Error:
            raise StudyError(
                f"{path} cannot be opened. If another program has it open for writing, close that."
            ) from None
        self.names = {name for (name,) in self.connection.execute("show tables").fetchall()}
        found = int(dict(self.table("provenance").iter_rows()).get("format_version", FORMAT_VERSION))
        if found > FORMAT_VERSION:
            raise StudyError(f"{path} has format version {found}, from a newer diseasemap; upgrade to open it.")

    def table(self, name: str) -> pl.DataFrame:
        blank = empty(PUBLISHED[name])
        if name not in self.names:
            return blank
        return pl.concat([blank, self.connection.table(name).pl()], how="diagonal_relaxed").select(blank.columns)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()
