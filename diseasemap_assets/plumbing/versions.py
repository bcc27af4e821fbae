"""Versions of the code. A piece of work has the version of the modules that it imports, and of no others."""

import hashlib
import importlib.metadata
import re
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from .files import PACKAGE, packaged

LIBRARIES = ("numpy", "scipy", "numba", "scikit-learn", "umap-learn", "lifelines", "duckdb", "polars", "dagster")
OWN_IMPORT = re.compile(rf"^ *from (\.+|{PACKAGE.name}\.?)([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
QUERIES = PACKAGE / "plumbing" / "queries.py"


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@cache
def library_versions() -> dict[str, str]:
    return {name: importlib.metadata.version(name) for name in LIBRARIES}


@cache
def package_version() -> str:
    """Of all the code, with the report's templates and prose."""
    files = (path for path in PACKAGE.rglob("*") if path.suffix in (".py", ".txt", ".html", ".css", ".js"))
    return _version_of(files)


@cache
def code_version(module: str) -> str:
    """Of a module and of all that it imports from this package, however indirectly."""
    found: set[Path] = set()
    waiting = [Path(str(sys.modules[module].__file__))]
    while waiting:
        if (source := waiting.pop()) not in found:
            found.add(source)
            waiting += _imported_by(source)
    return _version_of(found)


@cache
def _imported_by(source: Path) -> list[Path]:
    imported = []
    for start, dotted, names in OWN_IMPORT.findall(source.read_text(encoding="utf-8")):
        top = source.parents[len(start) - 1] if start.startswith(".") else PACKAGE
        place = top.joinpath(*dotted.split("."))
        if not place.is_dir():
            imported.append(place.with_suffix(".py"))
            continue
        for name in re.findall(r"(\w+)(?: as \w+)?", names):
            submodule = place / f"{name}.py"
            imported.append(submodule if submodule.exists() else place / "__init__.py")
    return imported


def _version_of(modules: Iterable[Path]) -> str:
    files = sorted(modules)
    files += [rules for module in files if (rules := module.with_suffix(".toml")).exists()]
    if QUERIES in files:
        files += sorted(packaged("sql").glob("*.sql"))
    return digest([_checksum(path) for path in files], library_versions())


@cache
def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
