"""How each asset is declared to Dagster: its words, its edges, its columns and its checks."""

from collections.abc import Iterator
from inspect import getdoc

import dagster as dg

from diseasemap_assets.declarations.steps import Step
from diseasemap_assets.report.publication import GRAPH

from .shape import Shape
from .versions import code_version_of

# Dagster judges staleness by each upstream partition, but only if there are under 100. The roots decide it instead.
NO_PARTITION = dg.SpecificPartitionsPartitionMapping([])
IDENTIFIERS = ("disease", "member")


def asset_spec(step: Step, shape: Shape) -> dg.AssetSpec:
    parents = shape.parents_of(step)
    deps = [dg.AssetDep(each.asset, partition_mapping=NO_PARTITION if each.by_disease else None) for each in parents]
    # Dagster looks only one step back for a change, so an asset has an edge from every root that it depends on.
    deps += [dg.AssetDep(name) for name in GRAPH.roots_of(step)]
    metadata: dict[str, object] = {}
    if step.makes:
        metadata["dagster/column_schema"] = dg.TableSchema(list(_columns(step)))
    if lineage := _lineage(step, shape):
        metadata["dagster/column_lineage"] = dg.TableColumnLineage(lineage)
    return dg.AssetSpec(
        step.asset,
        deps=deps,
        description=_description(step),
        metadata=metadata,
        group_name=step.group,
        code_version=code_version_of(step),
    )


def _description(step: Step) -> str:
    tables = [
        f"- `{schema.name}`: {schema.description}{' Participant-level, and never published.' * schema.is_private}"
        for schema in step.makes
    ]
    return "\n".join([step.description, "", *tables]).strip()


def _columns(step: Step) -> Iterator[dg.TableColumn]:
    """As table.column, since an asset can hold several tables."""
    for schema in step.makes:
        for name, column in schema.columns.items():
            constraints = dg.TableColumnConstraints(nullable=column.is_nullable)
            yield dg.TableColumn(f"{schema.name}.{name}", str(column.dtype), column.description, constraints)


def _lineage(step: Step, shape: Shape) -> dict[str, list[dg.TableColumnDep]]:
    """What the step declares, and the identifiers that it carries over from a table that it needs."""
    sources = dict(step.lineage)
    needed = [GRAPH.schemas[name] for name in step.needs if name in GRAPH.schemas]
    for name in IDENTIFIERS:
        if source := next((schema for schema in needed if name in schema.columns), None):
            carried = [f"{schema.name}.{name}" for schema in step.makes if name in schema.columns]
            sources = {column: [f"{source.name}.{name}"] for column in carried} | sources
    lineage = {}
    for column, names in sources.items():
        assets = {name: GRAPH.makers[name.partition(".")[0]].asset for name in names}
        lineage[column] = [dg.TableColumnDep(asset, name) for name, asset in assets.items() if asset not in shape.off]
    return lineage


def check_specs(step: Step) -> list[dg.AssetCheckSpec]:
    sources = {each.check: f" {each.source}." for each in step.criteria}
    return [
        dg.AssetCheckSpec(
            check.__name__,
            asset=step.asset,
            description=f"{getdoc(check)}{sources.get(check, '')}",
            blocking=check not in step.warnings,
        )
        for check in [*step.blocking_checks, *step.warnings]
    ]
