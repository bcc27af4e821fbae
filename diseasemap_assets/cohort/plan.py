"""What a study's analyses need from a release, taken together."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from diseasemap_assets.declarations.needs import DiseaseList, ExposureFile, Needs
from diseasemap_assets.plumbing.errors import StudyError

OF_THE_COHORT = ("sex", "entry_age")  # every model can use these, and no file is asked for them


@dataclass(frozen=True)
class Plan:
    needs: Sequence[Needs]

    @classmethod
    def of(cls, needs: Sequence[Needs]) -> Plan:
        """A list that is only counted, and that no setting names, is for a study in which nothing is fitted."""
        if not any(each.diseases and each.diseases.is_fitted for each in needs):
            return cls(needs)
        is_idle = [each.diseases and not each.diseases.is_fitted and each.diseases.source is None for each in needs]
        return cls([replace(each, diseases=None) if idle else each for each, idle in zip(needs, is_idle, strict=True)])

    @property
    def variables(self) -> dict[str, str]:
        return variables_named_by(self.needs)

    @property
    def lists(self) -> dict[str, DiseaseList]:
        return {each.diseases.name: each.diseases for each in self.needs if each.diseases}

    @property
    def exposures(self) -> ExposureFile | None:
        return next((each.exposures for each in self.needs if each.exposures), None)

    @property
    def reference(self) -> dict[str, str]:
        """Each variable's baseline level, as the first analysis that sets one has it."""
        return {name: level for each in reversed(self.needs) for name, level in each.reference.items()}

    @property
    def wants_history(self) -> bool:
        return any(each.wants_history for each in self.needs)

    def gathered(self, names_of: Callable[[Needs], Iterable[str]]) -> list[str]:
        return list(dict.fromkeys(name for each in self.needs for name in names_of(each)))


def variables_named_by(needs: Iterable[Needs]) -> dict[str, str]:
    """Each variable, and the first setting that names it."""
    named: dict[str, str] = {}
    for each in needs:
        for setting, names in each.variables.items():
            for name in names:
                if name == "person_id" or names.count(name) > 1:
                    raise StudyError(
                        f"study.toml: {setting} cannot take {name}, which is repeated or an id; remove it."
                    )
                if name not in OF_THE_COHORT:
                    named.setdefault(name, setting)
    return named
