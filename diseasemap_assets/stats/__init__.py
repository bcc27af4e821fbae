"""Statistics: arrays in, arrays out. Nothing here knows of tables, files or Dagster."""

from .cox import CoxFit, fit_cox
from .harrell import concordance
from .proportional_hazards import PHTest

__all__ = ["CoxFit", "PHTest", "concordance", "fit_cox"]
