"""Says which of a study's settings have no effect, so that none is passed over in silence."""

from collections.abc import Iterator

from ..settings import PRESETS, ReleaseSettings, Settings
from ..sources.blood_tests import DEFAULT_PANEL

# What a scan takes from [biomarkers], even with that atlas off.
OF_THE_SCAN = {"diseases", "confounders", "min_cases", "position", "reference", "numeric"}


def unused_settings(settings: Settings, release: ReleaseSettings, exposures: list[str]) -> Iterator[str]:
    has_scan, has_map = bool(settings.scan.exposures), settings.biomarkers.enabled or settings.map.profiles == "scan"
    is_on = {
        "risk_factors": settings.risk_factors.enabled,
        "biomarkers": settings.biomarkers.enabled,
        "map": has_map,
        "comorbidity": settings.comorbidity.enabled and has_map,
        "stability": settings.stability.enabled,
        "scan": has_scan,
    }
    for name in (name for name in is_on if not is_on[name]):
        section = getattr(settings, name)
        changed = set(section.model_dump(exclude_defaults=True)) - {"enabled", "baseline_history"}
        changed -= set(PRESETS[settings.preset].get(name, {}))
        changed -= OF_THE_SCAN if name == "biomarkers" and has_scan else set()
        if changed:
            yield f"[{name}] does not run, so these of its settings have no effect: {', '.join(sorted(changed))}."
    if release.validation and not is_on["comorbidity"]:
        yield "Comorbidity does not run, so [[validation]] in release.toml has no effect."
    if release.sex_codes and release.format != "tables":
        yield 'sex_codes in release.toml has no effect: it is for format = "tables".'
    if release.format != "ukb" and (settings.risk_factors.numeric or settings.biomarkers.numeric):
        yield "numeric in study.toml has no effect: it is for UK Biobank's fields."

    risk_factors = settings.risk_factors
    if "female_only" in risk_factors.model_fields_set:
        for name in sorted(set(risk_factors.female_only) - set(risk_factors.covariates)):
            yield f"risk_factors.female_only names {name}, which is not a covariate."
    if "without" in settings.map.model_fields_set and has_map:
        mapped = {name.lower() for name in (*(settings.biomarkers.panel or DEFAULT_PANEL), *exposures)}
        for name in (name for name in settings.map.without if name.lower() not in mapped):
            yield f"map.without names {name}, which is not among the biomarkers."
