"""`[comorbidity]`, and what it asks of a release."""

from typing import ClassVar, Literal

from diseasemap_assets.declarations.needs import Needs
from diseasemap_assets.declarations.settings import Name, Positive, Section, Share, about
from diseasemap_assets.modelling.settings import AdjustedSettings
from diseasemap_assets.study.settings import Settings


class ComorbiditySettings(Section):
    heading = "comorbidity"
    published: ClassVar = {"baseline": "shuffled_profiles"}

    enabled: bool = about("Fit comorbidity models and validate the map against them.", True)
    confounders: list[Name] | None = about(
        "Adjustments besides the age spline. Default: the biomarker confounders, without sbp.",
        None,
        examples=[["sex", "townsend", "bmi", "smoking"]],
    )
    folds: int = about("Cross-validation folds.", 5, ge=2, le=7)
    n_penalties: int = about("Penalties on each lasso path.", 20, ge=2, le=200)
    similar: Share = about("The profile correlation from which two diseases are similar.", 0.5)
    comorbid: Positive = about("The log odds ratio from which two diseases are comorbid.", 0.1)
    permutations: int = about("Draws for each permutation test.", 1000, ge=19, le=100_000)
    baseline: Literal["label_permutation", "shuffled_profiles"] = about(
        'The headline baseline: "label_permutation", or "shuffled_profiles" as published.', "label_permutation"
    )

    def confounders_beside(self, biomarkers: AdjustedSettings) -> list[str]:
        by_default = [name for name in biomarkers.confounders if name != "sbp"]
        return by_default if self.confounders is None else self.confounders


def needs(study: Settings) -> Needs:
    """Its default confounders are among the biomarker atlas's, which asks for them."""
    settings = study[ComorbiditySettings]
    if not settings.enabled:
        return Needs(remarks=settings.idle_remarks())
    own = settings.confounders or []
    if not study[AdjustedSettings].enabled:  # then it runs only for a map of the scan
        return Needs(optional=own, adjustments=own, reads_validation=True)
    return Needs({"comorbidity.confounders": own}, adjustments=own, reads_validation=True)
