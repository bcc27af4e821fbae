"""The last steps: the comparison with the release before, and then the atlas file and the report."""

from collections.abc import Iterable, Iterator
from functools import partial

from diseasemap_assets.analyses.catalogue import STEPS
from diseasemap_assets.atlas.contents import data_dictionary, published
from diseasemap_assets.atlas.currency import forget_published, mark_published
from diseasemap_assets.atlas.diff import compare_releases
from diseasemap_assets.atlas.disclosure import opened
from diseasemap_assets.atlas.file import AtlasFile, publishing
from diseasemap_assets.atlas.masks import RareLevels
from diseasemap_assets.atlas.tables import DATA_DICTIONARY, DIFF, NOTES, PUBLISHED
from diseasemap_assets.declarations.rows import Row, Rows
from diseasemap_assets.declarations.steps import Graph, Made, Step, step
from diseasemap_assets.declarations.tables import Schema
from diseasemap_assets.modelling.fits import FIT_FAILED, TOO_FEW_CASES
from diseasemap_assets.modelling.inputs import Inputs
from diseasemap_assets.plumbing.errors import Skipped, StudyError
from diseasemap_assets.plumbing.files import replacing

from .page import report_page

GROUP = "publication"
COMPARED = ["cohort_flow", "disease_selection", "risk_factor_clusters", "biomarker_profiles", "biomarker_clusters"]
SELECTIONS = {"risk_factors": "disease_selection", "biomarkers": "biomarker_selection"}
NO_FIT = ["not_comparable", TOO_FEW_CASES, FIT_FAILED]


@step(GROUP, makes=DIFF, uses=COMPARED, reads_results=True)
def diff_releases(inputs: Inputs) -> Made:
    """Compares the results with those of the latest earlier release that has an atlas."""
    study = inputs.context.study
    if not (earlier := [name for name in study.published_releases() if name < inputs.release.name]):
        raise Skipped("No earlier release has an atlas to compare with.")
    try:
        with AtlasFile(study.atlas(earlier[-1])) as old:
            return compare_releases(old.table, partial(published, inputs))
    except StudyError as error:  # the old atlas must not hold up the new one
        raise Skipped(str(error)) from None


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
    raise StudyError(f"No disease is eligible, so nothing was published. {' '.join(causes)}")


def _notes(inputs: Inputs) -> Rows:
    rows = []
    for each in [*STEPS, diff_releases]:
        asset = each.assets[0]
        if reason := inputs.skip_reason(asset):
            rows.append({"stage": each.name, "is_skipped": True, "note": reason})
        rows += [{"stage": each.name, "is_skipped": False, "note": note} for note in set(inputs.store.notes(asset))]
    return rows


def _paths(inputs: Inputs) -> Row:
    study, release = inputs.context.study, inputs.release.name
    return {"atlas": str(study.atlas(release)), "report": str(study.report(release))}


def _one_table_of_each(steps: Iterable[Step]) -> Iterator[Schema]:
    """One table stands for each step, so that the lineage graph stays readable."""
    for each in steps:
        yield from [schema for schema in each.makes if not schema.is_private][:1]


@step(
    GROUP,
    files=["atlas", "report"],
    uses=_one_table_of_each([*STEPS, diff_releases]),
    reads_results=True,
    summarise=_paths,
)
def publish(inputs: Inputs) -> None:
    """Publishes every aggregate table as atlas.duckdb, with exact counts, and report.html, with small ones hidden.

    Both are written and checked before either replaces the last run's.
    """
    _require_a_result(inputs)
    tables = {name: published(inputs, name) for name in PUBLISHED}
    tables |= {NOTES.name: NOTES.typed(_notes(inputs)), DATA_DICTIONARY.name: data_dictionary()}
    context, release = inputs.context, inputs.release.name
    with (
        publishing(context.study.atlas(release), tables) as atlas,
        replacing(context.study.report(release), is_durable=True) as report,
    ):
        with opened(atlas) as results:
            report.write_text(report_page(results), encoding="utf-8")
        context.require_unchanged_files()  # a withdrawal may have arrived meanwhile
        forget_published(context.study, context.release)
    mark_published(context.study, context.release, context.files)


GRAPH = Graph([*STEPS, diff_releases, publish])
