"""The methods, written from the settings that were used, ready for a manuscript."""

import json
from typing import Any

import jinja2

from ..sources.blood_tests import BLOOD_TESTS
from .findings import people_in
from .results import Results

NUMBERED_FILES = "Files with names of their own are numbered. The table input_files in atlas.duckdb has the names."


def _listed(items: Any) -> str:
    *most, last = [f"{item:g}" if isinstance(item, float) else str(item) for item in items] or ["nothing"]
    return f"{', '.join(most)} and {last}" if most else last


def methods_sections(results: Results) -> list[tuple[str, list[str]]]:
    """Each heading with its paragraphs."""
    # Plain text: the report escapes it where it puts it in the page.
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__), undefined=jinja2.StrictUndefined)
    environment.filters["listed"] = _listed
    environment.finalize = lambda value: f"{value:g}" if isinstance(value, float) else str(value).replace("\n", " ")
    kept = results["biomarker_panel"].filter("is_kept")
    text = environment.get_template("methods.txt").render(
        results=results,
        s=results.settings,
        release=json.loads(results.facts["release_settings"]),
        software=json.loads(results.facts["software"]),
        people_in=people_in,
        ran=lambda table: not results[table].is_empty(),
        panel=[BLOOD_TESTS[name].title if name in BLOOD_TESTS else name for name in kept["biomarker"]],
        logged=kept.filter("is_logged")["biomarker"].to_list(),
    )
    sections = [section.split("\n", 1) for section in ("\n" + text).split("\n# ")[1:]]
    return [
        (heading, [" ".join(part.split()) for part in body.split("\n\n") if part.strip()]) for heading, body in sections
    ]


def methods_markdown(results: Results) -> str:
    files = [
        f"- {file}: {sha256 or 'withheld, as the file is short enough to guess'}"
        for file, sha256, _ in results["input_files"].iter_rows()
    ]
    checksums = ["\n".join(files), NUMBERED_FILES]
    sections = [*methods_sections(results), ("Input checksums (SHA-256)", checksums)]
    return (
        "\n\n".join(
            ["# Methods", *(part for heading, paragraphs in sections for part in (f"## {heading}", *paragraphs))]
        )
        + "\n"
    )
