"""The statistical inclusion criteria (Webster et al., Table 1). Each fit gets the first status that fits it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..outcomes.disease import SEXES
from ..outcomes.selection import NOT_COMPARABLE
from ..rows import Row, Rows
from ..settings import RiskFactorSettings
from ..stats.arrays import Array
from ..stats.distances import benjamini_hochberg, chi_square
from .fits import Fit
from .outcomes import FitKey


@dataclass(frozen=True)
class Selection:
    rows: dict[FitKey, Row]
    sex_tests: Rows


def select(
    fits: Mapping[FitKey, Fit],
    profile: Sequence[str],
    settings: RiskFactorSettings,
    has_both_sexes: bool = True,
    not_comparable: Collection[str] = (),
) -> Selection:
    rows = {key: _own_criteria(key, fit, profile, settings) for key, fit in fits.items()}
    for row in rows.values():
        if row["disease"] in not_comparable:
            row.update(status="not_comparable", reason=NOT_COMPARABLE, n_cases=None)

    def remaining(*sexes: str) -> Rows:
        return [row for row in rows.values() if "status" not in row and row["sex"] in sexes]

    for sex in SEXES:
        _exclude_unstable(remaining(sex), settings)
        _exclude_not_significant(remaining(sex), settings)
        _exclude_non_proportional(remaining(sex), settings)
    if not has_both_sexes:
        for row in remaining(*SEXES):
            row.update(status="clustered", reason="It passed every test, and the cohort is of one sex.")
        return Selection(rows, [])
    passed = {(row["disease"], row["sex"]) for row in remaining(*SEXES)}
    for disease, sex in passed:
        if (other := (disease, SEXES[1 - SEXES.index(sex)])) not in passed:
            why = (
                f"the {other[1]} fit stopped at {rows[other]['status']}"
                if other in rows
                else "it applies to one sex only"
            )
            rows[disease, sex].update(status="one_sex_only", reason=f"It passed every test, but {why}.")

    tests = sex_tests(fits, sorted({row["disease"] for row in remaining(*SEXES)}), profile)
    for test in tests:
        family = f"q = {test['q']:.2g} among {len(tests)} diseases"
        if test["q"] < settings.alpha:
            outcome = {"status": "sex_difference", "reason": f"Its profile differs between women and men ({family})."}
        else:
            outcome = {
                "status": "clustered",
                "reason": f"It passed in both sexes, and their profiles agree ({family}).",
            }
        for sex in SEXES:
            rows[test["disease"], sex].update(outcome)
    return Selection(rows, tests)


def sex_tests(fits: Mapping[FitKey, Fit], diseases: Sequence[str], profile: Sequence[str]) -> Rows:
    rows: Rows = []
    for disease in diseases:
        (female, female_cov), (male, male_cov) = (fits[disease, sex].profile(profile) for sex in SEXES)
        chisq, p = chi_square(female - male, female_cov + male_cov)
        rows.append({"disease": disease, "chisq": chisq, "df": len(profile), "p": p})
    return [
        row | {"q": q} for row, q in zip(rows, benjamini_hochberg(np.array([row["p"] for row in rows])), strict=True)
    ]


def _own_criteria(key: FitKey, fit: Fit, profile: Sequence[str], settings: RiskFactorSettings) -> Row:
    row: Row = {
        "disease": key[0],
        "sex": key[1],
        "n_participants": fit.n_participants,
        "n_cases": fit.n_cases,
        "is_non_proportional": False,
    }
    if fit.n_cases < settings.min_cases:
        return row | {"status": "too_few_cases", "reason": f"It has fewer than {settings.min_cases} cases."}
    if fit.failure or not fit.has(profile):
        failure = {"status": "fit_failed", "reason": f"The fit failed: {fit.failure or _lost_term(fit, profile)}."}
        return row | failure | {"n_participants": fit.n_participants + fit.n_left_out}
    eigenvalues = np.linalg.eigvalsh(fit.cov)
    return row | {
        "smallest_eigenvalue": eigenvalues[0],
        "largest_eigenvalue": eigenvalues[-1],
        "wald_p": chi_square(*fit.profile(profile))[1],
        "ph_p": fit.ph_p,
        "note": _dropped_terms(fit),
    }


def _lost_term(fit: Fit, profile: Sequence[str]) -> str:
    term = next(term for term in profile if term not in fit.terms)
    return f"the profile term {term} {'has no case' if term in fit.caseless else 'is aliased'}"


def _dropped_terms(fit: Fit) -> str | None:
    aliased = [f"Dropped as aliased: {', '.join(fit.aliased)}."] if fit.aliased else []
    caseless = [f"Left out with their people, as no case has them: {', '.join(fit.caseless)}."] if fit.caseless else []
    return " ".join(aliased + caseless) or None


def unstable_eigenvalues(largest: Array, smallest: Array, settings: RiskFactorSettings) -> tuple[Array, Array]:
    """Which of one sex's successful fits have an unusually large, or small, eigenvalue."""

    def is_far_above(logs: Array) -> Array:
        return (
            logs > logs.mean() + settings.eigenvalue_sds * logs.std(ddof=1)
            if len(logs) > 1
            else np.zeros(len(logs), bool)
        )

    is_large = is_far_above(np.log(largest)) & (largest > settings.eigenvalue_floor)
    return is_large, is_far_above(-np.log(smallest)) & settings.small_eigenvalues


