"""From a release's records to the cohort that both atlases share."""
