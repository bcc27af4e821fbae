"""What each definition did: its cases, where they came from, and who was left out."""

from diseasemap_assets.declarations.analysis import Analysis

from .settings import OutcomeSettings, needs
from .steps import count_outcomes
from .views import VIEWS, check

OUTCOME_COUNTS = Analysis("outcomes", "Outcomes", [count_outcomes], [OutcomeSettings], needs, check, VIEWS)
