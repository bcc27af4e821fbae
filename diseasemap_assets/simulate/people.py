"""Invented participants, with roughly UK Biobank's distributions and missingness."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from diseasemap_assets.modelling.design import tertiles
from diseasemap_assets.sources.ages import DAYS_PER_YEAR
from diseasemap_assets.sources.records import birth_days, day_number
from diseasemap_assets.sources.ukb.fields import CENTRES, NATIONS
from diseasemap_assets.stats.arrays import Array

CENSORING = {"england": date(2022, 10, 31), "scotland": date(2022, 8, 31), "wales": date(2022, 5, 31)}
RECORDS_END = day_number(date(2022, 12, 31))  # files run on past the censoring dates, as real ones do
BASELINE_CENTRES = [code for code in CENTRES if code <= 11023]
SMALL_CENTRES = (10003, 11022, 11023)
PREFER_NOT_TO_SAY = -3


@dataclass(frozen=True)
class People:
    table: pl.DataFrame  # answers as UK Biobank codes them, and dates as days
    terms: dict[str, Array]  # each model term's true value, with nothing missing

    def __getitem__(self, name: str) -> Array:
        return self.table[name].to_numpy()


def _standard(values: Array) -> Array:
    return (values - values.mean()) / values.std()


def _ordered(random: np.random.Generator, tendency: Array, codes: list[int], shares: list[float]) -> Array:
    """Answers in the given shares, with the later ones likelier where `tendency` is high."""
    latent = tendency + random.normal(size=len(tendency))
    cuts = np.quantile(latent, np.cumsum(shares)[:-1] / sum(shares))
    return np.array(codes)[np.searchsorted(cuts, latent)]


def _days_until_death(random: np.random.Generator, entry_age: Array, is_male: Array, terms: dict[str, Array]) -> Array:
    """Under a Gompertz hazard."""
    slope = 0.09
    log_hr = slope * (entry_age - 56.5) + 0.45 * is_male + 0.8 * terms["smoking=current"] + 0.6 * terms["diabetes"]
    hazard_at_entry = 0.0019 * np.exp(log_hr)
    years = np.log1p(random.exponential(size=len(entry_age)) * slope / hazard_at_entry) / slope
    return np.ceil(years * DAYS_PER_YEAR).astype(int)


def _assessment_centres(random: np.random.Generator, n: int) -> Array:
    weights = np.array([0.3 if code in SMALL_CENTRES else 1 for code in BASELINE_CENTRES])
    return random.choice(BASELINE_CENTRES, n, p=weights / weights.sum())


def _yes_no_terms(answers: dict[str, Array], townsend: Array, qualification: Array, is_male: Array) -> dict[str, Array]:
    return {
        "diabetes": answers["diabetes"] == 1,
        "smoking=previous": answers["smoking"] == 1,
        "smoking=current": answers["smoking"] == 2,
        "alcohol=sometimes": answers["alcohol"] == 3,
        "alcohol=regularly": answers["alcohol"] <= 2,
        "walking_pace=average": answers["walking_pace"] == 2,
        "walking_pace=slow": answers["walking_pace"] == 1,
        "deprivation=2": tertiles(townsend) == 2,
        "deprivation=3": tertiles(townsend) == 3,
        "education=post_16": np.isin(qualification, [2, 5, 6]),
        "education=to_16": np.isin(qualification, [3, 4, -7]),
        "hrt": (answers["hrt"] == 1) & ~is_male,
        "children": (answers["births"] > 0) & ~is_male,
    }


def simulate_people(n: int, random: np.random.Generator) -> People:
    is_male = random.random(n) < 0.46
    entry = day_number(date(2007, 4, 1)) + random.integers(0, 1200, n)
    true_age = 40.3 + 29.5 * random.beta(1.35, 1.1, n)
    born = pl.Series(entry - true_age * DAYS_PER_YEAR).cast(pl.Int32).cast(pl.Date)
    birth = birth_days(born.dt.year(), born.dt.month()).to_numpy()
    entry_age = (entry - birth) / DAYS_PER_YEAR
    age = _standard(entry_age)
    townsend = np.round(19 * random.beta(1.7, 4.9, n) - 6.25, 2)
    poverty = _standard(townsend)
    expected_height = np.where(is_male, 175.6, 162.4) - age - 0.5 * poverty
    height = np.round(expected_height + random.normal(0, 6.4, n), 1)
    expected_log_bmi = 3.285 + 0.027 * is_male + 0.008 * age + 0.015 * poverty
    bmi = np.exp(expected_log_bmi + random.normal(0, 0.165, n)).round(3)
    size = _standard(bmi)
    expected_pressure = 135.3 + 5.5 * is_male + 6.3 * age + 3.3 * size
    pressure = np.maximum(expected_pressure + random.normal(0, 16.5, n), 80)
    readings = np.round(pressure + random.normal(0, 5, (2, n))).astype(int)
    answers = {
        "smoking": _ordered(random, 0.25 * poverty + 0.25 * is_male, [0, 1, 2], [55, 34.5, 10.5]),
        "alcohol": _ordered(
            random, 0.15 * poverty - 0.4 * is_male + 0.1 * size, [1, 2, 3, 4, 5, 6], [20, 23, 26, 11, 12, 8]
        ),
        "walking_pace": _ordered(random, -0.45 * size - 0.15 * age - 0.1 * poverty, [1, 2, 3], [8, 53, 39]),
        "diabetes": _ordered(random, 0.35 * size + 0.2 * age + 0.3 * is_male, [0, 1], [95, 5]),
        "hrt": _ordered(random, 0.7 * age, [0, 1], [62, 38]),
        "births": _ordered(random, 0.2 * age, [0, 1, 2, 3, 4], [19, 13, 44, 18, 6]),
    }
    qualification = _ordered(random, 0.2 * poverty + 0.25 * age, [1, 2, 6, 5, 3, 4, -7], [32, 11, 5, 7, 21, 6, 18])
    terms = {"height": _standard(height), "bmi": size, "sbp": _standard(readings.mean(axis=0))}
    terms |= _yes_no_terms(answers, townsend, qualification, is_male)

    def sometimes_missing(values: Array, share: float) -> pl.Series:
        return pl.Series(values).scatter(np.flatnonzero(random.random(n) < share), None)

    death = entry + _days_until_death(random, entry_age, is_male, terms)
    centre = _assessment_centres(random, n)
    table = pl.DataFrame(
        {
            "eid": 1_000_000 + np.cumsum(random.integers(1, 18, n)),
            "is_male": is_male,
            "birth_year": born.dt.year(),
            "birth_month": born.dt.month(),
            "birth": birth,
            "entry": entry,
            "centre": centre,
            "death": pl.Series(death).scatter(np.flatnonzero(death > RECORDS_END), None),
            "lost": sometimes_missing(entry + random.integers(30, 3000, n), 0.9974),
            "townsend": sometimes_missing(townsend, 0.001),
            "height": sometimes_missing(height, 0.004),
            "bmi": sometimes_missing(bmi, 0.005),
            "sbp_0": readings[0],
            "sbp_1": readings[1],
            "is_sbp_manual": random.random(n) < 0.06,
            "qualification": qualification,
        }
    )
    for name, values in answers.items():
        declines = random.random(n) < 0.003
        table = table.with_columns(pl.Series(name, np.where(declines, PREFER_NOT_TO_SAY, values)))
    censoring = {code: day_number(CENSORING[NATIONS.get(code, "england")]) for code in BASELINE_CENTRES}
    women_only = (pl.when(~pl.col("is_male")).then(name) for name in ("hrt", "births"))
    return People(table.with_columns(*women_only, censor=pl.col("centre").replace_strict(censoring)), terms)
