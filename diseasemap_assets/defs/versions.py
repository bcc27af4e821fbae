"""The code and data versions that Dagster is given, and by which it says what is stale.

A step's data version follows from its code and its inputs' data versions, so it is known before the step runs.
"""

from pathlib import Path

from diseasemap_assets.declarations.steps import (
    CASE_MINIMUMS,
    COHORT_SETTINGS,
    DISEASE_LISTS,
    RELEASE,
    Graph,
    Step,
    asset_name,
)
from diseasemap_assets.modelling.context import Context
from diseasemap_assets.outcomes.lists import default_list_files
from diseasemap_assets.plumbing.versions import code_version, digest
from diseasemap_assets.study.folder import files_under


def code_version_of(step: Step) -> str:
    return code_version(step.compute.__module__)


def data_versions(context: Context, graph: Graph) -> dict[str, str]:
    """Of every asset, as it should be for the files and settings of this moment."""
    versions = {name: digest(state) for name, state in _states_of_roots(context).items()}
    for step in graph.steps:
        version = digest(step.name, code_version_of(step), [versions[name] for name in step.inputs])
        versions |= dict.fromkeys(step.assets, version)
    return versions


def _states_of_roots(context: Context) -> dict[str, object]:
    settings = context.study.settings
    of_cohort = settings.model_dump_json(include={"seed", "cohort", "disclosure"})
    # Whether a variable's rule is set, if only to its default, decides whether that of a whole file applies.
    rules = settings.model_dump_json(include={"variables"}, exclude_unset=True)
    states: dict[str, object] = {
        RELEASE: (context.release.name, list(context.checksums.items()), _other_files(context)),
        COHORT_SETTINGS: (of_cohort, rules, context.plan),
        DISEASE_LISTS: context.lists,
        CASE_MINIMUMS: {name: wanted.min_cases for name, wanted in context.plan.lists.items()},
    }
    return {asset_name(section): settings[section] for section in settings.sections} | states


def _other_files(context: Context) -> list[Path]:
    """Those that are not read are still listed in the results."""
    release = context.release
    return [*files_under(release.folder), *files_under(release.data), *default_list_files(context.study)]


def describe_root(name: str) -> str:
    return {
        RELEASE: "The release's files, the withdrawals and the lists of ids, by their checksums.",
        COHORT_SETTINGS: "The settings that decide who is in the cohort, and what is read about them.",
        DISEASE_LISTS: "The diseases that each analysis lists, with their codes.",
        CASE_MINIMUMS: "The fewest cases that each analysis takes.",
    }.get(name, f"The section [{name.removesuffix('_settings')}] of study.toml.")
