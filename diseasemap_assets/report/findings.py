"""The findings, in plain sentences with their numbers."""

import textwrap

import polars as pl

from diseasemap_assets.analyses.catalogue import ANALYSES
from diseasemap_assets.declarations.results import Results


def findings(results: Results) -> list[str]:
    return [sentence for analysis in ANALYSES for sentence in analysis.views.findings(results)]


def remarks(results: Results) -> list[str]:
    """The steps' notes, but for the map's verdict, which is among the findings."""
    return results["notes"].filter(~pl.col("is_skipped"), pl.col("stage") != "map_diseases")["note"].to_list()


def findings_text(results: Results) -> str:
    lines = [*findings(results), *(f"Note: {remark}" for remark in remarks(results))]
    return "\n".join(textwrap.fill(line, 100, initial_indent="- ", subsequent_indent="  ") for line in lines)
