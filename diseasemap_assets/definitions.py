"""What `dagster dev` loads: the study that DISEASEMAP_STUDY names, or else a small simulated one."""

import os
from pathlib import Path

from diseasemap_assets.defs.build import build_definitions, partition_keys
from diseasemap_assets.simulate.scenario import DEMO
from diseasemap_assets.simulate.study_folder import write_study
from diseasemap_assets.study import Study

folder = Path(os.environ.get("DISEASEMAP_STUDY") or "diseasemap-demo")
if not os.environ.get("DISEASEMAP_STUDY") and not folder.exists():
    write_study(folder, DEMO)
study = Study.at(folder)
defs = build_definitions(study, partition_keys(study, study.release() if study.releases() else None))
