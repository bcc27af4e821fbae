"""Invented blood tests: rough means and spreads, families that move together, and assays that fail together."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from diseasemap_assets.declarations.needs import REPEAT
from diseasemap_assets.stats.arrays import Array

from .people import People

# Name, mean, SD, "log" if skewed, the assay whose failure loses it, and its loadings on shared factors or traits.
TESTS = """
wbc 6.9 2.1 log count white:.92 bmi:.15 smoking=current:.6
rbc 4.5 .42 - count red:.7 cell:-.4 male:1
haemoglobin 14.2 1.25 - count red:.78 male:1.2
haematocrit 41 3.6 - count red:.78 male:1.15
mcv 91 4.6 - count cell:.93
mch 31.5 1.9 - count cell:.93 packing:.25
mchc 34.5 1.1 - count packing:.8 cell:.2
rdw 13.5 1 log count cell:-.3 inflamed:.2
platelets 252 60 - count platelet:.9 male:-.45
platelet_crit .23 .05 - count platelet:.88 volume:.3 male:-.45
mpv 9.3 1.1 - count volume:.8 platelet:-.4
pdw 16.5 .5 - count volume:.4 platelet:-.3
lymphocyte_count 2 .8 log count white:.5 balance:-.55
monocyte_count .47 .2 log count white:.45 mono:.7
neutrophil_count 4.2 1.4 log count white:.87 balance:.35 smoking=current:.5
eosinophil_count .17 .14 log count eos:.92 white:.2
basophil_count .035 .05 log count baso:.92
nrbc_count .002 .01 log count nucleated:.98
lymphocyte_pct 29 7.5 - count balance:-.95
monocyte_pct 7.1 2.5 log count mono:.85 white:-.3
neutrophil_pct 61 8.5 - count balance:.95 mono:-.2
eosinophil_pct 2.6 1.9 log count eos:.95
basophil_pct .57 .6 log count baso:.92
nrbc_pct .03 .15 log count nucleated:.98
reticulocyte_pct 1.35 .6 log young young:.93 bmi:.3
reticulocyte_count .06 .03 log young young:.92 bmi:.3
mean_reticulocyte_volume 106 7.8 - young sphere:.8 cell:.45
mean_sphered_cell_volume 83 5.3 - young sphere:.75 cell:.55
immature_reticulocyte_fraction .29 .06 - young young:.5 bmi:.3
hls_reticulocyte_pct .4 .25 log young young:.9 bmi:.35
hls_reticulocyte_count .018 .01 log young young:.9 bmi:.35
albumin 45.2 2.6 - late protein:.7 inflamed:-.2 age:-.15
alp 84 26 log serum liver:.2 inflamed:.25 age:.15
alt 23.5 14 log serum liver:.83 bmi:.28 male:.55
apoa 1.54 .27 - late hdl:.85 bmi:-.27 male:-.8
apob 1.03 .24 - serum ldl:.96
ast 26 10 log serum liver:.9 bmi:.12 male:.35
direct_bilirubin 1.8 .85 log direct bilirubin:.92 male:.45
urea 5.4 1.4 log serum kidney:.55 age:.25
calcium 2.38 .09 - late protein:.65
cholesterol 5.7 1.1 - serum ldl:.94 hdl:.25 male:-.3
creatinine 72 17 log serum kidney:.65 male:1.1
crp 2.6 4.3 log serum inflamed:.7 bmi:.42
cystatin_c .91 .17 log serum kidney:.7 age:.35 bmi:.28
ggt 37 40 log serum liver:.55 bmi:.25 male:.6
glucose 5.1 1 log late sugar:.65 diabetes:2
hba1c 36 6 log cells sugar:.65 diabetes:2.4 age:.2
hdl 1.45 .38 log late hdl:.83 bmi:-.33 male:-.8
igf1 21.4 5.7 - serum age:-.25 bmi:-.12
ldl 3.56 .87 - serum ldl:.98
lpa 45 49 log lpa
oestradiol 460 430 log oestradiol male:-.8
phosphate 1.16 .16 - late protein:.2 male:-.45
rheumatoid_factor 25 20 log rheumatoid inflamed:.1
shbg 52 28 log late bmi:-.38 male:-.85
total_bilirubin 9.1 4.4 log serum bilirubin:.94 male:.45
testosterone 6.5 9 log late male:1.9
total_protein 72.5 4.1 - late protein:.65
triglycerides 1.75 1 log serum hdl:-.35 ldl:.3 bmi:.3 male:.4
urate 309 80 - serum kidney:.3 bmi:.35 male:1.05
vitamin_d 49 21 log vitamin bmi:-.17
"""
# Each assay is lost with the one that it follows, and then this often by itself.
ASSAYS = {
    "count": (None, 0.047),
    "young": ("count", 0.016),
    "serum": (None, 0.064),
    "cells": ("serum", 0.006),
    "late": ("serum", 0.082),
    "vitamin": ("serum", 0.044),
    "direct": ("serum", 0.15),
    "lpa": ("serum", 0.2),
    "oestradiol": ("serum", 0.83),
    "rheumatoid": ("serum", 0.91),
}


@dataclass(frozen=True)
class BloodTest:
    name: str
    mean: float
    sd: float
    is_skewed: bool
    assay: str
    loadings: dict[str, float]

    @classmethod
    def of(cls, line: str) -> BloodTest:
        name, mean, sd, shape, assay, *pairs = line.split()
        loadings = {source: float(loading) for source, loading in (pair.split(":") for pair in pairs)}
        return cls(name, float(mean), float(sd), shape == "log", assay, loadings)

    def results(self, z: Array) -> Array:
        """From standard normal scores, to three significant digits of the SD."""
        if self.is_skewed:
            log_sd = np.sqrt(np.log1p((self.sd / self.mean) ** 2))
            values = self.mean * np.exp(log_sd * z - log_sd**2 / 2)
        else:
            values = np.maximum(self.mean + self.sd * z, 0)
        return values.round(2 - int(np.floor(np.log10(self.sd))))


SHARE_RETURNING, OWN_SHARE = 0.04, 0.6


class Blood(NamedTuple):
    results: pl.DataFrame
    own_parts: dict[str, Array]  # of each test, what no risk factor explains, in SDs of that part


def simulate_blood(people: People, random: np.random.Generator, follows_diabetes: bool) -> Blood:
    n = len(people.table)
    traits = _traits(people, follows_diabetes)
    is_lost: dict[str | None, Array] = {None: np.zeros(n, bool)}
    for assay, (follows, share) in ASSAYS.items():
        is_lost[assay] = is_lost[follows] | (random.random(n) < share)

    factors: dict[str, Array] = defaultdict(lambda: random.standard_normal(n, np.float32))
    results, own_parts = [], {}
    for test in map(BloodTest.of, TESTS.strip().splitlines()):
        explained = np.zeros(n, np.float32)
        own = np.zeros(n, np.float32)
        for source, loading in test.loadings.items():
            if source in traits:
                explained += loading * (traits[source] - traits[source].mean())
            else:
                own += loading * factors[source]
        noise_variance = np.maximum(1 - explained.var() - own.var(), 0.02)
        own += np.sqrt(noise_variance) * random.standard_normal(n, np.float32)
        own_parts[test.name] = own / own.std()
        values = pl.Series(test.name, test.results((explained + own).astype(float)))
        results.append(values.scatter(np.flatnonzero(is_lost[test.assay]), None))
    return Blood(pl.DataFrame(results), own_parts)


def _traits(people: People, follows_diabetes: bool) -> dict[str, Array]:
    age = people["entry"] - people["birth"]
    return {
        "bmi": people.terms["bmi"],
        "smoking=current": people.terms["smoking=current"],
        "male": people["is_male"],
        "age": (age - age.mean()) / age.std(),
        "diabetes": people.terms["diabetes"] * follows_diabetes,
    }


def simulate_repeats(results: pl.DataFrame, random: np.random.Generator) -> pl.DataFrame:
    """A few people come again. Each value is a blend of their own and another's, so the two visits correlate."""
    returning = np.flatnonzero(random.random(len(results)) < SHARE_RETURNING)
    repeats = []
    for values in results:
        own = values.gather(returning)
        others = pl.Series(random.choice(values.drop_nulls().to_numpy(), len(returning))) if values.count() else own
        blend = (OWN_SHARE * own + (1 - OWN_SHARE) * others).round_sig_figs(4)
        repeats.append(values.clear(len(values)).scatter(returning, blend).alias(values.name + REPEAT))
    return pl.DataFrame(repeats)
