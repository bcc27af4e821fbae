# The Dagster instance of every study. `diseasemap` copies this into the study's working folder.
telemetry:
  enabled: false
nux:
  enabled: false
concurrency:
  runs:
    max_concurrent_runs: 1
