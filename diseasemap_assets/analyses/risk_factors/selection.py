"""The statistical inclusion criteria (Webster et al., Table 1). Each fit gets the first status that fits it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from diseasemap_assets.declarations.columns import SEXES
from diseasemap_assets.declarations.naming import in_words
from diseasemap_assets.declarations.rows import Row, Rows
from diseasemap_assets.declarations.text import counted
from diseasemap_assets.modelling.cox import CoxEstimate, CoxFits
from diseasemap_assets.modelling.fits import FIT_FAILED, TOO_FEW_CASES, Fit, FitKey, estimates_of
from diseasemap_assets.outcomes.selection import NOT_COMPARABLE
from diseasemap_assets.stats.arrays import Array
from diseasemap_assets.stats.distances import benjamini_hochberg, chi_square

from .settings import RiskFactorSettings

OTHER_SEX = {"female": "male", "male": "female"}


@dataclass(frozen=True)
class Selection:
    rows: dict[FitKey, Row]
    sex_tests: Rows


def select(
    fits: CoxFits,
    profile: Sequence[str],
    settings: RiskFactorSettings,
    has_both_sexes: bool = True,
    not_comparable: Collection[str] = (),
) -> Selection:
    rows = {key: key._asdict() | _own_criteria(fit, profile, settings) for key, fit in fits.items()}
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

    _exclude_one_sex_only(remaining(*SEXES), rows)
    tests = sex_tests(estimates_of(fits), sorted({row["disease"] for row in remaining(*SEXES)}), profile)
    for test in tests:
        family = f"q = {test['q']:.2g} among {counted(len(tests), 'disease')}"
        if test["q"] < settings.alpha:
            status, reason = "sex_difference", f"Its profile differs between women and men ({family})."
        else:
            status, reason = "clustered", f"It passed in both sexes, and their profiles agree ({family})."
        for sex in SEXES:
            rows[FitKey(test["disease"], sex)].update(status=status, reason=reason)
    return Selection(rows, tests)


def _own_criteria(fit: Fit[CoxEstimate], profile: Sequence[str], settings: RiskFactorSettings) -> Row:
    """The rules that compare the fit with no other, and the statistics for those that do."""
    row: Row = {"n_participants": fit.n_participants, "n_cases": fit.n_cases, "is_non_proportional": False}
    if fit.status == TOO_FEW_CASES:
        return row | {"status": TOO_FEW_CASES, "reason": f"It has fewer than {settings.min_cases} cases."}
    estimate = fit.estimate
    if estimate is None or not estimate.has(profile):
        return row | {"status": FIT_FAILED, "reason": f"The fit failed: {_cause_of_failure(fit, profile)}."}
    eigenvalues = np.linalg.eigvalsh(estimate.cov)
    return row | {
        "n_participants": fit.n_participants - estimate.n_left_out,
        "smallest_eigenvalue": eigenvalues[0],
        "largest_eigenvalue": eigenvalues[-1],
        "wald_p": chi_square(*estimate.part(profile)).p,
        "ph_p": estimate.ph_p,
        "note": _dropped_terms(estimate),
    }


def _cause_of_failure(fit: Fit[CoxEstimate], profile: Sequence[str]) -> str:
    if fit.estimate is None:
        return fit.failure.cause if fit.failure else ""
    lost = next(term for term in profile if term not in fit.estimate.terms)
    return f"the profile term {lost} {'has no case' if lost in fit.estimate.caseless else 'is aliased'}"


def _dropped_terms(estimate: CoxEstimate) -> str | None:
    sentences = []
    if estimate.aliased:
        sentences.append(f"Dropped as aliased: {', '.join(estimate.aliased)}.")
    if estimate.caseless:
        sentences.append(f"Left out with their people, as no case has them: {', '.join(estimate.caseless)}.")
    return " ".join(sentences) or None


def unstable_eigenvalues(largest: Array, smallest: Array, settings: RiskFactorSettings) -> tuple[Array, Array]:
    """Which of one sex's successful fits have an unusually large, or small, eigenvalue."""

    def is_far_above(logs: Array) -> Array:
        if len(logs) < 2:
            return np.zeros(len(logs), bool)
        return logs > logs.mean() + settings.eigenvalue_sds * logs.std(ddof=1)

    is_large = is_far_above(np.log(largest)) & (largest > settings.eigenvalue_floor)
    is_small = is_far_above(-np.log(smallest)) & settings.small_eigenvalues
    return is_large, is_small


