"""What a disease's partition shows of its fits, under disclosure control."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

import dagster as dg

from diseasemap_assets.atlas.masks import RareLevels
from diseasemap_assets.cohort.titles import naming_of
from diseasemap_assets.cohort.units import units_in
from diseasemap_assets.declarations.cards import Card, Effect
from diseasemap_assets.declarations.counts import Disclosure
from diseasemap_assets.declarations.naming import contrast
from diseasemap_assets.modelling.inputs import Inputs
from diseasemap_assets.stats.distances import Z_95

from .metadata import Metadata

HALF_WIDTH = 12  # of the plot, in characters
AXIS_ENDS = (1.25, 1.5, 2, 4)  # hazard ratios
LARGEST_LOG = 700  # whose exponential is a number


def card_metadata(cards: Iterable[Card], inputs: Inputs) -> dict[str, Metadata]:
    """By disease."""
    disclosure = inputs.context.disclosure
    rare = RareLevels(inputs.table("baseline_characteristics"), disclosure.threshold)
    variables = inputs.context.study.settings.model_dump(include={"variables"})["variables"]
    units = naming_of(variables, units_in(inputs.release.settings)).units
    by_disease: dict[str, Metadata] = defaultdict(dict)
    for card in cards:
        entries: Metadata = {"cases": _rounded(card.n_cases, disclosure), "status": rare.masked(card.status)}
        if card.n_cases > disclosure.threshold:
            entries |= {name: round(float(value), 3) for name, value in card.statistics.items()}
            if effects := [effect for effect in card.effects if effect.term not in rare.terms]:
                entries["hazard ratios"] = dg.MetadataValue.table(_forest(effects, rare, units))
        prefix = f"{card.label}: " if card.label else ""
        by_disease[card.disease] |= {prefix + name: value for name, value in entries.items()}
    return by_disease


def _rounded(count: int, disclosure: Disclosure) -> str:
    return f"about {disclosure.text(count)} (rounded to tens)" if disclosure.number(count) else disclosure.text(count)


def _forest(effects: Sequence[Effect], rare: RareLevels, units: Mapping[str, str]) -> list[dg.TableRecord]:
    """A table with the plot as text, since Dagster shows a picture only behind a link."""
    largest = max(abs(effect.log_hr) + Z_95 * (effect.se or 0) for effect in effects)
    axis_end = next((end for end in AXIS_ENDS if math.log(end) >= largest), AXIS_ENDS[-1])
    heading = "HR, penalised" if effects[0].se is None else "HR (95% CI)"
    rows = []
    for effect in effects:
        baseline = effect.baseline and rare.level(effect.term, effect.baseline)
        margin = Z_95 * (effect.se or 0)
        low, high = effect.log_hr - margin, effect.log_hr + margin
        interval = "" if effect.se is None else f" ({_ratio(low)} to {_ratio(high)})"
        row = {
            "term": f"{effect.term}, {contrast(effect.term, effect.sd, baseline, units.get(effect.term))}",
            heading: _ratio(effect.log_hr) + interval,
            f"{1 / axis_end:.2g} to {axis_end:g}, log scale": _bar(low, effect.log_hr, high, math.log(axis_end)),
        }
        rows.append(dg.TableRecord(dict(row)))
    return rows


def _ratio(log_hr: float) -> str:
    ratio = math.exp(min(log_hr, LARGEST_LOG))
    return f"{ratio:.2f}" if 0.1 <= ratio < 1000 else f"{ratio:.2g}"


def _bar(low: float, middle: float, high: float, axis_end: float) -> str:
    """The middle character stands for a hazard ratio of 1, and an arrow for what runs off the axis."""

    def place(value: float) -> int:
        return HALF_WIDTH + round(HALF_WIDTH * max(-1, min(1, value / axis_end)))

    line = ["·"] * (2 * HALF_WIDTH + 1)
    line[place(low) : place(high) + 1] = "=" * (place(high) - place(low) + 1)
    line[HALF_WIDTH] = "|"
    line[place(middle)] = "o"
    if low < -axis_end:
        line[0] = "<"
    if high > axis_end:
        line[-1] = ">"
    return "".join(line)
