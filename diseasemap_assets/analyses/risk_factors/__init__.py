"""The risk-factor atlas (Webster et al.): Cox fits on everyday risk factors, clustered by their distances."""

from diseasemap_assets.declarations.analysis import Analysis

from .settings import RiskFactorSettings, needs
from .steps import STEPS
from .views import VIEWS, check

RISK_FACTORS = Analysis("risk_factors", "Risk-factor atlas", STEPS, [RiskFactorSettings], needs, check, VIEWS)
