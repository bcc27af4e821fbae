"""Reads a settings file into its model, and writes the commented template of one."""

import difflib
import re
import textwrap
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, get_args

import tomlkit
from pydantic import BaseModel, ValidationError

from diseasemap_assets.plumbing.errors import StudyError


def read_settings[Model: BaseModel](path: Path, model_for: Callable[[dict[str, Any]], type[Model]]) -> Model:
    """`model_for` is given what the file says, and chooses the model that it must fit."""
    text = _text_of(path)
    try:
        given = tomllib.loads(text)
        model = model_for(given)
        return model.model_validate(given)
    except tomllib.TOMLDecodeError as error:
        problems = [f'{path} is not valid TOML: {error}. Text needs "quotes", and dates look like 2022-10-31.']
    except ValidationError as error:
        problems = [_explain(path, text, model, problem) for problem in error.errors()]
    raise StudyError("\n".join(dict.fromkeys(problems)))


def _explain(path: Path, text: str, model: type[BaseModel], problem: Any) -> str:
    if problem["type"] == "missing":
        return f"{path}: {'.'.join(map(str, problem['loc']))} is missing; add it."
    words = problem["msg"].removeprefix("Value error, ")
    # pydantic's place also holds the names of types, which are not in the file.
    keys = [part for part in problem["loc"] if isinstance(part, str) and re.search(rf"\b{re.escape(part)}\b", text)]
    if not keys:
        return f"{path}: {words}."
    place = f"{path}, line {_line_of(keys, text)}"
    if problem["type"] != "extra_forbidden":
        return f"{place}: {'.'.join(keys)}: {words}."
    known = _settings_under(keys[:-1], model)
    close = difflib.get_close_matches(keys[-1].lower(), known, n=1)
    mend = f"Did you mean {close[0]}?" if close else f"The settings here are {', '.join(known)}."
    return f"{place}: unknown setting {'.'.join(keys)}. {mend}"


def place_of(path: Path, key: str) -> str:
    """The file, with the line that sets `key` or something spelt nearly like it."""
    settings = (re.match(r"\s*(\w+)\s*=", line) for line in _text_of(path).lower().splitlines())
    lines = {found[1]: number for number, found in enumerate(settings, 1) if found}
    close = difflib.get_close_matches(key, lines, n=1)
    return f"{path}, line {lines[close[0]]}" if close else str(path)


def _text_of(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def _line_of(keys: list[str], text: str) -> int:
    position = 0
    for key in keys:
        if found := re.compile(rf"^[^#\n]*?\b{re.escape(key)}\b", re.MULTILINE).search(text, position):
            position = found.start()
    return text.count("\n", 0, position) + 1


def _settings_under(keys: list[str], model: type[BaseModel]) -> list[str]:
    for key in keys:
        if key in model.model_fields:
            model = _model_in(model.model_fields[key].annotation) or model
    return list(model.model_fields)


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)


def template(model: type[BaseModel]) -> str:
    """Every setting with its description and its default (or an example), commented out."""
    lines = []
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            lines += [f"[{name}]", template(type(field.default))]
        else:
            example = " For example:" if field.examples else ""
            comment = textwrap.wrap(f"{field.description}{example}", 116, initial_indent="## ", subsequent_indent="## ")
            lines += [*comment, f"# {name} = {toml_value(field.examples[0] if field.examples else field.default)}", ""]
    return "\n".join(lines)


def toml_key(name: str) -> str:
    return tomlkit.key(name).as_string()


def toml_value(value: Any) -> str:
    """As it would stand after the = on one line."""
    line = tomlkit.inline_table()
    line["value"] = value
    return line.as_string().removeprefix("{value = ").removesuffix("}")
