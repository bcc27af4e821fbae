"""Reads a settings file into its model, and writes the commented template of one."""

import difflib
import json
import re
import textwrap
import tomllib
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from .errors import StudyError


def read_settings[Model: BaseModel](path: Path, model: type[Model]) -> Model:
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    try:
        return model.model_validate(tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        problems = [f'{path} is not valid TOML: {error}. Text needs "quotes", and dates look like 2022-10-31.']
    except ValidationError as error:
        problems = [_explain(path, text, model, problem) for problem in error.errors()]
    raise StudyError("\n".join(dict.fromkeys(problems)))


def _explain(path: Path, text: str, model: type[BaseModel], problem: Any) -> str:
    keys = [part for part in problem["loc"] if isinstance(part, str) and re.search(rf"\b{re.escape(part)}\b", text)]
    if problem["type"] == "missing":
        return f"{path}: {'.'.join(map(str, problem['loc']))} is missing; add it."
    if not keys:
        return f"{path}: {problem['msg'].removeprefix('Value error, ')}."
    position = 0
    for key in keys:
        found = re.compile(rf"^[^#\n]*?\b{re.escape(key)}\b", re.MULTILINE).search(text, position)
        position = found.start() if found else position
    place = f"{path}, line {text.count(chr(10), 0, position) + 1}"
    if problem["type"] != "extra_forbidden":
        return f"{place}: {'.'.join(keys)}: {problem['msg'].removeprefix('Value error, ')}."
    for key in keys[:-1]:
        model = _model_in(model.model_fields[key].annotation) or model if key in model.model_fields else model
    close = difflib.get_close_matches(keys[-1].lower(), model.model_fields, n=1)
    mend = f"Did you mean {close[0]}?" if close else f"The settings here are {', '.join(model.model_fields)}."
    return f"{place}: unknown setting {'.'.join(keys)}. {mend}"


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
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else json.dumps(name, ensure_ascii=False)


def toml_value(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{toml_key(str(key))} = {toml_value(item)}" for key, item in value.items()) + " }"
    return json.dumps(value)
