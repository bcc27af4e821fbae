"""The cohort and its diseases, on which every other analysis builds."""

from diseasemap_assets.declarations.analysis import Analysis
from diseasemap_assets.declarations.needs import Needs
from diseasemap_assets.modelling.settings import StabilitySettings
from diseasemap_assets.study.settings import Settings

from .check import check
from .steps import STEPS
from .views import VIEWS


def _needs(study: Settings) -> Needs:
    stability = study[StabilitySettings]
    return Needs(remarks=[] if stability.enabled else stability.idle_remarks())


OVERVIEW = Analysis("cohort", "Cohort", STEPS, [StabilitySettings], _needs, check, VIEWS)
