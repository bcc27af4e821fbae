"""The diff against the release before, the atlas file and the report."""

from importlib import import_module

from .. import release_diff
from ..atlas.file import PUBLISHED, AtlasFile, data_dictionary, publishing
from ..errors import Skipped, StudyError
from ..files import replacing
from ..refresh import forget_published, mark_published
from ..report.page import report_page
from ..report.results import opened
from ..schemas import biomarkers, cohort, conform, is_private, publication, risk_factors
from ..workspace import Run
from .stages import MAKERS, Metadata, Tables, all_stages, stage

for module in ("cohort", "risk_factor", "biomarker", "comorbidity"):  # each registers its stages, in running order
    import_module(f".{module}_assets", __package__)

GROUP = "publication"
COMPARED = [cohort.COHORT_FLOW, risk_factors.SELECTION, risk_factors.CLUSTERS, biomarkers.PROFILES, biomarkers.CLUSTERS]


@stage(GROUP, makes=publication.DIFF, uses=COMPARED, is_reusable=False)
def diff_releases(run: Run) -> Tables:
    """Compares the results with those of the latest earlier release that has an atlas."""
    if not (earlier := [name for name in run.study.published_releases() if name < run.release.name]):
        raise Skipped("No earlier release has an atlas to compare with.")
    try:
        with AtlasFile(run.study.atlas(earlier[-1])) as old:
            return release_diff.diff(old.table, run.published)
    except StudyError as error:  # the old atlas must not hold up the new one
        raise Skipped(str(error)) from None


def _require_a_result(run: Run) -> None:
    causes = []
    for name, selection in (("risk_factors", risk_factors.SELECTION), ("biomarkers", biomarkers.SELECTION)):
        statuses = run.table(selection)["status"]
        if (~statuses.is_in(["not_comparable", "too_few_cases", "fit_failed"])).any() or len(
            run.published("exposure_scan")
        ):
            return
        if (statuses == "fit_failed").any():
            causes.append(
                f"Every fit of [{name}] with enough cases failed. "
                f"{run.table(selection).filter(status='fit_failed')['reason'][0]}"
            )
        elif len(statuses):
            causes.append(
                f"None has the {run.settings.atlases[name].min_cases:,} cases that {name}.min_cases asks for."
            )
        elif name in run.settings.atlases:
            causes.append(run.skip_reason(MAKERS[str(selection.name)].name) or "")
    raise StudyError(f"No disease is eligible, so nothing was published. {' '.join(causes)}")


# One table stands for each stage, so that the lineage graph stays readable.
LAST_TABLES = [public[0] for each in all_stages() if (public := [t for t in each.makes if not is_private(t)])]


def _paths(run: Run) -> Metadata:
    return {"atlas": str(run.study.atlas(run.release.name)), "report": str(run.study.report(run.release.name))}


@stage(GROUP, files=["atlas", "report"], uses=LAST_TABLES, is_reusable=False, summarise=_paths)
def publish(run: Run) -> None:
    """Publishes every aggregate table as atlas.duckdb, with exact counts, and report.html, with small ones hidden.

    Both are written and checked before either replaces the last run's.
    """
    _require_a_result(run)
    notes = [
        {"stage": name, "is_skipped": note == record.skipped, "note": note}
        for name, record in run.records().items()
        for note in dict.fromkeys(filter(None, [record.skipped, *record.notes]))
    ]
    own = {"notes": conform(publication.NOTES, notes), "data_dictionary": data_dictionary()}
    tables = {name: run.published(name) for name in PUBLISHED if name not in own} | own
    study, release = run.study, run.release.name
    with publishing(study.atlas(release), tables) as atlas, replacing(study.report(release), is_durable=True) as report:
        with opened(atlas) as results:
            report.write_text(report_page(results), encoding="utf-8")
        run.require_unchanged_inputs()  # a withdrawal may have arrived meanwhile
        forget_published(study, run.release)
    mark_published(study, run.release, run.inputs)
