"""What the graph starts from: the release, the disease lists, the settings and the earlier atlas."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

from diseasemap_assets.atlas.masks import STANDARD_FILE, without_paths
from diseasemap_assets.declarations.settings import Section
from diseasemap_assets.declarations.steps import CASE_MINIMUMS, COHORT_SETTINGS, DISEASE_LISTS, EARLIER_ATLAS, RELEASE
from diseasemap_assets.modelling.context import Context, release_inputs
from diseasemap_assets.outcomes.availability import in_words
from diseasemap_assets.outcomes.lists.finding import default_list_files, list_files
from diseasemap_assets.plumbing.versions import digest
from diseasemap_assets.report.publication import GRAPH
from diseasemap_assets.sources.manifests import stamp_of
from diseasemap_assets.study.folder import WITHDRAWALS, files_under

DESCRIPTIONS = {
    RELEASE: "The newest release's files, with the withdrawals and the lists of ids, by their checksums.",
    COHORT_SETTINGS: "The settings of study.toml that decide who is in the cohort, and what is read about them.",
    DISEASE_LISTS: "The diseases that each analysis lists, with their codes.",
    CASE_MINIMUMS: "The fewest cases that each analysis takes: min_cases in study.toml.",
    EARLIER_ATLAS: "The earlier release's atlas, with which the new one is compared. Lost results show here too.",
}


@dataclass(frozen=True)
class Root:
    version: str
    facts: dict[str, str]  # what may be shown of it, so that a change can be named


def describe_root(name: str) -> str:
    if name in DESCRIPTIONS:
        return DESCRIPTIONS[name]
    section = GRAPH.sections[name]
    return f"These settings under [{section.heading}] in study.toml: {', '.join(section.model_fields)}."


def roots_of(context: Context) -> dict[str, Root]:
    """As they are for the files whose checksums the context holds."""
    minimums = {f"{name}.min_cases": wanted.min_cases for name, wanted in context.plan.lists.items()}
    roots = {
        RELEASE: _release(context),
        COHORT_SETTINGS: _cohort_settings(context),
        DISEASE_LISTS: _disease_lists(context),
        CASE_MINIMUMS: Root(digest(minimums), _shown(minimums)),
        EARLIER_ATLAS: _earlier_atlas(context),
    }
    return roots | {name: _section(context, section) for name, section in GRAPH.sections.items()}


def _release(context: Context) -> Root:
    release = context.release
    read = release_inputs(context.study, release, context.plan)
    present = [*files_under(release.folder), *files_under(release.data)]  # the results list those not read, too
    facts = {"release": release.name, "files in it": str(len(set(present)))} | _last_changes(context, read)
    return Root(digest(release.name, _checksums(context, read), present), facts)


def _cohort_settings(context: Context) -> Root:
    study, plan = context.study, context.plan
    values = study.settings.model_dump(mode="json", include={"seed", "preset", "cohort", "disclosure"})
    # Whether a variable's rule is set, if only to its default, decides whether that of a whole file applies.
    values |= study.settings.model_dump(mode="json", include={"variables"}, exclude_unset=True)
    unused_lists = sorted(set(default_list_files(study)) - set(list_files(study, plan)))  # the cohort's notes say so
    facts = _shown(values) | {"variables in the models": ", ".join(plan.variables)}
    facts["records that the definitions read"] = ", ".join(map(in_words, sorted(context.wanted.kinds)))
    return Root(digest(values, plan, unused_lists, context.wanted.version), facts)


def _disease_lists(context: Context) -> Root:
    files = list_files(context.study, context.plan)
    sources = {name: {"diseases": to_jsonable_python(wanted.source)} for name, wanted in context.plan.lists.items()}
    return Root(digest(sources, _checksums(context, files)), _shown(sources) | _last_changes(context, files))


def _earlier_atlas(context: Context) -> Root:
    if not (atlas := context.study.atlas_before(context.release.name)):
        return Root(digest(None), {"release": "none"})
    return Root(
        digest(atlas.resolve(), stamp_of(atlas)),
        {"release": atlas.parent.name, "built": _when(atlas.stat().st_mtime_ns)},
    )


def _section(context: Context, section: type[Section]) -> Root:
    settings = context.study.settings[section]
    values = settings.model_dump(mode="json", include=set(section.model_fields))
    written = sorted(settings.model_fields_set & set(values))
    return Root(digest(values, written), _shown(values))


def _checksums(context: Context, files: Iterable[Path]) -> list[tuple[Path, str | None]]:
    return [(path, context.checksums.get(path.resolve())) for path in files]


def _shown(values: dict[str, Any]) -> dict[str, str]:
    return {name: json.dumps(value) for name, value in json.loads(without_paths(json.dumps(values))).items()}


def _last_changes(context: Context, files: Iterable[Path]) -> dict[str, str]:
    """A file's name can hold anything, so only a standard one is shown."""
    latest: dict[str, int] = {}
    for path in files:
        kind = "withdrawals" if WITHDRAWALS.fullmatch(path.name) else "other files"
        name = path.name if STANDARD_FILE.fullmatch(path.name) else kind
        latest[name] = max(latest.get(name, 0), stamp_of(path).modified_ns)
    return {name: f"modified {_when(time)}" for name, time in latest.items()}


def _when(nanoseconds: int) -> str:
    return f"{datetime.fromtimestamp(nanoseconds / 1e9, UTC):%Y-%m-%d %H:%M:%S} UTC"
