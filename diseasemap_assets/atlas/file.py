"""Writes and opens `atlas.duckdb`."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import duckdb
import polars as pl

from diseasemap_assets.plumbing.errors import NO_SPACE_MESSAGE, StudyError
from diseasemap_assets.plumbing.files import make_folder, replacing
from diseasemap_assets.plumbing.queries import OFFLINE

from .contents import FORMAT_VERSION, data_dictionary
from .tables import PUBLISHED


@contextmanager
def publishing(path: Path, tables: Mapping[str, pl.DataFrame]) -> Iterator[Path]:
    """Yield a new atlas under a name of its own. If the block succeeds, `path` then points at it.

    A reader that has the old file open keeps it, and a write-ahead log that it leaves never sits beside the new one.
    """
    builds = make_folder(path.parent / ".builds")
    build = builds / f"atlas_{uuid.uuid4().hex[:12]}.duckdb"
    link = builds / "link"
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
            is_in_study = path.parent.parent.name == "results"
            mend = f"; make it with: diseasemap run STUDY --release {path.parent.name}" if is_in_study else "."
            raise StudyError(f"{path} does not exist{mend}")
        # Attached, as DuckDB refuses a second connection with other settings than a notebook's own.
        self.connection = duckdb.connect(config=OFFLINE)
        try:
            file = duckdb.ConstantExpression(str(path.resolve()))
            self.connection.execute(f"attach {file} as atlas (type duckdb, read_only); use atlas")
        except duckdb.Error:
            self.connection.close()
            causes = "it is not an atlas, or another program has it open for writing"
            raise StudyError(f"{path} cannot be opened: {causes}.") from None
        self.names = {name for (name,) in self.connection.execute("show tables").fetchall()}
        found = int(dict(self.table("provenance").iter_rows()).get("format_version", FORMAT_VERSION))
        if found > FORMAT_VERSION:
            raise StudyError(f"{path} has format version {found}, from a newer diseasemap; upgrade to open it.")

    def table(self, name: str) -> pl.DataFrame:
        blank = PUBLISHED[name].empty()
        if name not in self.names:
            return blank
        return pl.concat([blank, self.connection.table(name).pl()], how="diagonal_relaxed").select(blank.columns)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.connection.close()
