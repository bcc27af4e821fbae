"""Works out what a study needs from a release, reads it, and gives every format's variables one form."""

import polars as pl

from ..errors import StudyError
from ..settings import Settings
from ..sources.blood_tests import DEFAULT_PANEL
from ..sources.cells import without_point_zero
from ..sources.omop import read_omop
from ..sources.plain_tables import read_tables
from ..sources.records import Records, Request
from ..sources.spellings import one_spelling
from ..sources.ukb import read_ukb
from ..study import Release, Study
from ..terms import USUAL_LEVELS

READERS = {"ukb": read_ukb, "tables": read_tables, "omop": read_omop}
OWN_LEVEL = "unique level"


def needed_variables(settings: Settings, has_panel: bool = True) -> dict[str, str]:
    """Each variable, and the first setting that asks for it. Sex and entry age come from the cohort itself."""
    asked: dict[str, list[str]] = {}
    if settings.risk_factors.enabled:
        asked["risk_factors.covariates"] = settings.risk_factors.covariates
    if "biomarkers" in settings.with_lists and has_panel:
        asked["biomarkers.panel"] = (settings.biomarkers.panel or []) if settings.biomarkers.enabled else []
        asked["biomarkers.confounders"] = settings.biomarkers.confounders
        asked["comorbidity.confounders"] = settings.comorbidity_confounders if settings.comorbidity.enabled else []
    needed: dict[str, str] = {}
    for setting, names in asked.items():
        if clash := [name for name in names if name == "person_id" or names.count(name) > 1]:
            raise StudyError(f"study.toml: {setting} cannot take {clash[0]}, which is repeated or an id; remove it.")
        needed |= {name: setting for name in names if name not in (*needed, "sex", "entry_age")}
    return needed


def read_release(study: Study, release: Release, left_out: frozenset[str]) -> Records:
    settings = study.settings
    if not settings.with_lists:
        raise StudyError(f"{study.settings_file} has enabled = false for both atlases; switch one on.")
    request = _request(study, release, left_out)
    if request.wants_death_causes and release.settings.format != "ukb":
        raise StudyError(
            "study.toml: cohort.death_causes is for UK Biobank; add causes of death to the diagnoses instead."
        )
    if unused := set(settings.variables) - set(request.all_variables) if not settings.scan.exposures else None:
        raise StudyError(f"study.toml: [variables] names {min(unused)}, which is in no model; correct or remove it.")
    for atlas_name, atlas in settings.atlases.items():
        if unused := set(atlas.reference) - {*needed_variables(settings), "sex"}:
            raise StudyError(
                f"study.toml: {atlas_name}.reference names {min(unused)}, which is in no model; remove it."
            )
    return READERS[release.settings.format](release, request)


def _has_default_panel(settings: Settings) -> bool:
    """With it, a release that has no blood test has no biomarker atlas, and needs nothing for one."""
    return settings.biomarkers.enabled and settings.biomarkers.panel is None and settings.scan.exposures is None


def _request(study: Study, release: Release, left_out: frozenset[str]) -> Request:
    settings, biomarkers = study.settings, study.settings.biomarkers
    has_default_panel = _has_default_panel(settings)
    required = needed_variables(settings, has_panel=not has_default_panel)
    optional = [*needed_variables(settings), *(DEFAULT_PANEL if biomarkers.enabled and not biomarkers.panel else ())]
    if required.pop("deprivation", None):
        optional += ["townsend"]
        required |= {"townsend": "risk_factors.covariates"} if release.settings.format == "ukb" else {}
    other_files = [study.file(name) for name in (*settings.cohort.include, *settings.cohort.exclude)]
    other_files += [release.file(settings.scan.exposures)] if settings.scan.exposures else []
    certain = [atlas for atlas in settings.with_lists.values() if atlas is not biomarkers or not has_default_panel]
    return Request(
        required,
        tuple(optional),
        rules=settings.variables,
        categorical=frozenset(references(settings, "biomarkers")),
        numeric=frozenset(settings.risk_factors.numeric + biomarkers.numeric),
        positions=frozenset(atlas.position for atlas in certain),
        position_of_blood_tests=biomarkers.position if biomarkers.enabled else None,
        wants_history=biomarkers.baseline_history,
        wants_death_causes=settings.cohort.death_causes,
        left_out=left_out,
        other_files=frozenset(other_files),
    )


def require_variables(variables: dict[str, pl.Series], settings: Settings, release: Release) -> None:
    found = {name for name, values in variables.items() if values.count()}
    # Another cohort may have a blood test by chance. Its biomarker atlas is then skipped, unless the study sets it up.
    is_meant = release.settings.format == "ukb" or "confounders" in settings.biomarkers.model_fields_set
    has_panel = not _has_default_panel(settings) or (is_meant and not found.isdisjoint(DEFAULT_PANEL))
    for name, setting in needed_variables(settings, has_panel).items():
        is_panel_gap = setting == "biomarkers.panel" and name in variables
        if name in found or is_panel_gap or (name == "deprivation" and "townsend" in found):
            continue
        problem = "is empty for everyone" if name in variables else "is in no file"
        omop = release.settings.omop
        window = (
            f" (OMOP values count only on days {list(omop.window_days)} from entry: omop.window_days)" if omop else ""
        )
        raise StudyError(
            f"{name}, which {setting} asks for, {problem} in {release.data}{window}. Add it, or set {setting} in "
            "study.toml."
        )


def references(settings: Settings, atlas: str) -> dict[str, str]:
    """An atlas's baseline levels, with the other atlas's for variables that it does not set."""
    return settings.risk_factors.reference | settings.biomarkers.reference | getattr(settings, atlas).reference


def with_levels_settled(name: str, values: pl.Series, settings: Settings) -> pl.Series:
    """Numbers that the study makes categorical as text, and each level in one spelling."""
    reference = references(settings, "risk_factors").get(name)
    if values.dtype != pl.String:
        is_yes_no = (
            reference and reference.lower() in ("0", "no", "false") and values.drop_nulls().is_in([0.0, 1.0]).all()
        )
        is_ranked = name == "deprivation" and values.drop_nulls().is_in([1.0, 2.0, 3.0]).all()
        if is_yes_no or not (reference or is_ranked):
            return values
        values = without_point_zero(values.cast(pl.String))
    in_profile = [term.partition("=")[2] for term in settings.risk_factors.profile or [] if term.startswith(f"{name}=")]
    named = (*in_profile, *filter(None, [reference]), *USUAL_LEVELS.get(name, ()))
    return _without_own_words(one_spelling(values, named), named)


def _without_own_words(levels: pl.Series, named: tuple[str, ...]) -> pl.Series:
    """A level that one person has is that person's value, so it gets a number, unless the settings name it."""
    own = sorted(set(levels.filter(levels.is_unique()).drop_nulls()) - set(named))
    return levels.replace({level: f"{OWN_LEVEL} {number}" for number, level in enumerate(own, 1)}) if own else levels
