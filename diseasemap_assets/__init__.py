"""Turn a biobank release into a map of diseases."""

__version__ = "0.2.0.dev1"
