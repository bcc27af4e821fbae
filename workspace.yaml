# `dagster dev` opens the study that DISEASEMAP_STUDY names, or else a small simulated one.
load_from:
  - python_module: diseasemap_assets.definitions
