"""What `study.toml` and `release.toml` may say. The descriptions here become the comments that `init` writes."""

from datetime import date
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

Share = Annotated[float, Field(gt=0, lt=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Name = Annotated[str, BeforeValidator(lambda v: str(v) if type(v) is int else v), StringConstraints(min_length=1)]
Position = Literal["primary", "any"]
Extremes = Literal["check", "real"]

# A preset only changes defaults. Anything that the study sets itself still wins.
PRESETS: dict[str, dict[str, dict[str, Any]]] = {
    "recommended": {},
    "published": {
        "risk_factors": {"eigenvalue_floor": 0.0, "small_eigenvalues": True, "cluster_rule": "elbow"},
        "biomarkers": {"penalty_per": "row", "penalise_confounders": True, "baseline_history": False},
        "comorbidity": {"baseline": "shuffled_profiles"},
    },
}


def about(description: str, default: Any = ..., **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class VariableSettings(Section):
    """How to read one variable, under `[variables.NAME]`."""

    missing: list[float | str] | None = about(
        'Codes that mean missing, besides words such as "unknown". With an empty list, those words are levels.', None
    )
    range: tuple[float, float] | None = about("The lowest and highest possible value. Others are missing.", None)
    readings: dict[str, float] = about("The number to use for each reading that is not one.", {})
    extremes: Extremes = about('"real" says that what looks like a code or a stray value is a true one.', "check")
    sex: Literal["female", "male", "both"] | None = about("Who was asked. Default: as the data show.", None)

    @model_validator(mode="after")
    def _has_range_in_order(self) -> Self:
        if self.range and not self.range[0] < self.range[1]:
            raise ValueError("range must give the lowest value first, as in range = [10, 90]")
        return self


class CohortSettings(Section):
    include: list[str] = about("Files of person ids. If any is given, only people in one of them are kept.", [])
    exclude: list[str] = about("Files of person ids to leave out.", [])
    death_causes: bool = about("Count causes of death as diagnoses on the day of death (UK Biobank).", False)


class AtlasSettings(Section):
    enabled: bool = about("Build this atlas.", True)
    diseases: str | list[Name] | None = about(
        'A disease list\'s file, a list of codes, or "builtin". Default: diseases.csv if the study has one.',
        None,
        examples=["diseases.csv"],
    )
    reference: dict[str, Name] = about(
        "The baseline level of each categorical variable. Naming a numeric variable here makes it categorical.",
        {},
        examples=[{"smoking": "never"}],
    )
    numeric: list[Name] = about("UK Biobank fields of a few whole numbers that are amounts, not answer codes.", [])
    landmarks: list[Positive] = about(
        "Also refit with follow-up starting this many years after entry.", [], examples=[[1, 2, 5]], max_length=10
    )


class RiskFactorSettings(AtlasSettings):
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


class BiomarkerSettings(AtlasSettings):
    panel: list[Name] | None = about(
        "Candidate biomarkers, in order of priority. Default: the UK Biobank blood tests that the release has.",
        None,
        examples=[["albumin", "crp", "hba1c"]],
        min_length=1,
        max_length=500,
    )
    confounders: list[Name] = about(
        "Adjustments besides the entry-age spline.", ["sex", "townsend", "bmi", "smoking", "sbp"], max_length=100
    )
    min_cases: int = about("The fewest incident cases for a model (Murad and Melamud).", 2000, ge=1)
    position: Position = about('Which diagnoses are outcomes: "primary" or "any".', "any")
    baseline_history: bool = about(
        "Diabetes at baseline, first occurrences, the cancer registry and ICD-9 records also mark prevalent disease. "
        "Published: false.",
        True,
    )
    max_missing: Share = about("Drop biomarkers missing in more than this share of the cohort.", 0.18)
    max_correlation: float = about("Drop biomarkers this correlated with one already kept.", 0.7, gt=0, le=1)
    impute: bool = about("Fill missing biomarkers with the training mean instead of dropping the person.", False)
    log: bool | list[Name] = about("Biomarkers to log-transform, or true for all.", False)
    test_share: Share = about("The share of people held out for testing.", 0.3)
    penalties: list[Positive] = about(
        "The penalties of each disease's ensemble.", [i / 100 for i in range(1, 21)], min_length=1, max_length=200
    )
    penalty_per: Literal["event", "row"] = about('Scale the penalty by "event", or by "row" as published.', "event")
    penalise_confounders: bool = about("Penalise the confounders too. Published: true.", False)
    lasso: bool = about("Also fit lasso ensembles, and add them to the map's grid for comparison.", False)


class MapSettings(Section):
    profiles: Literal["biomarkers", "scan"] = about('Map the "biomarkers" profiles or the "scan" ones.', "biomarkers")
    without: list[Name] = about("Biomarkers left out of the map, as they mostly mark sex.", ["shbg", "testosterone"])
    min_effect: Positive = about("The log hazard ratio that counts as raised or lowered risk (Fig. 2).", 0.01)
    n_neighbors: list[Annotated[int, Field(ge=2)]] = about("UMAP neighbourhoods to try.", [5, 10, 20], min_length=1)
    min_dist: list[Annotated[float, Field(ge=0, le=1)]] = about("UMAP spacings to try.", [0.0], min_length=1)
    eps: list[Positive] = about("DBSCAN radii to try.", [0.2, 0.3, 0.5, 0.8, 1.2], min_length=1)
    min_size: list[Annotated[int, Field(ge=2)]] = about("Smallest cluster sizes to try.", [3, 5], min_length=1)
    seeds: int = about("Other UMAP seeds on which the chosen clustering is repeated.", 5, ge=1, le=1000)
    shuffles: int = about(
        "Shuffled copies of the profiles, and normal draws, that get the same search.", 19, ge=19, le=1000
    )


class ComorbiditySettings(Section):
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


class StabilitySettings(Section):
    enabled: bool = about("Resample people to find how sure each cluster is.", True)
    resamples: int = about("How many times.", 50, ge=10, le=1000)


class ScanSettings(Section):
    exposures: str | None = about(
        "A wide table in the release, keyed by person. Each column is tested against each biomarker-atlas disease.",
        None,
        examples=["olink.csv"],
    )
    refit_below: float = about("Pairs with a screening p-value below this are refitted exactly.", 0.1, gt=0, le=1)
    min_cases: int = about("The fewest cases with the exposure measured.", 20, ge=2)
    missing: list[float | str] | None = about("Codes that mean missing in every column.", None, examples=[[-9, 999]])
    extremes: Extremes = about('"real" says that no column holds codes or stray values.', "check")


class DisclosureSettings(Section):
    threshold: int | None = about(
        "Counts from 1 to this are hidden outside atlas.duckdb. Default: 10, or 20 for OMOP.", None, ge=4, examples=[10]
    )


class RefreshSettings(Section):
    sensor: bool = about("While `diseasemap ui` runs, start a run when a release arrives or changes.", True)
    cron: str | None = about("Also look for one on this schedule (UTC).", None, examples=["0 2 * * *"])
    settle_seconds: float = about("How long a release's files must be untouched before either starts.", 30, ge=0)


class ComputeSettings(Section):
    threads: int | None = about("Diseases fitted at once. Default: every core.", None, ge=1, le=1024, examples=[2])
    scheduler: str | None = about("A Dask scheduler to fit on instead.", None, examples=["tcp://127.0.0.1:8786"])


class Settings(Section):
    seed: int = about("Decides the test set, the folds and every random draw.", 1, ge=0, lt=2**31)
    preset: Literal["recommended", "published"] = about(
        '"recommended", or "published" for the papers\' own choices where they differ.', "recommended"
    )
    variables: dict[str, VariableSettings] = about(
        "How to read each variable: its missing, range, readings, extremes and sex.",
        {},
        examples=[{"bmi": {"missing": [999], "range": [10, 90]}, "crp": {"readings": {"<0.3": 0.15}}}],
    )
    cohort: CohortSettings = CohortSettings()
    risk_factors: RiskFactorSettings = RiskFactorSettings()
    biomarkers: BiomarkerSettings = BiomarkerSettings()
    map: MapSettings = MapSettings()
    comorbidity: ComorbiditySettings = ComorbiditySettings()
    stability: StabilitySettings = StabilitySettings()
    scan: ScanSettings = ScanSettings()
    disclosure: DisclosureSettings = DisclosureSettings()
    refresh: RefreshSettings = RefreshSettings()
    compute: ComputeSettings = ComputeSettings()

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, given: dict[str, Any]) -> dict[str, Any]:
        preset = PRESETS.get(str(given.get("preset")), {})
        return given | {
            name: preset[name] | given.get(name, {}) for name in preset if type(given.get(name, {})) is dict
        }

    @property
    def atlases(self) -> dict[str, RiskFactorSettings | BiomarkerSettings]:
        both: dict[str, RiskFactorSettings | BiomarkerSettings] = {
            "risk_factors": self.risk_factors,
            "biomarkers": self.biomarkers,
        }
        return {name: atlas for name, atlas in both.items() if atlas.enabled}

    @property
    def with_lists(self) -> dict[str, RiskFactorSettings | BiomarkerSettings]:
        """The sections whose diseases are studied. A scan takes those of `[biomarkers]`, even with that atlas off."""
        return self.atlases | ({"biomarkers": self.biomarkers} if self.scan.exposures else {})

    @property
    def comorbidity_confounders(self) -> list[str]:
        own = self.comorbidity.confounders
        return [name for name in self.biomarkers.confounders if name != "sbp"] if own is None else own

    def rules_of(self, variable: str) -> VariableSettings:
        return self.variables.get(variable, VariableSettings())

    def rules_of_exposure(self, exposure: str) -> VariableSettings:
        """Its own settings, and `[scan]`'s where it has none."""
        own = self.rules_of(exposure).model_dump(exclude_unset=True)
        return VariableSettings.model_validate({"missing": self.scan.missing, "extremes": self.scan.extremes} | own)

    def of_results(self) -> dict[str, Any]:
        """The settings on which results can depend."""
        return self.model_dump(mode="json", exclude={"refresh", "compute"})


class Censoring(Section):
    england: date
    scotland: date
    wales: date


class ValidationSource(Section):
    name: Name
    format: Literal["nis"]
    path: str
    layout: str | None = None


class OmopVariable(Section):
    """A variable read from `measurement` and `observation`."""

    concepts: list[int] = about("Matched in the standard or the source concept column.", min_length=1)
    units: dict[int, float | tuple[float, float]] = about("Unit concept -> factor, or [factor, offset].", {})
    levels: dict[int, Name] = about("Answer concept -> level, for a categorical variable.", {})


class OmopSettings(Section):
    index_date: date | Name = about('Entry: a date, "observation_start", or a variable (its first measurement).')
    window_days: tuple[int, int] = about("Measurements count from and to this many days after entry.", (-365, 0))
    censor_date: date | None = about("Follow-up ends here at the latest.", None)
    primary_concepts: list[int] = about(
        "Status or type concepts that mark a primary diagnosis.",
        [32901, 32902, 32903, 38000183, 38000184, 38000199, 38000200, 44786627],
    )
    bridge_days: int = about("Observation periods up to this many days apart count as one.", 1095, ge=0, le=50_000)
    variables: dict[str, OmopVariable] = about("Variables beyond the built-in ones, or in their place.", {})


class ReleaseSettings(Section):
    format: Literal["ukb", "tables", "omop"]
    data: str = "."
    coding: Literal["icd10", "labels"] = "icd10"
    icd10: Literal["who", "cm"] | None = None
    vocabulary: Literal["icd10", "icd9"] | None = None
    ignore: list[Name] = []
    censor_date: date | None = None
    missing_exit: Literal["refuse", "drop"] = "refuse"
    shifted_dates: bool | None = None
    date_order: Literal["day_first", "month_first"] | None = None
    decimal: Literal[".", ","] | None = None
    sex_codes: dict[Literal["female", "male"], Name] = {}
    simulated: bool = False
    censoring: Censoring | None = None
    omop: OmopSettings | None = None
    validation: list[ValidationSource] = []

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.format == "ukb" and self.censoring is None:
            raise ValueError(
                "a ukb release needs [censoring] with the dates england, scotland and wales, to which its hospital "
                "records are complete; they change with each release, so there is no default"
            )
        if self.format != "ukb" and self.censoring is not None:
            raise ValueError('[censoring] is only for format = "ukb"; remove it')
        if (self.format == "omop") != (self.omop is not None):
            raise ValueError('format = "omop" goes with an [omop] section that sets index_date, and no other does')
        if self.format != "tables" and self.censor_date is not None:
            section = "[omop]" if self.format == "omop" else "[censoring]"
            raise ValueError(f'censor_date is only for format = "tables"; this release ends follow-up under {section}')
        if self.coding == "labels" and (self.format != "tables" or self.validation):
            raise ValueError('coding = "labels" needs format = "tables", and has no codes for a [[validation]]')
        names = ["cohort", "cohort_test", *(source.name for source in self.validation)]
        if len(set(names)) < len(names):
            raise ValueError("each [[validation]] needs a name of its own, other than cohort and cohort_test")
        return self
