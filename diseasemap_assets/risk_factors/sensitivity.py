"""Other ways to fit or compare the clustered diseases."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..fitting import Fitter
from ..rows import Row
from ..settings import RiskFactorSettings
from ..stats.arrays import Array
from ..stats.hierarchy import cut, ward
from ..variations import Variation, landmark_name
from .comparison import Profiles
from .fits import Designs, Fit, fit_all
from .outcomes import FitKey, Outcomes
from .selection import sex_tests


@dataclass
class Sensitivity:
    fitter: Fitter
    main: Profiles
    labels: Array
    designs: Designs
    outcomes: Outcomes
    tertile_sex_tests: Sequence[Row] = ()

    def variations(
        self, settings: RiskFactorSettings, tertile_designs: Callable[[], Designs], paired: Sequence[FitKey]
    ) -> Iterator[Variation]:
        """`paired` is every fit that had the sex test, which the tertile analysis repeats."""
        main = self.main
        if "prior_disease" in settings.sensitivity:
            mates = {
                label: frozenset(key[0] for key, own in zip(main.keys, self.labels) if own == label)
                for label in set(self.labels)
            }
            rivals = {key: mates[label] for key, label in zip(main.keys, self.labels, strict=True)}
            yield self._variation(
                "prior_disease", self._refit("prior_disease", self.designs, main.keys, rivals), main.terms
            )
        if "tertiles" in settings.sensitivity:
            designs = tertile_designs()
            uncut = {term for design in designs.values() for term in design.terms}
            terms = [term if term in uncut else f"{term}=3" for term in main.terms]
            fits = self._refit("tertiles", designs, paired)
            n_fitted = Counter(disease for (disease, _), fit in fits.items() if fit.has(terms))
            self.tertile_sex_tests = sex_tests(fits, sorted(name for name, n in n_fitted.items() if n == 2), terms)
            yield self._variation("tertiles", fits, terms)
        if "first_term" in settings.sensitivity:
            yield Variation("first_term", main.keys, cut(ward(main.mean_term), self.labels.max()))
        for years in settings.landmarks:
            name = landmark_name(years)
            yield self._variation(name, self._refit(name, self.designs, main.keys, landmark=years), main.terms)

    def _refit(
        self,
        name: str,
        designs: Designs,
        keys: Sequence[FitKey],
        rivals: Mapping[FitKey, frozenset[str]] | None = None,
        landmark: float = 0,
    ) -> dict[FitKey, Fit]:
        return fit_all(
            self.fitter, designs, self.outcomes.of(keys, designs, rivals, landmark), len(keys), f"Sensitivity: {name}"
        )

    def _variation(self, name: str, fits: Mapping[FitKey, Fit], terms: Sequence[str]) -> Variation:
        profiles = Profiles.of(fits, self.main.keys, terms)
        labels = (
            cut(ward(profiles.distance), self.labels.max())
            if len(profiles.keys) > 1
            else np.ones(len(profiles.keys), int)
        )
        se, n_cases = (
            np.sqrt(np.diagonal(profiles.covs, axis1=1, axis2=2)),
            [fits[key].n_cases for key in profiles.keys],
        )
        return Variation(name, profiles.keys, labels, terms, profiles.means, se, n_cases)
