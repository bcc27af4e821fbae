"""Other ways to fit or compare the clustered diseases. Each keeps the main number of clusters."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from diseasemap_assets.declarations.columns import SEXES
from diseasemap_assets.declarations.rows import Rows
from diseasemap_assets.modelling.cox import CoxFits, CoxModels, estimate_cox
from diseasemap_assets.modelling.fits import FitKey, estimates_of, fit_each
from diseasemap_assets.modelling.fitter import Fitter
from diseasemap_assets.modelling.profiles import Profiles
from diseasemap_assets.modelling.variations import Variation, landmark_name
from diseasemap_assets.stats.arrays import Array
from diseasemap_assets.stats.distances import Bhattacharyya
from diseasemap_assets.stats.hierarchy import cut, ward

from .comparison import profiles_of
from .outcome_rule import ChapterRule
from .selection import sex_tests


@dataclass(frozen=True)
class Sensitivity:
    fitter: Fitter
    main: Profiles
    labels: Array
    models: CoxModels
    rule: ChapterRule

    def without_prior_disease(self) -> Variation:
        """Diagnoses from a fit's own cluster are handled like those from its chapter."""
        diseases = np.array(self.main.diseases)
        in_cluster = {label: frozenset(diseases[self.labels == label].tolist()) for label in set(self.labels)}
        rivals = {key: in_cluster[label] for key, label in zip(self.main.keys, self.labels, strict=True)}
        fits = self._refit("prior_disease", self.models, self.main.keys, rivals=rivals)
        return self._variation("prior_disease", fits, self.main.terms)

    def by_tertiles(self, models: CoxModels, paired: Sequence[FitKey]) -> tuple[Variation, Rows]:
        """Top against bottom tertile, and the sex test again on the fits in `paired`."""
        uncut = {term for model in models.values() for term in model.terms}
        terms = [term if term in uncut else f"{term}=3" for term in self.main.terms]
        fits = self._refit("tertiles", models, paired)
        n_sexes = Counter(profiles_of(fits, paired, terms).diseases)
        in_both = sorted(disease for disease, n in n_sexes.items() if n == len(SEXES))
        return self._variation("tertiles", fits, terms), sex_tests(estimates_of(fits), in_both, terms)

    def on_first_term(self) -> Variation:
        mean_term = Bhattacharyya(self.main.covariances).mean_term(self.main.values)
        return Variation("first_term", self.main, cut(ward(mean_term), self.labels.max()))

    def after_landmark(self, years: float) -> Variation:
        fits = self._refit(landmark_name(years), self.models, self.main.keys, landmark_years=years)
        return self._variation(landmark_name(years), fits, self.main.terms)

    def _refit(self, name: str, models: CoxModels, keys: Sequence[FitKey], **changes: Any) -> CoxFits:
        follow_ups = self.rule.follow_ups(keys, models, **changes)
        return fit_each(self.fitter, estimate_cox, models, keys, follow_ups, f"Sensitivity: {name}")

    def _variation(self, name: str, fits: CoxFits, terms: Sequence[str]) -> Variation:
        profiles = profiles_of(fits, self.main.keys, terms)
        labels = np.ones(len(profiles.keys), int)
        if len(profiles.keys) > 1:
            distances = Bhattacharyya(profiles.covariances).distance(profiles.values)
            labels = cut(ward(distances), self.labels.max())
        return Variation(name, profiles, labels, [fits[key].n_cases for key in profiles.keys])
