"""Invented diagnoses.

Each person has a normal liability to each disease, made of their blood tests, a factor shared by the disease's
group, and chance. Its quantile sets the age at diagnosis under a Gompertz hazard. The liability is independent of
the risk factors, so their planted hazard ratios hold exactly, whatever the biomarker effects and comorbidity.
"""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl
import simple_icd_10
from scipy.special import log_ndtr, ndtri

from diseasemap_assets.outcomes.vocabularies import icd10
from diseasemap_assets.sources.ages import DAYS_PER_YEAR
from diseasemap_assets.sources.records import day_number
from diseasemap_assets.stats.arrays import Array

from .people import RECORDS_END, People
from .truth import SEEN_IN_BLOOD, Planted

RECORDS_START = day_number(date(1997, 1, 1))
CENTRAL_AGE = 62
COMORBIDITY_LOADING = 0.4
LOG_HR_PER_LIABILITY = 2.2  # near the thresholds of diseases that a few in a hundred get
UNDATED = day_number(date(1900, 1, 1))
UNLISTED_CODES = ("Z035", "Z921", "T810")  # common in real records, and on no disease list


def _spellings(category: str) -> list[str]:
    children = simple_icd_10.get_children(category) if simple_icd_10.is_valid_item(category) else []
    return [child.replace(".", "") for child in children] or [category, f"{category}X"]


@dataclass(frozen=True)
class _Hazard:
    """Each person's Gompertz hazard of one disease, up to a constant factor."""

    at_start: Array  # when records start
    slope: Array  # the yearly rise in its log
    cumulative: Array  # by the end of the person's records

    def years_until(self, cumulative: Array, rows: Array) -> Array:
        """From the start of records until these rows' cumulative hazard reaches `cumulative`."""
        growth = cumulative * self.slope[rows] / self.at_start[rows]
        return np.log1p(np.maximum(growth, -0.999999)) / self.slope[rows]


class _Patients:
    """What every disease's hazard is made of."""

    def __init__(self, people: People) -> None:
        self.is_male = people["is_male"]
        self.term_names = list(people.terms)
        self.terms = np.array(list(people.terms.values()), np.float32)
        self.last_day = people.table["death"].fill_null(RECORDS_END).to_numpy()
        self.first_age = _centred_age(RECORDS_START - people["birth"])
        self.last_age = _centred_age(self.last_day - people["birth"])

    def can_have(self, planted: Planted) -> Array:
        sex = planted.disease.sex
        return np.ones(len(self.is_male), bool) if sex == "both" else self.is_male == (sex == "male")

    def hazard(self, planted: Planted) -> _Hazard:
        log_hr = np.where(self.is_male, self._log_hr(planted, "male"), self._log_hr(planted, "female"))
        bmi = self.terms[self.term_names.index("bmi")]
        slope = planted.age_slope + np.float32(planted.bmi_drift) * bmi
        slope[np.abs(slope) < 1e-4] = 1e-4
        at_start = np.exp(log_hr + slope * self.first_age) * self.can_have(planted)
        cumulative = at_start * np.expm1(slope * (self.last_age - self.first_age)) / slope
        return _Hazard(at_start, slope, cumulative)

    def _log_hr(self, planted: Planted, sex: str) -> Array:
        effects = [planted.effects[sex].get(name, 0) for name in self.term_names]
        return np.array(effects, np.float32) @ self.terms


def _centred_age(days: Array) -> Array:
    return (days / DAYS_PER_YEAR - CENTRAL_AGE).astype(np.float32)


def _onsets(hazard: _Hazard, liability: Array, rate: float) -> tuple[Array, Array]:
    """The rows that are diagnosed, and after how many years of records."""
    # Only those who could be diagnosed are worked out: this is the threshold for all but the highest hazards.
    usual = np.quantile(hazard.cumulative[:: len(liability) // 2000 + 1], 0.9)
    threshold = -ndtri(min(rate * usual, 0.999))
    candidates = np.flatnonzero((liability > threshold) | (hazard.cumulative > usual))
    resistance = -log_ndtr(liability[candidates].astype(float)) / rate
    is_diagnosed = resistance < hazard.cumulative[candidates]
    rows = candidates[is_diagnosed]
    return rows, hazard.years_until(resistance[is_diagnosed], rows)


def simulate_diagnoses(
    people: People, blood: dict[str, Array], planted: list[Planted], random: np.random.Generator
) -> pl.DataFrame:
    """Each person's first record of each code: `row`, `code`, `day` and `is_primary`."""
    n = len(people.table)
    patients = _Patients(people)
    tests = np.array([blood[name] for name in SEEN_IN_BLOOD])
    n_groups = max(each.group for each in planted)
    group_factors = random.standard_normal((n_groups + 1, n), np.float32)
    group_factors[0] = 0

    parts = []
    for each in planted:
        hazard = patients.hazard(each)
        mean_cumulative = hazard.cumulative[patients.can_have(each)].mean()
        loadings = np.array([each.biomarker_effects[name] / LOG_HR_PER_LIABILITY for name in SEEN_IN_BLOOD], np.float32)
        shared = loadings @ tests + COMORBIDITY_LOADING * group_factors[each.group]
        spellings = pl.Series(_spellings(each.disease.name))
        for is_primary, share in ((True, each.main_share), (False, each.any_share - each.main_share)):
            liability = shared + np.sqrt(1 - shared.var()) * random.standard_normal(n, np.float32)
            rows, years = _onsets(hazard, liability, rate=share / mean_cumulative)
            days = RECORDS_START + np.ceil(years * DAYS_PER_YEAR).astype(int)
            codes = spellings.gather(rows % len(spellings))
            parts.append(_records(rows, codes, np.minimum(days, patients.last_day[rows]), is_primary))
    for code in UNLISTED_CODES:
        rows = np.flatnonzero(random.random(n) < 0.03)
        days = random.integers(RECORDS_START, patients.last_day[rows] + 1)
        parts.append(_records(rows, pl.repeat(code, len(rows), eager=True), days, is_primary=True))
    records = pl.concat(parts)
    undated = np.flatnonzero(random.random(len(records)) < 2e-4)
    return records.with_columns(records["day"].scatter(undated, UNDATED))


def _records(rows: Array, codes: pl.Series, days: Array, is_primary: bool) -> pl.DataFrame:
    return pl.DataFrame({"row": rows, "code": codes, "day": days}).with_columns(is_primary=is_primary)


def simulate_registry(records: pl.DataFrame, n_people: int, random: np.random.Generator) -> pl.DataFrame:
    """Most admitted cancers are registered a little earlier, and some people had one before ICD-10."""
    cancers = [code for code in records["code"].unique() if icd10.is_cancer(code)]
    dated_cancers = records.filter(pl.col("code").is_in(cancers), pl.col("day") != UNDATED)
    admitted = dated_cancers.group_by("row", "code").agg(pl.min("day")).sort("row", "code")
    days_earlier = random.integers(0, 60, len(admitted))
    is_registered = random.random(len(admitted)) < 0.9
    registered = admitted.with_columns(pl.col("day") - days_earlier, is_icd9=False).filter(is_registered)

    rows = np.flatnonzero(random.random(n_people) < 0.015)
    codes = random.choice(["1749", "1533", "1733", "2331"], len(rows))
    days = random.integers(4000, 9000, len(rows))
    before_icd10 = pl.DataFrame({"row": rows, "code": codes, "day": days}).with_columns(is_icd9=True)
    return pl.concat([registered, before_icd10])
