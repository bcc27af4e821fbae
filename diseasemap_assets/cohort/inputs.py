"""Reads what a study needs from a release, and refuses one that lacks it."""

from collections.abc import Iterable
from pathlib import Path

from diseasemap_assets.declarations.needs import REPEAT
from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.formats import FORMATS
from diseasemap_assets.sources.kinds import Wanted
from diseasemap_assets.sources.records import Records, Request
from diseasemap_assets.study.folder import Release, StudyFolder
from diseasemap_assets.study.settings import CohortSettings, Settings

from .plan import Plan, variables_named_by


def read_release(study: StudyFolder, release: Release, plan: Plan, wanted: Wanted, left_out: frozenset[str]) -> Records:
    request = _request(study, release, plan, wanted, left_out)
    if not plan.exposures:  # whose columns are not known yet
        refuse_unused_rules(study.settings, request.all_variables)
    for each in plan.needs:
        if each.diseases and (unused := set(each.reference) - {*plan.variables, *request.all_variables, "sex"}):
            setting = f"{each.diseases.name}.reference"
            raise StudyError(f"study.toml: {setting} names {min(unused)}, which is in no model; remove it.")
    return FORMATS[release.settings.format].read(release, request)


def refuse_unused_rules(settings: Settings, variables: Iterable[str]) -> None:
    if unused := set(settings.variables) - set(variables):
        raise StudyError(f"study.toml: [variables] names {min(unused)}, which is in no model; correct or remove it.")


def named_files(study: StudyFolder, release: Release, plan: Plan) -> list[Path]:
    """The lists of ids and the table of exposures that the settings name."""
    lists = study.settings[CohortSettings]
    files = [study.file(name) for name in (*lists.include, *lists.exclude)]
    return [*files, release.file(plan.exposures.name)] if plan.exposures else files


def _request(study: StudyFolder, release: Release, plan: Plan, wanted: Wanted, left_out: frozenset[str]) -> Request:
    certain = [each for each in plan.needs if not each.is_by_default]
    by_default = [each for each in plan.needs if each.is_by_default]
    required = variables_named_by(certain)
    optional = [*plan.variables, *plan.gathered(lambda needs: needs.optional)]
    optional += [name + REPEAT for name in plan.gathered(lambda needs: needs.repeated)]
    for name, stand_in in (pair for each in certain for pair in each.stand_ins.items()):
        if setting := required.pop(name, None):
            optional.append(stand_in)
            if release.settings.has_ukb_fields:  # which have the stand-in, and never the variable itself
                required[stand_in] = setting
    return Request(
        required,
        tuple(optional),
        rules=study.settings.rules,
        categorical=frozenset(plan.reference),
        numeric=frozenset(plan.gathered(lambda needs: needs.numeric)),
        positions=frozenset(each.diseases.position for each in certain if each.diseases),
        position_of_blood_tests=next((each.diseases.position for each in by_default if each.diseases), None),
        wants_history=plan.wants_history,
        wanted=wanted,
        left_out=left_out,
        other_files=frozenset(named_files(study, release, plan)),
    )


def require_variables(records: Records, plan: Plan, release: Release) -> None:
    filled = {name for name, values in records.variables.items() if values.count()}
    for needs in plan.needs:
        # Another cohort may have a blood test by chance. Its analysis is then skipped, unless the study sets it up.
        is_meant = not filled.isdisjoint(needs.optional) and (release.settings.has_ukb_fields or needs.is_set_up)
        if needs.is_by_default and not is_meant:
            continue
        for name, setting in variables_named_by([needs]).items():
            has_column = name in records.variables
            if name in filled or needs.stand_ins.get(name) in filled or (has_column and name in needs.may_be_empty):
                continue
            problem = "is empty for everyone" if has_column else "is in no file"
            raise StudyError(
                f"{name}, which {setting} asks for, {problem} in {release.data}{records.conventions.about_variables}. "
                f"Add it, or set {setting} in study.toml."
            )