def _exclude_unstable(rows: Rows, settings: RiskFactorSettings) -> None:
    largest = np.array([row["largest_eigenvalue"] for row in rows])
    smallest = np.array([row["smallest_eigenvalue"] for row in rows])
    for row, is_large, is_small in zip(rows, *unstable_eigenvalues(largest, smallest, settings), strict=True):
        if is_large or is_small:
            size = "large" if is_large else "small"
            family = f"the {len(rows)} {row['sex']} fits"
            reason = f"An eigenvalue of its covariance matrix is unusually {size} among {family}."
            row.update(status="unstable_covariance", reason=reason)


def _exclude_not_significant(rows: Rows, settings: RiskFactorSettings) -> None:
    for row in rows:
        row["wald_p_adjusted"] = min(row["wald_p"] * len(rows), 1.0)
        if row["wald_p_adjusted"] >= settings.alpha:
            adjusted = f"p = {row['wald_p_adjusted']:.2g} after Bonferroni's adjustment for {len(rows)} fits"
            reason = f"Its risk factors are not significant ({adjusted})."
            row.update(status="not_significant", reason=reason)


def _exclude_non_proportional(rows: Rows, settings: RiskFactorSettings) -> None:
    p_values = np.nan_to_num([row["ph_p"] for row in rows], nan=1.0)
    for row, q in zip(rows, benjamini_hochberg(p_values), strict=True):
        row.update(ph_q=q, is_non_proportional=bool(q < settings.alpha))
        if row["is_non_proportional"] and settings.non_proportional == "exclude":
            reason = f"Its hazard ratios change with age (q = {q:.2g} among {len(rows)} significant fits)."
            row.update(status="non_proportional", reason=reason)


def _exclude_one_sex_only(passed: Rows, rows: Mapping[FitKey, Row]) -> None:
    for row in passed:
        twin = rows.get(FitKey(row["disease"], OTHER_SEX[row["sex"]]))
        if twin is None:
            row.update(status="one_sex_only", reason="It passed every test, but it applies to one sex only.")
        elif "status" in twin:
            reason = f"It passed every test, but the {twin['sex']} fit is left out: {in_words(twin['status'])}."
            row.update(status="one_sex_only", reason=reason)


def sex_tests(estimates: Mapping[FitKey, CoxEstimate], diseases: Sequence[str], profile: Sequence[str]) -> Rows:
    rows: Rows = []
    for disease in diseases:
        women, men = (estimates[FitKey(disease, sex)].part(profile) for sex in SEXES)
        test = chi_square(women.mean - men.mean, women.cov + men.cov)
        rows.append({"disease": disease, "chisq": test.statistic, "df": len(profile), "p": test.p})
    q_values = benjamini_hochberg(np.array([row["p"] for row in rows]))
    return [row | {"q": q} for row, q in zip(rows, q_values, strict=True)]


def estimate_rows(estimates: Mapping[FitKey, CoxEstimate]) -> Rows:
    return [
        key._asdict() | {"term": term, "log_hr": log_hr, "se": se, "ph_p": ph_p}
        for key, estimate in estimates.items()
        for term, log_hr, se, ph_p in zip(estimate.terms, estimate.coef, estimate.se, estimate.term_ph_p, strict=True)
    ]


def covariance_rows(estimates: Mapping[FitKey, CoxEstimate], profile: Sequence[str]) -> Rows:
    return [
        key._asdict() | {"term_a": profile[a], "term_b": profile[b], "covariance": covariance}
        for key, estimate in estimates.items()
        for (a, b), covariance in np.ndenumerate(estimate.part(profile).cov)
    ]
