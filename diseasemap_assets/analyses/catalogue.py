"""The list of analyses, and all that follows from it."""

from pathlib import Path

from diseasemap_assets.cohort.plan import Plan
from diseasemap_assets.sources.formats import FORMATS
from diseasemap_assets.study.folder import Models, StudyFolder
from diseasemap_assets.study.settings import settings_model

from .biomarkers import BIOMARKERS
from .comorbidity import COMORBIDITY
from .outcome_counts import OUTCOME_COUNTS
from .overview import OVERVIEW
from .risk_factors import RISK_FACTORS

# In running order: each may read the tables of those before it.
ANALYSES = [
    OVERVIEW,
    OUTCOME_COUNTS,
    RISK_FACTORS,
    BIOMARKERS,
    COMORBIDITY,
]

STEPS = [step for analysis in ANALYSES for step in analysis.steps]
STUDY_SETTINGS = settings_model(section for analysis in ANALYSES for section in analysis.settings)


def open_study(path: str | Path) -> StudyFolder:
    releases = {name: each.settings for name, each in FORMATS.items()}
    return StudyFolder.at(path, Models(STUDY_SETTINGS, releases))


def plan_of(study: StudyFolder) -> Plan:
    return Plan.of([analysis.needs(study.settings) for analysis in ANALYSES])
