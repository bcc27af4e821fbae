"""Works out what a study needs from a release, reads it, and gives every format's variables one form."""

import polars as pl

from ..errors import StudyError
from ..settings import Settings
from ..sources.blood_tests import DEFAULT_PANEL
from ..sources.cells import without_point_zero
from ..sources.omop import read_omop
from ..sources.plain_tables import one_spelling, read_tables
from ..sources.records import Records, Request
from ..sources.ukb import read_ukb
from ..study import Release, Study
from ..terms import USUAL_LEVELS

READERS = {"ukb": read_ukb, "tables": read_tables, "omop": read_omop}
# Columns of the working tables. Sex and entry age come from the cohort itself.
RESERVED = (
    "member",
    "person_id",
    "birth_year",
    "entry_age_days",
    "exit_age_days",
    "has_died",
    "split_draw",
    "fold_draw",
    "is_test",
)


def needed_variables(settings: Settings, has_panel: bool = True) -> dict[str, str]:
    """Each variable, and the first setting that asks for it."""
    asked: dict[str, list[str]] = {}
    if settings.risk_factors.enabled:
        asked["risk_factors.covariates"] = settings.risk_factors.covariates
    if settings.biomarkers.enabled and has_panel:
        asked["biomarkers.panel"] = settings.biomarkers.panel or []
        asked["biomarkers.confounders"] = settings.biomarkers.confounders
        asked["comorbidity.confounders"] = settings.comorbidity_confounders if settings.comorbidity.enabled else []
    needed: dict[str, str] = {}
    for setting, names in asked.items():
        if clash := [name for name in names if name in RESERVED or names.count(name) > 1]:
            raise StudyError(f"study.toml: {setting} cannot take {clash[0]}, which is repeated or reserved; rename it.")
        needed |= {name: setting for name in names if name not in (*needed, "sex", "entry_age")}
    return needed


def read_release(study: Study, release: Release, left_out: frozenset[str]) -> Records:
    settings = study.settings
    if not settings.atlases:
        raise StudyError(f"{study.settings_file} has enabled = false for both atlases; switch one on.")
    biomarkers = settings.biomarkers
    # With the default panel, a release that has no blood test has no biomarker atlas, and needs nothing for it.
    has_default_panel = biomarkers.enabled and biomarkers.panel is None and settings.scan.exposures is None
    required = needed_variables(settings, has_panel=not has_default_panel)
    optional = [*needed_variables(settings), *(DEFAULT_PANEL if biomarkers.enabled and not biomarkers.panel else ())]
    if required.pop("deprivation", None):
        optional += ["townsend"]
        required |= {"townsend": "risk_factors.covariates"} if release.settings.format == "ukb" else {}
    references = settings.risk_factors.reference | biomarkers.reference
    other_files = [study.file(name) for name in (*settings.cohort.include, *settings.cohort.exclude)]
    other_files += [release.file(settings.scan.exposures)] if settings.scan.exposures else []
    request = Request(
        required,
        tuple(optional),
        categorical=frozenset(references),
        numeric=frozenset(settings.risk_factors.numeric + biomarkers.numeric),
        positions=frozenset(
            atlas.position for atlas in settings.atlases.values() if atlas is not biomarkers or not has_default_panel
        ),
        position_of_blood_tests=biomarkers.position if biomarkers.enabled else None,
        wants_history=biomarkers.enabled and biomarkers.baseline_history,
        wants_death_causes=settings.cohort.death_causes,
        withdrawn=left_out,
        other_files=frozenset(other_files),
    )
    if request.wants_death_causes and release.settings.format != "ukb":
        raise StudyError(
            "study.toml: cohort.death_causes is for UK Biobank; add causes of death to the diagnoses instead."
        )
    records = READERS[release.settings.format](release, request)

    found = {name: values for name, values in records.variables.to_dict().items() if values.count()}
    # Another cohort may have a blood test by chance. Its biomarker atlas is then skipped, unless the study sets it up.
    is_meant = release.settings.format == "ukb" or "confounders" in biomarkers.model_fields_set
    has_panel = not has_default_panel or (is_meant and any(name in found for name in DEFAULT_PANEL))
    for name, setting in needed_variables(settings, has_panel).items():
        is_panel_gap = setting == "biomarkers.panel" and name in records.variables.columns
        if name not in found and not is_panel_gap and not (name == "deprivation" and "townsend" in found):
            problem = "is empty for everyone" if name in records.variables.columns else "is in no file"
            raise StudyError(
                f"{name}, which {setting} asks for, {problem} in {release.data}. Add it, or set {setting} in "
                "study.toml."
            )
    for atlas_name, atlas in settings.atlases.items():
        if unused := set(atlas.reference) - {*needed_variables(settings), "sex"}:
            raise StudyError(
                f"study.toml: {atlas_name}.reference names {min(unused)}, which is in no model; remove it."
            )
    tidy = {name: _tidy(values, settings) for name, values in records.variables.to_dict().items()}
    return Records(records.participants, pl.DataFrame(tidy), records.diagnoses, records.findings)


def references(settings: Settings, atlas: str) -> dict[str, str]:
    """An atlas's baseline levels, with the other atlas's for variables that it does not set."""
    return settings.risk_factors.reference | settings.biomarkers.reference | getattr(settings, atlas).reference


def _tidy(values: pl.Series, settings: Settings) -> pl.Series:
    name = values.name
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
    return one_spelling(values, (*in_profile, *filter(None, [reference]), *USUAL_LEVELS.get(name, ())))