def _exclude_unstable(rows: Rows, settings: RiskFactorSettings) -> None:
    largest, smallest = (np.array([row[f"{end}_eigenvalue"] for row in rows]) for end in ("largest", "smallest"))
    for row, is_large, is_small in zip(rows, *unstable_eigenvalues(largest, smallest, settings), strict=True):
        if is_large or is_small:
            size = "large" if is_large else "small"
            reason = (
                f"An eigenvalue of its covariance matrix is unusually {size} among the {len(rows)} {row['sex']} fits."
            )
            row.update(status="unstable_covariance", reason=reason)


def _exclude_not_significant(rows: Rows, settings: RiskFactorSettings) -> None:
    for row in rows:
        row["wald_p_adjusted"] = min(row["wald_p"] * len(rows), 1.0)
        if row["wald_p_adjusted"] >= settings.alpha:
            adjusted = f"p = {row['wald_p_adjusted']:.2g} after Bonferroni's adjustment for {len(rows)} fits"
            reason = f"Its risk factors are not significant ({adjusted})."
            row.update(status="not_significant", reason=reason)


def _exclude_non_proportional(rows: Rows, settings: RiskFactorSettings) -> None:
    for row, q in zip(rows, benjamini_hochberg(np.nan_to_num([row["ph_p"] for row in rows], nan=1.0)), strict=True):
        row.update(ph_q=q, is_non_proportional=bool(q < settings.alpha))
        if q < settings.alpha and settings.non_proportional == "exclude":
            reason = f"Its hazard ratios change with age (q = {q:.2g} among {len(rows)} significant fits)."
            row.update(status="non_proportional", reason=reason)


def estimate_rows(fits: Mapping[FitKey, Fit], profile: Sequence[str]) -> Iterator[Row]:
    for (disease, sex), fit in fits.items():
        if fit.has(profile):
            for term, log_hr, variance, ph_p in zip(fit.terms, fit.coef, np.diag(fit.cov), fit.term_ph_p, strict=True):
                yield {
                    "disease": disease,
                    "sex": sex,
                    "term": term,
                    "log_hr": log_hr,
                    "se": np.sqrt(variance),
                    "ph_p": ph_p,
                }


def covariance_rows(fits: Mapping[FitKey, Fit], profile: Sequence[str]) -> Iterator[Row]:
    for (disease, sex), fit in fits.items():
        if fit.has(profile):
            for (a, b), covariance in np.ndenumerate(fit.profile(profile)[1]):
                yield {
                    "disease": disease,
                    "sex": sex,
                    "term_a": profile[a],
                    "term_b": profile[b],
                    "covariance": covariance,
                }
