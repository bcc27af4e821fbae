"""What Dagster shows of each asset. Counts and text from the data pass through disclosure control."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import dagster as dg

from diseasemap_assets.atlas.masks import RareLevels
from diseasemap_assets.declarations.counts import Disclosure
from diseasemap_assets.declarations.steps import Card, Step
from diseasemap_assets.modelling.inputs import Inputs
from diseasemap_assets.report.publication import GRAPH

from .storage import Outcome
from .versions import code_version_of

Metadata = dict[str, Any]


def asset_spec(step: Step, name: str) -> dg.AssetSpec:
    schema = GRAPH.schemas.get(name)
    description, metadata = step.description, {}
    if schema is not None:
        privacy = " It is participant-level, so it stays in the working folder." if schema.is_private else ""
        description = f"{schema.description}{privacy}\n\nMade by `{step.name}`: {step.description}"
        columns = [
            dg.TableColumn(
                title, str(each.dtype), each.description, dg.TableColumnConstraints(nullable=each.is_nullable)
            )
            for title, each in schema.columns.items()
        ]
        metadata = {"dagster/column_schema": dg.TableSchema(columns)}
    earlier_files = step.files[: step.files.index(name)] if name in step.files else []
    return dg.AssetSpec(
        name,
        deps=earlier_files or step.inputs,
        description=description,
        metadata=metadata,
        group_name=step.group,
        code_version=code_version_of(step),
        kinds={"python" if schema is None else "parquet"},
    )


def outcome_metadata(outcome: Outcome) -> Metadata:
    remarks = {"skipped": outcome.skipped, "notes": " ".join(outcome.notes)}
    metadata = outcome.summary | {name: text for name, text in remarks.items() if text}
    return metadata | {"figure": dg.MetadataValue.md(outcome.figure)} if outcome.figure else metadata


def size_metadata(name: str, outcome: Outcome, disclosure: Disclosure) -> Metadata:
    if name not in outcome.n_rows:
        return {}
    if GRAPH.schemas[name].is_private:
        return {"rows": disclosure.text(outcome.n_rows[name])}
    return {"dagster/row_count": outcome.n_rows[name]}


def card_metadata(cards: Iterable[Card], inputs: Inputs) -> dict[str, Metadata]:
    """By disease."""
    disclosure = inputs.context.disclosure
    rare = RareLevels(inputs.table("baseline_characteristics"), disclosure.threshold)
    by_disease: dict[str, Metadata] = defaultdict(dict)
    for card in cards:
        entries: Metadata = {"cases": disclosure.text(card.n_cases), "status": rare.masked(card.status)}
        if card.estimates and card.n_cases > disclosure.threshold:
            records = [dg.TableRecord(dict(row)) for row in card.estimates if row["term"] not in rare.terms]
            entries |= card.statistics
            entries |= {"estimates": dg.MetadataValue.table(records)} if records else {}
        prefix = f"{card.label}_" if card.label else ""
        by_disease[card.disease] |= {prefix + name: value for name, value in entries.items()}
    return by_disease
