"""What any `release.toml` may say. Each format adds settings of its own."""

from typing import ClassVar, Literal, Self

from pydantic import model_validator

from diseasemap_assets.declarations.settings import Name, Section


class ValidationSource(Section):
    name: Name
    format: Literal["nis"]
    path: str
    layout: str | None = None


class ReleaseSettings(Section):
    usual_threshold: ClassVar[int] = 10
    has_ukb_fields: ClassVar[bool] = False
    has_own_codes: ClassVar[bool] = False  # for sex and for diagnoses, where other formats prescribe them
    often_lacks_primary_marks: ClassVar[bool] = False

    format: str
    data: str = "."
    coding: str = "icd10"
    icd10: Literal["who", "cm"] | None = None
    vocabulary: Literal["icd10", "icd9"] | None = None
    ignore: list[Name] = []
    missing_exit: Literal["refuse", "drop"] = "refuse"
    shifted_dates: bool | None = None
    date_order: Literal["day_first", "month_first"] | None = None
    decimal: Literal[".", ","] | None = None
    sex_codes: dict[Literal["female", "male"], Name] = {}
    simulated: bool = False
    validation: list[ValidationSource] = []

    def has_standard_unit(self, variable: str) -> bool:
        """Whether a built-in variable is sure to be in UK Biobank's unit."""
        return self.has_ukb_fields

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.coding != "icd10" and (not self.has_own_codes or self.validation):
            raise ValueError(f'coding = "{self.coding}" needs format = "tables", and has no codes for a [[validation]]')
        names = ["cohort", "cohort_test", *(source.name for source in self.validation)]
        if len(set(names)) < len(names):
            raise ValueError("each [[validation]] needs a name of its own, other than cohort and cohort_test")
        return self
