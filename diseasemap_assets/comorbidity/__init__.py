"""Which diseases occur together, and whether the biomarker map knows it."""
