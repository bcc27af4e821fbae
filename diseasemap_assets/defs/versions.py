"""The code and data versions that Dagster is given, and by which it says what is stale.

A step's data version follows from its code and the roots' versions, so it is known before the step runs.
"""

from collections.abc import Mapping
from functools import cache

from diseasemap_assets.declarations.steps import Step
from diseasemap_assets.plumbing.versions import code_version, digest, package_version
from diseasemap_assets.report.publication import GRAPH, publish

from .roots import Root


@cache
def code_version_of(step: Step) -> str:
    """With the code of every step before it, as Dagster looks only one step back."""
    if step is publish:
        return package_version()
    return digest(code_version(step.compute.__module__), [code_version_of(each) for each in GRAPH.parents_of(step)])


def data_versions(roots: Mapping[str, Root]) -> dict[str, str]:
    """Of every root, step and table."""
    versions = {name: root.version for name, root in roots.items()}
    for step in GRAPH.steps:
        version = digest(step.name, code_version_of(step), [roots[name].version for name in GRAPH.roots_of(step)])
        versions |= dict.fromkeys(step.outputs, version)
    return versions
