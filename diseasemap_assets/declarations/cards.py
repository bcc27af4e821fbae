"""One fit, as its disease's partition shows it. Disclosure control is applied later."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Effect:
    term: str
    log_hr: float
    se: float | None = None  # a penalised fit has none
    sd: float | None = None
    baseline: str | None = None


@dataclass(frozen=True)
class Card:
    disease: str
    label: str  # tells it from the disease's other fits
    n_cases: int
    status: str
    statistics: Mapping[str, float] = field(default_factory=dict)
    effects: Sequence[Effect] = ()
