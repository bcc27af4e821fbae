"""The tables of a new atlas, from what its steps have made."""

import json
from datetime import UTC, datetime

import polars as pl

from diseasemap_assets import __version__
from diseasemap_assets.cohort.units import units_in
from diseasemap_assets.modelling.context import Context
from diseasemap_assets.modelling.inputs import Inputs
from diseasemap_assets.outcomes.lists.finding import is_own
from diseasemap_assets.outcomes.vocabularies import VOCABULARIES
from diseasemap_assets.plumbing.versions import library_versions, package_version

from .tables import DATA_DICTIONARY, PROVENANCE, PUBLISHED

FORMAT_VERSION = 1


def published(inputs: Inputs, name: str) -> pl.DataFrame:
    """A table of the atlas, from those of its parts that this step can read. The others count as empty."""
    if name == PROVENANCE.name:
        return provenance(inputs.context)
    parts = [inputs.table(part) for part in inputs.graph.parts_of(name) if inputs.can_read(part)]
    return pl.concat([PUBLISHED[name].empty(), *parts])


def provenance(context: Context) -> pl.DataFrame:
    study, release = context.study, context.release
    has_builtin_lists = VOCABULARIES[context.coding].builtin_list(is_by_chapter=False) is not None
    by_default = [name for name, wanted in context.plan.lists.items() if not is_own(study, wanted)]
    facts = {
        "format_version": FORMAT_VERSION,
        "study": study.folder.name,
        "release": release.name,
        "built_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "is_simulated": json.dumps(release.settings.simulated),
        "disclosure_threshold": context.disclosure.threshold,
        "settings": json.dumps(study.settings.of_results()),
        "release_settings": release.settings.model_dump_json(),
        "standard_units": json.dumps(units_in(release.settings)),
        "risk_factors_list": "builtin" if has_builtin_lists and "risk_factors" in by_default else "own",
        "are_labels_from_data": json.dumps(bool(by_default) and not has_builtin_lists),
        "code_version": package_version(),
        "software": json.dumps({"diseasemap": __version__} | library_versions()),
    }
    return PROVENANCE.typed([{"name": name, "value": str(value)} for name, value in facts.items()])


def data_dictionary() -> pl.DataFrame:
    rows = []
    for name, schema in PUBLISHED.items():
        rows.append({"table_name": name, "position": 0, "description": schema.description})
        rows += [
            {"table_name": name, "position": position, "column_name": column, "description": about.description}
            for position, (column, about) in enumerate(schema.columns.items(), 1)
        ]
    return DATA_DICTIONARY.typed(rows)
