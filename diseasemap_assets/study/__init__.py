"""The folder of a study, its releases, and the reading of its settings."""
