"""The biomarker atlas (Murad and Melamud): ridge Cox fits on blood tests, and their map. Also the exposure scan."""

from diseasemap_assets.declarations.analysis import Analysis

from .map_steps import MAP_STEPS
from .settings import BiomarkerSettings, MapSettings, ScanSettings, needs
from .steps import PROFILE_STEPS
from .views import VIEWS, check

SECTIONS = (BiomarkerSettings, MapSettings, ScanSettings)
BIOMARKERS = Analysis("biomarkers", "Biomarker atlas", [*PROFILE_STEPS, *MAP_STEPS], SECTIONS, needs, check, VIEWS)
