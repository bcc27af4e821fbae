"""Which diseases occur together, and whether the biomarker map and the risk-factor atlas agree with that."""

from diseasemap_assets.declarations.analysis import Analysis

from .settings import ComorbiditySettings, needs
from .steps import STEPS
from .views import VIEWS, check

COMORBIDITY = Analysis("comorbidity", "Comorbidity", STEPS, [ComorbiditySettings], needs, check, VIEWS)
