"""What any `study.toml` may say. Each analysis adds sections of its own."""

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, Literal, Self, cast

from pydantic import create_model, model_validator

from diseasemap_assets.declarations.needs import REPEAT
from diseasemap_assets.declarations.settings import Extremes, Section, about


class VariableSettings(Section):
    """How to read and name one variable, under `[variables.NAME]`."""

    missing: list[float | str] | None = about(
        'Codes that mean missing, besides words such as "unknown". With an empty list, those words are levels.', None
    )
    range: tuple[float, float] | None = about("The lowest and highest possible value. Others are missing.", None)
    readings: dict[str, float] = about("The number to use for each reading that is not one.", {})
    extremes: Extremes = about('"real" says that what looks like a code or a stray value is a true one.', "check")
    sex: Literal["female", "male", "both"] | None = about("Who was asked. Default: as the data show.", None)
    title: str | None = about("Its name in the report and its figures.", None, min_length=1, max_length=60)
    unit: str | None = about("Its unit there. Default: UK Biobank's, if the format settles it.", None, max_length=20)

    @model_validator(mode="after")
    def _has_range_in_order(self) -> Self:
        if self.range and not self.range[0] < self.range[1]:
            raise ValueError("range must give the lowest value first, as in range = [10, 90]")
        return self


class CohortSettings(Section):
    heading = "cohort"

    include: list[str] = about("Files of person ids. If any is given, only people in one of them are kept.", [])
    exclude: list[str] = about("Files of person ids to leave out.", [])
    death_causes: bool = about("Rows of ICD codes that name no source also read causes of death.", False)


class DisclosureSettings(Section):
    heading = "disclosure"

    threshold: int | None = about(
        "Counts from 1 to this are hidden outside atlas.duckdb. Default: 10, or 20 for OMOP.", None, ge=4, examples=[10]
    )


class RefreshSettings(Section):
    heading = "refresh"

    sensor: bool = about("While `diseasemap ui` runs, start a run when a release arrives or changes.", True)
    cron: str | None = about("Also look for one on this schedule (UTC).", None, examples=["0 2 * * *"])
    settle_seconds: float = about("How long a release's files must be untouched before either starts.", 30, ge=0)


class ComputeSettings(Section):
    heading = "compute"

    threads: int | None = about("Diseases fitted at once. Default: every core.", None, ge=1, le=1024, examples=[2])
    scheduler: str | None = about("A Dask scheduler to fit on instead.", None, examples=["tcp://127.0.0.1:8786"])


class Settings(Section):
    """`settings[CohortSettings]` is the section [cohort], with its type."""

    sections: ClassVar[Sequence[type[Section]]] = ()

    seed: int = about("Decides the test set, the folds and every random draw.", 1, ge=0, lt=2**31)
    preset: Literal["recommended", "published"] = about(
        '"recommended", or "published" for the papers\' own choices where they differ.', "recommended"
    )
    variables: dict[str, VariableSettings] = about(
        "How to read each variable: its missing, range, readings, extremes and sex.",
        {},
        examples=[{"bmi": {"missing": [999], "range": [10, 90]}, "crp": {"readings": {"<0.3": 0.15}}}],
    )

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A preset only changes defaults. Anything that the study sets itself still wins."""
        if given.get("preset") != "published":
            return given
        merged = dict(given)
        for section in cls.sections:
            if isinstance(own := given.get(section.heading, {}), dict):
                merged[section.heading] = section.published | own
        return merged

    def __getitem__[Kind: Section](self, kind: type[Kind]) -> Kind:
        return cast(Kind, getattr(self, kind.heading))

    @property
    def rules(self) -> dict[str, VariableSettings]:
        """By variable. A repeat measurement with none of its own has those of the first."""
        return {name + REPEAT: rules for name, rules in self.variables.items()} | self.variables

    def rules_of(self, variable: str) -> VariableSettings:
        return self.rules.get(variable, VariableSettings())

    def of_results(self) -> dict[str, Any]:
        """The settings on which results can depend."""
        return self.model_dump(mode="json", exclude={"refresh", "compute"})


def settings_model(of_analyses: Iterable[type[Section]]) -> type[Settings]:
    sections: list[type[Section]] = [CohortSettings, *of_analyses, DisclosureSettings, RefreshSettings, ComputeSettings]
    fields: dict[str, Any] = {section.heading: (section, section()) for section in sections}
    model = create_model("Settings", __base__=Settings, **fields)
    model.sections = sections
    return model
