"""Invented diagnoses.

Each person has a normal liability to each disease, made of their blood tests, a factor shared by the disease's
group, and chance. Its quantile sets the age at diagnosis under a Gompertz hazard. The liability is independent of
the risk factors, so their planted hazard ratios hold exactly, whatever the biomarker effects and comorbidity.
"""

from datetime import date

import numpy as np
import polars as pl
import simple_icd_10
from scipy.special import log_ndtr, ndtri

from ..outcomes.disease import SEXES
from ..outcomes.vocabularies import icd10
from ..sources.records import day_number
from ..stats.arrays import Array
from ..terms import DAYS_PER_YEAR
from .people import RECORDS_END, People
from .truth import SEEN_IN_BLOOD, Planted

RECORDS_START = day_number(date(1997, 1, 1))
CENTRAL_AGE = 62
COMORBIDITY_LOADING = 0.4
LOG_HR_PER_LIABILITY = 2.2  # near the thresholds of diseases that a few in a hundred get
UNDATED = day_number(date(1900, 1, 1))


def _spellings(category: str) -> list[str]:
    children = simple_icd_10.get_children(category) if simple_icd_10.is_valid_item(category) else []
    return [child.replace(".", "") for child in children] or [category, f"{category}X"]


def simulate_diagnoses(
    people: People, blood: dict[str, Array], planted: list[Planted], random: np.random.Generator
) -> pl.DataFrame:
    """Each person's first record of each code: `row`, `code`, `day` and `is_primary`."""
    n, is_male, names = len(people.table), people["is_male"], list(people.terms)
    terms = np.array([people.terms[name] for name in names], np.float32)
    tests = np.array([blood[name] for name in SEEN_IN_BLOOD])
    group_factors = random.standard_normal((max(each.group for each in planted) + 1, n), np.float32)
    group_factors[0] = 0
    birth, last_day = people["birth"], people.table["death"].fill_null(RECORDS_END).to_numpy()
    first_age, last_age = (
        ((day - birth) / DAYS_PER_YEAR - CENTRAL_AGE).astype(np.float32) for day in (RECORDS_START, last_day)
    )

    parts = []
    for each in planted:
        female, male = (
            np.array([each.effects[sex].get(name, 0) for name in names], np.float32) @ terms for sex in SEXES
        )
        slope = each.age_slope + np.float32(each.bmi_drift) * terms[names.index("bmi")]
        slope[np.abs(slope) < 1e-4] = 1e-4
        can_have = np.ones(n, bool) if each.disease.sex == "both" else is_male == (each.disease.sex == "male")
        first_hazard = np.exp(np.where(is_male, male, female) + slope * first_age) * can_have
        exposure = first_hazard * np.expm1(slope * (last_age - first_age)) / slope
        loadings = np.array([each.biomarker_effects[name] / LOG_HR_PER_LIABILITY for name in SEEN_IN_BLOOD], np.float32)
        shared = loadings @ tests + COMORBIDITY_LOADING * group_factors[each.group]
        spellings = np.array(_spellings(each.disease.name))
        for is_primary, share in ((True, each.main_share), (False, each.any_share - each.main_share)):
            rate = share / exposure[can_have].mean()
            liability = shared + np.sqrt(1 - shared.var()) * random.standard_normal(n, np.float32)
            # Only those who could be diagnosed are worked out: this is the threshold for all but the highest hazards.
            usual = np.quantile(exposure[:: n // 2000 + 1], 0.9)
            rows = np.flatnonzero((liability > -ndtri(min(rate * usual, 0.999))) | (exposure > usual))
            resistance = -log_ndtr(liability[rows].astype(float)) / rate
            rows, resistance = rows[resistance < exposure[rows]], resistance[resistance < exposure[rows]]
            years = np.log1p(np.maximum(resistance * slope[rows] / first_hazard[rows], -0.999999)) / slope[rows]
            day = np.minimum(RECORDS_START + np.ceil(years * DAYS_PER_YEAR).astype(int), last_day[rows])
            parts.append(
                pl.DataFrame(
                    {"row": rows, "code": pl.Series(spellings.tolist()).gather(rows % len(spellings)), "day": day}
                ).with_columns(is_primary=is_primary)
            )
    for code in ("Z035", "Z921", "T810"):  # common in real records, and on no disease list
        rows = np.flatnonzero(random.random(n) < 0.03)
        day = random.integers(RECORDS_START, last_day[rows] + 1)
        parts.append(
            pl.DataFrame({"row": rows, "day": day}).select("row", code=pl.lit(code), day="day", is_primary=True)
        )
    records = pl.concat(parts)
    return records.with_columns(records["day"].scatter(np.flatnonzero(random.random(len(records)) < 2e-4), UNDATED))


def simulate_registry(records: pl.DataFrame, n_people: int, random: np.random.Generator) -> pl.DataFrame:
    """Most admitted cancers are registered a little earlier, and some people had one before ICD-10."""
    cancers = [code for code in records["code"].unique() if icd10.is_cancer(code)]
    admitted = (
        records.filter(pl.col("code").is_in(cancers), pl.col("day") != UNDATED)
        .group_by("row", "code")
        .agg(pl.min("day"))
        .sort("row", "code")
    )
    admitted = admitted.with_columns(pl.col("day") - random.integers(0, 60, len(admitted)), is_icd9=False).filter(
        random.random(len(admitted)) < 0.9
    )
    rows = np.flatnonzero(random.random(n_people) < 0.015)
    old = {
        "row": rows,
        "code": random.choice(["1749", "1533", "1733", "2331"], len(rows)),
        "day": random.integers(4000, 9000, len(rows)),
    }
    return pl.concat([admitted, pl.DataFrame(old).with_columns(is_icd9=True)])
