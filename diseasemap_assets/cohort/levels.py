"""The levels of categorical variables: their spelling, their order and their baseline."""

from collections.abc import Sequence

import polars as pl

from diseasemap_assets.plumbing.errors import StudyError
from diseasemap_assets.sources.files.cells import without_point_zero
from diseasemap_assets.sources.files.spellings import bare_name, one_spelling
from diseasemap_assets.sources.values import FEWEST_TO_QUOTE, is_yes_no

from .plan import Plan

OWN_LEVEL = "unique level"
MAX_LEVELS = 60
# The usual levels, baseline first.
USUAL_LEVELS = {
    "sex": ("female", "male"),
    "smoking": ("never", "previous", "current"),
    "alcohol": ("rarely", "sometimes", "regularly"),
    "walking_pace": ("brisk", "average", "slow"),
    "education": ("degree", "post_16", "to_16"),
    "deprivation": ("1", "2", "3"),
}


def levels_of(name: str, values: pl.Series, reference: str | None = None) -> list[str]:
    """A categorical variable's levels. The first is the baseline: as set, else the usual one, else the commonest."""
    counts = dict(values.drop_nulls().value_counts(name="_n").iter_rows())
    if len(counts) > MAX_LEVELS:
        raise StudyError(f"{name} has {len(counts):,} different text values, and the limit is {MAX_LEVELS} levels.")
    usual = USUAL_LEVELS.get(name, ())
    levels = [level for level in usual if level in counts] + sorted(set(counts) - set(usual))
    if reference is not None:
        baseline = _level_named(name, reference, {level: counts[level] for level in levels})
    elif usual and usual[0] in counts:
        baseline = usual[0]
    else:
        baseline = max(levels, key=counts.__getitem__)
    return [baseline, *(level for level in levels if level != baseline)]


def _level_named(name: str, reference: str, counts: dict[str, int]) -> str:
    for level in counts:
        if bare_name(level) == bare_name(reference):
            return level
    common = ", ".join(level for level, n in counts.items() if n >= FEWEST_TO_QUOTE)
    raise StudyError(
        f'study.toml: the reference of {name} is "{reference}", which no one has. Its levels include {common}.'
    )


def with_levels_settled(name: str, values: pl.Series, plan: Plan) -> pl.Series:
    """Numbers that the study makes categorical as text, and each level in one spelling."""
    reference = plan.reference.get(name)
    if values.dtype != pl.String:
        if not _are_levels(name, values, reference):
            return values
        values = without_point_zero(values.cast(pl.String))
    terms = plan.gathered(lambda needs: needs.named_terms)
    named = [term.removeprefix(f"{name}=") for term in terms if term.startswith(f"{name}=")]
    named += [each.reference[name] for each in plan.needs if name in each.reference]
    named += USUAL_LEVELS.get(name, ())
    return _without_own_words(one_spelling(values, tuple(named)), named)


def _are_levels(name: str, numbers: pl.Series, reference: str | None) -> bool:
    if reference is None:
        return name == "deprivation" and bool(numbers.drop_nulls().is_in([1.0, 2.0, 3.0]).all())
    has_baseline_already = is_yes_no(numbers) and reference.lower() in ("0", "no", "false")
    return not has_baseline_already


def _without_own_words(levels: pl.Series, named: Sequence[str]) -> pl.Series:
    """A level that one person has is that person's value, so it gets a number, unless the settings name it."""
    of_one_person = levels.filter(levels.is_unique()).drop_nulls()
    own = sorted(set(of_one_person) - set(named))
    return levels.replace({level: f"{OWN_LEVEL} {number}" for number, level in enumerate(own, 1)}) if own else levels
