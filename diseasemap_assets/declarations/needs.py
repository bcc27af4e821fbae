"""What an analysis needs from a release, so that all of it is read once and checked before any fit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .list_settings import ListSource
from .settings import Extremes, Position

REPEAT = "_repeat"  # after the name of a variable, for its value at a second visit


@dataclass(frozen=True)
class DiseaseList:
    name: str  # of the section of settings that gives it
    # What has no repr is no part of how a release is read, and so of the cohort's version.
    source: ListSource | None = field(repr=False)  # None for the study's default
    position: Position
    min_cases: int = field(repr=False)
    is_by_chapter: bool = False  # its built-in diseases are those of the chapter rule
    is_fitted: bool = True  # and not only counted


@dataclass(frozen=True)
class ExposureFile:
    """A wide table in the release, with the rules of every column that has none of its own."""

    name: str
    missing: list[float | str] | None
    extremes: Extremes


@dataclass(frozen=True)
class Needs:
    variables: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by the setting that names them
    may_be_empty: Sequence[str] = ()  # those of them that need only have a column
    optional: Sequence[str] = ()  # read if the release has them
    repeated: Sequence[str] = ()  # those whose values at a second visit are read, if the release has them
    stand_ins: Mapping[str, str] = field(default_factory=dict)  # the variable from which an absent one can be made
    adjustments: Sequence[str] = ()  # those in whose place a missing value drops a person
    female_only: Sequence[str] = ()
    reference: Mapping[str, str] = field(default_factory=dict)
    named_terms: Sequence[str] = ()  # as variable=level
    numeric: Sequence[str] = ()
    diseases: DiseaseList | None = None
    exposures: ExposureFile | None = None
    wants_history: bool = False  # evidence of prevalent disease beyond the diagnoses
    reads_validation: bool = False
    # An analysis that is on only by default needs nothing from a release that has none of its optional variables.
    is_by_default: bool = False
    is_set_up: bool = False  # the study has settings for it, so one such variable is enough in any format
    remarks: Sequence[str] = ()
