"""`[risk_factors]`, and what it asks of a release."""

from dataclasses import replace
from typing import ClassVar, Literal

from diseasemap_assets.declarations.needs import DiseaseList, Needs
from diseasemap_assets.declarations.settings import Name, Position, Positive, Share, about
from diseasemap_assets.modelling.settings import AtlasSettings
from diseasemap_assets.study.settings import Settings


class RiskFactorSettings(AtlasSettings):
    heading = "risk_factors"
    published: ClassVar = {"eigenvalue_floor": 0.0, "small_eigenvalues": True, "cluster_rule": "elbow"}

    covariates: list[Name] = about(
        "The variables of every model, besides entry age.",
        "height bmi sbp diabetes smoking alcohol walking_pace deprivation education hrt children".split(),
        min_length=1,
        max_length=100,
    )
    female_only: list[Name] = about("Covariates of the women's models only.", ["hrt", "children"])
    profile: list[Name] | None = about(
        "The terms on which diseases are compared. Default: the paper's seven if the covariates give them all; "
        "otherwise every term that both sexes have, less levels that under 1% of either sex hold.",
        None,
        examples=[["height", "bmi", "smoking=current"]],
        min_length=1,
    )
    min_cases: int = about("The fewest cases for a fit (Webster et al., Table 1).", 50, ge=1)
    position: Position = about('Which diagnoses are outcomes: "primary" or "any".', "primary")
    censor_at_cancer: bool = about("End follow-up at the first cancer after entry.", True)
    eigenvalue_sds: Positive = about("How far out, in SDs of the log, an eigenvalue is unstable (Table 1).", 2.5)
    eigenvalue_floor: float = about("A largest eigenvalue up to this is never unstable. Published: 0.", 1.0, ge=0)
    small_eigenvalues: bool = about("Also exclude unusually small eigenvalues. Published: true.", False)
    alpha: Share = about("The level of the Bonferroni and false-discovery-rate tests (Table 1).", 0.05)
    non_proportional: Literal["exclude", "flag"] = about(
        'Fits that fail the proportional-hazards test: "exclude" them, or "flag" and keep them.', "exclude"
    )
    clusters: int | None = about("The number of clusters. Default: by `cluster_rule`.", None, ge=1, examples=[24])
    cluster_rule: Literal["likelihood", "elbow"] = about('"likelihood", or "elbow" as published.', "likelihood")
    prior_sd: Positive = about("The prior SD of a cluster's log hazard ratios, in the likelihood.", 0.5)
    max_spread: float = about("The most that diseases in one cluster may differ (SD of log HR).", 0.2, ge=0, le=10)
    sensitivity: list[Literal["prior_disease", "tertiles", "first_term"]] = about(
        "The sensitivity analyses to run.", ["prior_disease", "tertiles", "first_term"]
    )


def needs(study: Settings) -> Needs:
    settings = study[RiskFactorSettings]
    # A variable has one coding throughout a study, even if the section that gives it is off.
    coding = Needs(reference=settings.reference, numeric=settings.numeric, named_terms=settings.profile or ())
    if not settings.enabled:
        return replace(coding, remarks=settings.idle_remarks())
    named = set(settings.female_only) if "female_only" in settings.model_fields_set else set()
    not_covariates = sorted(named - set(settings.covariates))
    return replace(
        coding,
        variables={"risk_factors.covariates": settings.covariates},
        stand_ins={"deprivation": "townsend"},
        adjustments=settings.covariates,
        female_only=settings.female_only,
        diseases=DiseaseList(
            settings.heading, settings.diseases, settings.position, settings.min_cases, is_by_chapter=True
        ),
        remarks=[f"risk_factors.female_only names {name}, which is not a covariate." for name in not_covariates],
    )
