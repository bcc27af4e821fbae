"""The rules of the two atlases, on people and fits made up to sit on each rule's edge."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from in_memory import in_memory

from diseasemap_assets.analyses.biomarkers.panel import candidates, choose_panel
from diseasemap_assets.analyses.biomarkers.settings import BiomarkerSettings
from diseasemap_assets.analyses.catalogue import STUDY_SETTINGS
from diseasemap_assets.analyses.overview.incidence import incidence_curves
from diseasemap_assets.analyses.risk_factors.outcome_rule import ChapterRule, prior_cancer
from diseasemap_assets.analyses.risk_factors.selection import select
from diseasemap_assets.analyses.risk_factors.settings import RiskFactorSettings
from diseasemap_assets.cohort.variables import key
from diseasemap_assets.modelling.cox import CoxEstimate, CoxModel
from diseasemap_assets.modelling.design import tertiles
from diseasemap_assets.modelling.fits import TOO_FEW_CASES, Failure, Fit, FitKey
from diseasemap_assets.modelling.follow_up import FirstEventRule
from diseasemap_assets.outcomes.disease import Clause
from diseasemap_assets.outcomes.matching import BY_CROSSWALK

ENTRY, EXIT = 100, 200


def one_person(codes, records):
    """Records are (code, day) for a primary diagnosis, with "secondary", "registry" or "history" after them if not."""
    person = pl.DataFrame({"sex": ["female"], "entry_age_days": ENTRY, "exit_age_days": EXIT})
    rows = [(0, code, day, kind[0] if kind else "primary") for code, day, *kind in [*records, ("Z00", 150)]]
    return in_memory(person, rows, it=codes, other="Z00", rival="K80")


def risk_outcome(codes, records, rivals=None, landmark=0, **settings):
    found = one_person(codes, records)
    model, key = (
        CoxModel(np.array([0]), (), np.empty((1, 0)), np.array([ENTRY]), np.zeros(1), {}),
        FitKey("it", "female"),
    )
    rule = ChapterRule(*found.frames, found.outcomes([BY_CROSSWALK]), RiskFactorSettings(**settings), "icd10")
    ((_, follow_up),) = rule.follow_ups([key], {"female": model}, rivals and {key: frozenset(rivals)}, landmark)
    end = ENTRY + follow_up.delay + follow_up.days[0]
    return (end, len(follow_up.cases)) if follow_up.n_participants else "left out"


WITH_HISTORY = (Clause(("I21",)), Clause(("I252",), role="history"))
FROM_THE_REGISTRY = (Clause(("C50",), sources=("registry",), names_sources=True),)


@pytest.mark.parametrize(
    ("codes", "records", "expected"),
    [
        ("I21", [], (EXIT, 0)),
        ("I21", [("I210", 150)], (150, 1)),
        ("I21", [("I21", EXIT)], (EXIT, 1)),
        ("I21", [("I21", ENTRY)], "left out"),
        ("I21", [("I83", 50), ("I21", 150)], "left out"),
        ("I21", [("I83", 120), ("I21", 150)], (120, 0)),
        ("I21", [("I83", 150), ("I21", 150)], (150, 1)),
        ("I21", [("I21", 120, "secondary"), ("K80", 130)], (EXIT, 0)),
        ("I210", [("I21", 150)], (150, 0)),
        ("I21", [("C50", 120, "secondary"), ("I21", 150)], (120, 0)),
        ("I21", [("C50", 150, "registry"), ("I21", 150)], (150, 1)),
        ("I21", [("C44", 120), ("I21", 150)], (150, 1)),
        ("C50", [("C509", 120, "registry"), ("C501", 150)], (150, 1)),
        ("C50", [("C509", 120, "registry")], (EXIT, 0)),
        ("C50", [("C34", 120, "registry"), ("C501", 150)], (120, 0)),
        ("C50", [("D12", 120), ("C50", 150)], (120, 0)),
        ("I21", [("4109", 50), ("I21", 150)], "left out"),
        ("I21", [("4549", 50), ("I21", 150)], "left out"),
        ("I21", [("4109", 120), ("I21", 150)], (150, 1)),
        ("I21", [("1749", 120), ("I21", 150)], (120, 0)),
        # More than hospital codes of one chapter: the rest of the chapter no longer matters, and cancer still does.
        ("I21 G45", [("I83", 50), ("I83", 120), ("G45", 150)], (150, 1)),
        ("I21 G45", [("I21", 50, "secondary"), ("G45", 150)], "left out"),
        ("I21 G45", [("I21", 120, "secondary"), ("G45", 150)], (150, 1)),
        ("I21 G45", [("C50", 120, "registry"), ("G45", 150)], (120, 0)),
        ("I21 G45", [("C50", 150, "registry"), ("G45", 150)], (150, 1)),
        ("I21 G45", [("I21", 50, "history"), ("G45", 150)], (150, 1)),
        ("I21 G45", [("4109", 50), ("G45", 150)], "left out"),
        (WITH_HISTORY, [("I252", 50), ("I21", 150)], "left out"),
        (WITH_HISTORY, [("I252", 120), ("I21", 150)], (150, 1)),
        (FROM_THE_REGISTRY, [("C50", 120), ("C50", 150, "registry")], (150, 1)),
        (FROM_THE_REGISTRY, [("C34", 120), ("C50", 150, "registry")], (120, 0)),
        ("H25", [("H60", 120), ("H25", 150)], (150, 1)),
    ],
)
def test_the_risk_factor_outcome(codes, records, expected):
    assert risk_outcome(codes, records) == expected


def test_the_outcomes_settings():
    assert risk_outcome("I21", [("C50", 120), ("I21", 150)], censor_at_cancer=False) == (150, 1)
    assert risk_outcome("I21", [("I21", 120, "secondary")], position="any") == (120, 1)
    assert risk_outcome("I21", [("K80", 120), ("I21", 150)], rivals=["rival"]) == (120, 0)
    assert risk_outcome("I21", [("I21", 130)], landmark=30 / 365.25) == "left out"
    assert risk_outcome("I21", [("I21", 131)], landmark=30 / 365.25) == (131, 1)


@pytest.mark.parametrize(
    ("record", "is_prior"),
    [(("C50", ENTRY, "registry"), True), (("1749", 5, "registry"), True), (("C44", 5), False), (("C50", 101), False)],
)
def test_cancer_by_entry(record, is_prior):
    assert len(prior_cancer(*one_person("I21", [record]).frames[:3])) == is_prior


@pytest.mark.parametrize(
    ("records", "settings", "expected"),
    [
        ([("E119", 150, "secondary"), ("E119", 170)], {}, (50, 1)),
        ([("E119", 150, "secondary"), ("E119", 170)], {"position": "primary"}, (70, 1)),
        ([("E119", ENTRY, "secondary")], {}, (0, 0)),
        ([("E11", ENTRY, "history"), ("E119", 150)], {}, (0, 0)),
        ([("E11", ENTRY, "history")], {}, (0, 0)),
        ([("E11", ENTRY, "history"), ("E119", 150)], {"baseline_history": False}, (50, 1)),
        ([("E11", 120, "history"), ("E119", 130, "registry")], {}, (100, 0)),
        ([("E110", 50, "registry"), ("E119", 150)], {}, (0, 0)),
        ([("E110", 50, "registry"), ("E119", 150)], {"baseline_history": False}, (50, 1)),
        ([("25000", 50), ("E119", 150)], {}, (0, 0)),
    ],
)
def test_the_biomarker_outcome(records, settings, expected):
    found = one_person("E119", records)
    outcomes = found.outcomes() if settings.get("baseline_history", True) else found.outcomes(())
    outcome = FirstEventRule(found.frames[0], outcomes, settings.get("position", "any")).follow_up("it")
    assert (outcome.days[0], len(outcome.cases)) == expected


def test_an_icd9_registry_record_by_entry_marks_the_category_that_it_leads_to():
    found = one_person("C501", [("1749", 50, "registry"), ("C501", 150)])
    assert found.outcomes().of("it").days.tolist() == [0]
    assert found.outcomes(()).of("it").days.tolist() == [50]


@pytest.mark.parametrize(
    ("women", "men", "sex"), [(99, 1, "female"), (98, 1, "both"), (98, 2, "both"), (0, 100, "male")]
)
def test_a_disease_is_of_one_sex_at_99_percent_of_100(women, men, sex):
    people = pl.DataFrame({"sex": ["female"] * women + ["male"] * men, "entry_age_days": 0, "exit_age_days": 9})
    records = [(person, "N40", 5, "secondary") for person in range(len(people))]
    assert in_memory(people, records, it="N40").diseases["sex"].item() == sex


def test_a_value_equal_to_a_tertile_cut_goes_below_it():
    assert tertiles(np.array([1.0, 2, 3, 4])).tolist() == [1, 1, 2, 3]


def fits_of(**diseases):
    """Each disease is given as the changes to a good fit, for women and for men."""

    def fit(n_cases=100, failure=None, **changes):
        good = CoxEstimate(("a",), np.array([1.0]), np.array([[0.01]]), ph_p=0.5)
        failure = Failure("", TOO_FEW_CASES) if n_cases < 50 else failure and Failure(failure)
        return Fit(1000, n_cases, None if failure else replace(good, **changes), failure)

    return {
        FitKey(name, sex): fit(**changes)
        for name, pair in diseases.items()
        for sex, changes in zip(("female", "male"), pair)
        if changes is not None
    }


def statuses(fits, **settings):
    return {key: row["status"] for key, row in select(fits, ["a"], RiskFactorSettings(**settings)).rows.items()}


def test_each_fit_gets_the_first_status_that_fits():
    fillers = {f"fine{i}": ({}, {}) for i in range(10)}
    fits = fits_of(
        few=({"n_cases": 49}, {"n_cases": 50}),
        failed=({"failure": "x has no case", "terms": ()}, {"terms": ("b",)}),
        wild=({"cov": np.array([[5.0]])}, None),
        weak=({"coef": np.array([0.25])}, {"ph_p": 1e-4}),
        differs=({}, {"coef": np.array([1.5])}),
        **fillers,
    )
    found = statuses(fits)
    assert [found[key] for key in list(fits)[:11]] == [
        *(
            "too_few_cases",
            "one_sex_only",
            "fit_failed",
            "fit_failed",
            "unstable_covariance",
            "not_significant",
            "non_proportional",
        ),
        *("sex_difference", "sex_difference", "clustered", "clustered"),
    ]
    assert statuses(fits, non_proportional="flag")["weak", "male"] == "one_sex_only"


def test_the_published_eigenvalue_rule_has_no_floor_and_two_tails():
    fits = fits_of(
        wide=({"cov": np.array([[0.03]])}, {"cov": np.array([[0.003]])}), **{f"fine{i}": ({}, {}) for i in range(10)}
    )
    published = STUDY_SETTINGS(preset="published").risk_factors.model_dump()
    assert set(statuses(fits).values()) == {"clustered"}
    assert [status for (name, _), status in statuses(fits, **published).items() if name == "wide"] == [
        "unstable_covariance"
    ] * 2


def test_the_panel_drops_by_missingness_and_then_by_priority():
    a, b = np.random.default_rng(0).normal(size=(2, 100))
    values = pl.DataFrame(
        {
            "sparse": [None] * 19 + list(a[19:]),
            "first": [None] * 18 + list(a[18:]),
            "mirror": -a + 0.1 * b,
            "flat": 1.0,
            "own": b,
        }
    )
    reasons = [row["reason"] for row in choose_panel(values.rename(key), BiomarkerSettings())]
    assert [reason.split(" (")[0] for reason in reasons] == [
        "missing in over 18% of the cohort",
        "kept",
        "correlated with first",
        "the same for everyone",
        "kept",
    ]
    logged = candidates(pl.DataFrame({key("crp"): [0.0, 2.0, 4.0]}), BiomarkerSettings(panel=["crp"], log=True))
    assert logged[key("crp")].exp().to_list() == pytest.approx([1, 2, 4])


def test_an_incidence_curve_leaves_out_people_with_a_baseline_history():
    people = pl.DataFrame({"sex": ["female"] * 300, "entry_age_days": 18_000, "exit_age_days": 20_000})
    records = [(person, "E11", 19_000, "primary") for person in range(100)]
    found = in_memory(people, records + [(person, "E11", 18_000, "history") for person in range(60)], it="E11")
    *_, last = incidence_curves(found.frames[0], found.outcomes(), found.diseases, 10)
    assert (last["n_cases"], last["incidence"]) == (40, pytest.approx(40 / 240))


def test_the_reason_gives_the_adjusted_p_value():
    fits = fits_of(weak=({"coef": np.array([0.2])}, None), **{f"fine{i}": ({}, None) for i in range(9)})
    row = select(fits, ["a"], RiskFactorSettings()).rows["weak", "female"]
    assert row["wald_p"] == pytest.approx(0.0455, abs=1e-4) and "p = 0.46 after Bonferroni's" in row["reason"]


def test_a_profile_term_with_no_case_fails_the_fit_and_another_level_does_not():
    left = {"caseless": ("b=x",), "n_left_out": 5}
    rows = select(
        fits_of(other=(left, None), own=(left | {"terms": ("c",), "caseless": ("a",)}, None)),
        ["a"],
        RiskFactorSettings(),
    ).rows
    assert [(row["status"], row["n_participants"]) for row in rows.values()] == [
        ("one_sex_only", 995),
        ("fit_failed", 1000),
    ]
    assert "the profile term a has no case" in rows["own", "female"]["reason"]
