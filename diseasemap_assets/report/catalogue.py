"""Every figure, by the name of its files."""

from collections.abc import Callable
from functools import partial

from . import biomarker_figures, comorbidity_figures, disease_figures, risk_factor_figures, sensitivity_figures
from .figure import Figure
from .results import Results

Maker = Callable[[Results], Figure | None]
FIGURES: dict[str, Maker] = {
    "selection": risk_factor_figures.selection,
    "identification": risk_factor_figures.identification,
    "sex_differences": risk_factor_figures.sex_differences,
    "sex_differences_without_bmi": partial(risk_factor_figures.sex_differences, table="sex_differences_without_bmi"),
    "elbow": risk_factor_figures.elbow,
    "dendrogram": risk_factor_figures.dendrogram,
    "sensitivity": partial(sensitivity_figures.sensitivity, atlas="risk_factors"),
    "estimate_shifts": partial(sensitivity_figures.estimate_shifts, atlas="risk_factors"),
    "concordance": biomarker_figures.concordance,
    "biomarker": biomarker_figures.biomarker_by_chapter,
    "directions": biomarker_figures.directions,
    "correlations": biomarker_figures.correlations,
    "correlation_nulls": biomarker_figures.correlation_nulls,
    "network": biomarker_figures.network,
    "map": biomarker_figures.disease_map,
    "cluster_profiles": biomarker_figures.cluster_profiles,
    "cluster_pairs": biomarker_figures.cluster_pairs,
    "landmark_clusters": partial(sensitivity_figures.sensitivity, atlas="biomarkers"),
    "landmark_shifts": partial(sensitivity_figures.estimate_shifts, atlas="biomarkers"),
    "similarity_against_comorbidity": comorbidity_figures.similarity_against_comorbidity,
    "prevalence_by_source": comorbidity_figures.prevalence_by_source,
    "associations_by_source": comorbidity_figures.associations_by_source,
    "match_rates": comorbidity_figures.match_rates,
}
DISEASE_FIGURES: dict[str, Maker] = {
    "hazard_ratios": disease_figures.hazard_ratios,
    "biomarker_profile": disease_figures.biomarker_profile,
    "incidence": disease_figures.incidence,
    "volcano": disease_figures.volcano,
}


def made(makers: dict[str, Maker], results: Results) -> dict[str, Figure]:
    return {name: figure for name, make in makers.items() if (figure := make(results))}
