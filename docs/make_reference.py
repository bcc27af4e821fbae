"""Writes the two pages that come from the code: the settings and the data dictionary."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from diseasemap_assets.analyses.catalogue import STUDY_SETTINGS
from diseasemap_assets.atlas.tables import PUBLISHED
from diseasemap_assets.study.toml_files import toml_value

NOTICE = "<!-- Written by make_reference.py. Change the code's descriptions, not this page. -->"


def row(*cells: object) -> str:
    return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"


def settings_lines(model: type[BaseModel]) -> Iterator[str]:
    yield from (row("Setting", "Default", "Meaning"), "|---|---|---|")
    for name, field in model.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from ("", f"## [{name}]", "", *settings_lines(type(field.default)))
        else:
            yield row(f"`{name}`", "" if field.default is None else f"`{toml_value(field.default)}`", field.description)


def dictionary_lines() -> Iterator[str]:
    for name, schema in sorted(PUBLISHED.items()):
        yield from ("", f"## {name}", "", str(schema.description), "", row("Column", "Meaning"), "|---|---|")
        yield from (row(f"`{column}`", about.description) for column, about in schema.columns.items())


def pages() -> dict[str, str]:
    settings = (
        "Every key of `study.toml` is optional, and an unknown key is an error. A preset only changes defaults.\n"
    )
    settings += "`release.toml` is described with [UK Biobank](uk-biobank.md) and [other cohorts](other-cohorts.md).\n"
    dictionary = "The tables of `atlas.duckdb`. A skipped step leaves its tables empty, with the reason in `notes`.\n"
    dictionary += "[Example queries](results.md#queries)."
    return {
        "settings.md": "\n".join([NOTICE, "# Settings", "", settings, *settings_lines(STUDY_SETTINGS), ""]),
        "data-dictionary.md": "\n".join([NOTICE, "# Data dictionary", "", dictionary, *dictionary_lines(), ""]),
    }


if __name__ == "__main__":
    for name, text in pages().items():
        Path(__file__).with_name(name).write_text(text, encoding="utf-8")
