"""The participant flow: who leaves at each step."""

from collections.abc import Mapping

import polars as pl

from diseasemap_assets.declarations.bases import pooled
from diseasemap_assets.declarations.columns import flag, own_text, people, whole
from diseasemap_assets.declarations.rows import Rows
from diseasemap_assets.declarations.tables import Schema, table


def flow_table(name: str) -> Schema:
    return table(
        name,
        "Who was left out and why. Each count that is not an exclusion is the one before it, less the exclusions.",
        "atlas position",
        rests_on=[pooled],
        part_of="participant_flow",
        atlas=own_text("Whose flow this is: cohort, or an analysis."),
        position=whole("The order of the steps."),
        step=own_text("What is counted."),
        n=people("People."),
        is_exclusion=flag("These people leave at this step."),
    )


def apply_exclusions(
    people: pl.DataFrame, atlas: str, start: str, exclusions: Mapping[str, pl.Expr], end: str
) -> tuple[pl.DataFrame, Rows]:
    """Those who remain, and the rows of the flow. Each person is counted at their first exclusion."""
    steps = [{"step": start, "n": len(people), "is_exclusion": False}]
    remains = pl.repeat(True, len(people), eager=True)
    for reason, rule in exclusions.items():
        meets_rule = people.with_columns(_meets_rule=rule)["_meets_rule"].fill_null(False)
        steps.append({"step": reason, "n": (remains & meets_rule).sum(), "is_exclusion": True})
        remains &= ~meets_rule
    steps.append({"step": end, "n": remains.sum(), "is_exclusion": False})
    return people.filter(remains), [{"atlas": atlas, "position": i} | step for i, step in enumerate(steps)]
