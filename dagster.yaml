# The Dagster instance of every study. `diseasemap` copies this into the study's working folder.
telemetry:
  enabled: false
nux:
  enabled: false
# Runs of a study take turns through a file lock, which also covers runs from the command line.
concurrency:
  runs:
    max_concurrent_runs: -1
# Raw output is not stored: a library could print participants' values.
compute_logs:
  module: dagster._core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
# Without this, a run launched in the UI prints every one of Dagster's events on the terminal.
python_logs:
  python_log_level: INFO
