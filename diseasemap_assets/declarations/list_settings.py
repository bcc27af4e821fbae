"""What a setting named `diseases` can say."""

from typing import Annotated, Any, Self

from pydantic import Discriminator, Field, Tag, model_validator

from .settings import Name, Section

OPTIONS = {"phecodes": {"info", "rollup", "level"}, "codelists": {"vocabulary", "history", "also_ctv3"}}


class PublishedLists(Section):
    """Lists as their makers publish them: a map of phecodes, code lists, or both."""

    phecodes: str | list[str] | None = None
    info: str | None = None
    rollup: str | None = None
    level: Annotated[int, Field(ge=0, le=3)] = 1
    codelists: str | None = None
    vocabulary: str | None = None
    history: list[Name] = []
    also_ctv3: bool = False
    min_records: Annotated[int, Field(ge=1, le=100)] = 1

    @model_validator(mode="after")
    def _has_no_idle_setting(self) -> Self:
        if not self.phecodes and not self.codelists:
            raise ValueError('give phecodes = "MAP", codelists = "FOLDER", or both')
        for kind, options in OPTIONS.items():
            if not getattr(self, kind) and (idle := self.model_fields_set & options):
                raise ValueError(f"{min(idle)} is a setting of {kind}, which is not given")
        return self

    @property
    def maps(self) -> list[str]:
        return [self.phecodes] if isinstance(self.phecodes, str) else self.phecodes or []

    @property
    def phecode_files(self) -> list[str]:
        return [name for name in (*self.maps, self.info, self.rollup) if name]


def _kind_of(given: Any) -> str:
    return (
        "as_table" if isinstance(given, dict | PublishedLists) else "as_codes" if isinstance(given, list) else "as_file"
    )


ListSource = Annotated[
    Annotated[str, Tag("as_file")]
    | Annotated[list[Name], Tag("as_codes")]
    | Annotated[PublishedLists, Tag("as_table")],
    Discriminator(_kind_of),
]
