"""A section of `study.toml`. The descriptions of its settings become the comments that `init` writes."""

from collections.abc import Collection
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

Share = Annotated[float, Field(gt=0, lt=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Name = Annotated[str, BeforeValidator(lambda v: str(v) if type(v) is int else v), StringConstraints(min_length=1)]
Position = Literal["primary", "any"]
Extremes = Literal["check", "real"]


def about(description: str, default: Any = ..., **limits: Any) -> Any:
    return Field(default, description=description, **limits)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)
    heading: ClassVar[str]  # as in [heading]
    part: ClassVar[str]  # names a class with only some of the section's settings, so that a step can depend on those
    published: ClassVar[dict[str, Any]] = {}  # the defaults under preset = "published"

    def idle_remarks(self, apart_from: Collection[str] = ()) -> list[str]:
        """What to say if this section's analysis does not run."""
        changed = set(self.model_dump(exclude_defaults=True)) - {"enabled", *self.published, *apart_from}
        listed = ", ".join(sorted(changed))
        return [f"[{self.heading}] does not run, so these of its settings have no effect: {listed}."] if changed else []
