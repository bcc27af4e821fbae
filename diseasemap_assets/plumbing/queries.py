"""Runs the queries in `sql/` on an in-memory DuckDB."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import duckdb
import polars as pl

from .files import packaged

# No extension downloads, and no spilling of participants' rows into the current folder.
OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False, "temp_directory": ""}


@cache
def _text(name: str) -> str:
    return packaged(f"sql/{name}.sql").read_text(encoding="utf-8")


class Database:
    """Frames, queried by the names given here."""

    def __init__(self, **frames: pl.DataFrame) -> None:
        self.connection = duckdb.connect(config=OFFLINE)
        self.connection.execute("set enable_progress_bar = false")
        self.add(**frames)

    def add(self, **frames: pl.DataFrame) -> None:
        for name, frame in frames.items():
            self.connection.register(name, frame.to_arrow())

    def query(self, name: str, **parameters: Any) -> pl.DataFrame:
        return self.connection.sql(_text(name), params=parameters or None).pl()

    def keep(self, name: str, parameters: Mapping[str, Any] | None = None) -> None:
        """Store a query's result as a table of the same name, for later queries."""
        self.connection.execute(f"create table {name} as {_text(name)}", parameters)
