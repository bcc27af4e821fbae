"""The last step: the comparison with the release before, the atlas file and the report."""

from functools import partial
from pathlib import Path

import polars as pl

from diseasemap_assets.analyses.catalogue import STEPS
from diseasemap_assets.atlas.contents import data_dictionary, published
from diseasemap_assets.atlas.diff import compare_releases
from diseasemap_assets.atlas.disclosure import opened
from diseasemap_assets.atlas.file import AtlasFile, publishing
from diseasemap_assets.atlas.masks import RareLevels
from diseasemap_assets.atlas.tables import DATA_DICTIONARY, NOTES, PUBLISHED
from diseasemap_assets.declarations.graph import Graph
from diseasemap_assets.declarations.results import Results
from diseasemap_assets.declarations.rows import Rows
from diseasemap_assets.declarations.steps import EARLIER_ATLAS, Summary, step
from diseasemap_assets.modelling.context import Context
from diseasemap_assets.modelling.fits import FIT_FAILED, TOO_FEW_CASES
from diseasemap_assets.modelling.inputs import Inputs
from diseasemap_assets.plumbing.errors import Skipped, StudyError
from diseasemap_assets.plumbing.files import replacing

from .changes import change_summary
from .findings import findings, remarks
from .page import report_page

SELECTIONS = {"risk_factors": "disease_selection", "biomarkers": "biomarker_selection"}
NO_FIT = ["not_comparable", TOO_FEW_CASES, FIT_FAILED]


def _require_a_result(inputs: Inputs) -> None:
    """A run in which neither atlas nor the scan could fit anything must not replace a good atlas."""
    selections = {name: inputs.table(SELECTIONS[name]) for name in inputs.plan.lists if name in SELECTIONS}
    has_other_list = len(selections) < len(inputs.plan.lists)
    has_a_fit = any(not selection["status"].is_in(NO_FIT).all() for selection in selections.values())
    if has_a_fit or has_other_list or len(inputs.table("exposure_scan")):
        return
    causes = []
    for name, selection in selections.items():
        if len(failed := selection.filter(status=FIT_FAILED)):
            rare = RareLevels(inputs.table("baseline_characteristics"), inputs.context.disclosure.threshold)
            causes.append(f"Every fit of [{name}] with enough cases failed. {rare.masked(failed['reason'][0])}")
        elif len(selection):
            causes.append(f"None has the {inputs.plan.lists[name].min_cases:,} cases that {name}.min_cases asks for.")
        else:
            causes.append(inputs.skip_reason(SELECTIONS[name]) or "")
    mend = "To count the cases and fit nothing, set enabled = false under [risk_factors] and [biomarkers]."
    raise StudyError(f"No disease is eligible, so nothing was published. {' '.join(causes)} {mend}")


def _changes(inputs: Inputs) -> dict[str, pl.DataFrame]:
    """The comparison with the latest earlier release that has an atlas."""
    if not (earlier := inputs.context.study.atlas_before(inputs.release.name)):
        raise Skipped("No earlier release has an atlas to compare with.")
    try:
        with AtlasFile(earlier) as old:
            compared = compare_releases(old.table, partial(published, inputs))
    except StudyError as error:  # the old atlas must not hold up the new one
        raise Skipped(str(error)) from None
    return {schema.name: schema.typed(rows) for schema, rows in compared.items()}


def _notes(inputs: Inputs) -> Rows:
    rows = []
    for each in STEPS:
        if reason := inputs.skip_reason(each):
            rows.append({"stage": each.name, "is_skipped": True, "note": reason})
        notes = set(inputs.store.notes(each.asset))
        rows += [{"stage": each.name, "is_skipped": False, "note": note} for note in notes]
    return rows


def _files(context: Context) -> list[Path]:
    return [context.study.atlas(context.release.name), context.study.report(context.release.name)]


def _headlines(results: Results) -> Summary:
    return {"finding": findings(results), "since the last release": change_summary(results), "note": remarks(results)}


@step("publication", named="atlas", uses=[*STEPS, EARLIER_ATLAS], publishes=_files, summarise=_headlines)
def publish(inputs: Inputs) -> None:
    """Publishes every aggregate table as atlas.duckdb, with exact counts, and report.html, with small ones hidden.

    Both say what changed since the release before. They are written and checked before either replaces the last run's.
    """
    _require_a_result(inputs)
    tables = {name: published(inputs, name) for name in PUBLISHED}
    notes = _notes(inputs)
    try:
        tables |= _changes(inputs)
    except Skipped as reason:
        notes.append({"stage": "diff_releases", "is_skipped": True, "note": str(reason)})
    tables |= {NOTES.name: NOTES.typed(notes), DATA_DICTIONARY.name: data_dictionary()}
    atlas_path, report_path = _files(inputs.context)
    with publishing(atlas_path, tables) as atlas, replacing(report_path, is_durable=True) as report:
        with opened(atlas) as results:
            report.write_text(report_page(results), encoding="utf-8")
        inputs.context.require_unchanged_files()  # a withdrawal may have arrived meanwhile


GRAPH = Graph([*STEPS, publish])
