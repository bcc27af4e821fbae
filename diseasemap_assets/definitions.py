"""What `dagster dev` loads: the study that DISEASEMAP_STUDY names, or else the demo. Importing this does no work."""

import os
from pathlib import Path

import dagster as dg


@dg.definitions
def defs() -> dg.Definitions:
    from diseasemap_assets.analyses.catalogue import open_study
    from diseasemap_assets.api.study import Study
    from diseasemap_assets.defs.build import definitions_of

    folder = os.environ.get("DISEASEMAP_STUDY") or Study.demo(Path("diseasemap-demo")).folder
    return definitions_of(open_study(folder))
