"""Counts the people who leave at each step."""

from collections.abc import Mapping

import polars as pl

from .rows import Rows


def apply_exclusions(
    people: pl.DataFrame, atlas: str, start: str, exclusions: Mapping[str, pl.Expr], end: str
) -> tuple[pl.DataFrame, Rows]:
    """Those who remain, and the rows of the participant flow. Each person is counted at their first exclusion."""
    steps = [(start, len(people), False)]
    is_left = pl.repeat(True, len(people), eager=True)
    for reason, rule in exclusions.items():
        leaves = is_left & people.with_columns(_leaves=rule)["_leaves"].fill_null(False)
        steps.append((reason, int(leaves.sum()), True))
        is_left &= ~leaves
    remaining = people.filter(is_left)
    steps.append((end, len(remaining), False))
    rows = [
        {"atlas": atlas, "position": position, "step": step, "n": n, "is_exclusion": is_exclusion}
        for position, (step, n, is_exclusion) in enumerate(steps)
    ]
    return remaining, rows
