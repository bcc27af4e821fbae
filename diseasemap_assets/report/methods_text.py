"""The methods, written from the settings that were used, ready for a manuscript."""

from collections.abc import Iterator

from diseasemap_assets.analyses.catalogue import ANALYSES
from diseasemap_assets.declarations.blocks import Block, Heading, Paragraph, table_of
from diseasemap_assets.declarations.results import Results

LAST_HEADINGS = ("Cluster stability", "Departures from the papers", "Software")
NUMBERED_FILES = "Files with names of their own are numbered. The table input_files in atlas.duckdb has the names."


def methods_sections(results: Results) -> dict[str, list[str]]:
    """The paragraphs under each heading. Several analyses may write under one."""
    sections: dict[str, list[str]] = {}
    for analysis in ANALYSES:
        for section in f"\n{analysis.views.methods(results)}".split("\n# ")[1:]:
            heading, _, body = section.partition("\n")
            paragraphs = [" ".join(paragraph.split()) for paragraph in body.split("\n\n") if paragraph.strip()]
            sections.setdefault(heading, []).extend(paragraphs)
    in_order = [*(heading for heading in sections if heading not in LAST_HEADINGS), *LAST_HEADINGS]
    return {heading: sections[heading] for heading in in_order if sections.get(heading)}


def methods_blocks(results: Results) -> Iterator[Block]:
    for heading, paragraphs in methods_sections(results).items():
        yield Heading(heading)
        yield from map(Paragraph, paragraphs)
    note = f"A checksum is withheld where a file is short enough to be guessed from it. {NUMBERED_FILES}"
    yield table_of(results, "Input checksums", results.shown("input_files"), note, file="File", sha256="SHA-256")


def methods_markdown(results: Results) -> str:
    checksums = [
        f"- {file}: {sha256 or 'withheld, as the file is short enough to guess'}"
        for file, sha256 in results["input_files"].select("file", "sha256").iter_rows()
    ]
    sections = methods_sections(results) | {"Input checksums (SHA-256)": ["\n".join(checksums), NUMBERED_FILES]}
    parts = ["# Methods"]
    for heading, paragraphs in sections.items():
        parts += [f"## {heading}", *paragraphs]
    return "\n\n".join(parts) + "\n"
