"""Invented hospital stays in the NIS 2016 Core layout: other people, in whom the same diseases occur together."""

from pathlib import Path

import numpy as np
from scipy.special import ndtri

from diseasemap_assets.outcomes.vocabularies import icd10
from diseasemap_assets.sources.nis.reader import KNOWN_LAYOUTS
from diseasemap_assets.stats.arrays import Array

from .events import COMORBIDITY_LOADING
from .truth import Planted

LAYOUT = KNOWN_LAYOUTS[497]
N_SLOTS = sum(name.startswith("I10_DX") for name in LAYOUT.columns)
FIRST_SLOT = LAYOUT.columns["I10_DX1"][0] - 1
SLOT_WIDTH = 7
BATCH = 250_000


def write_nis(path: Path, n_stays: int, planted: list[Planted], random: np.random.Generator) -> None:
    with path.open("wb") as file:
        for start in range(0, n_stays, BATCH):
            file.write(_lines(min(BATCH, n_stays - start), planted, random).tobytes())


def _lines(n: int, planted: list[Planted], random: np.random.Generator) -> Array:
    """A row of bytes for each stay."""
    lines = np.full((n, LAYOUT.record_length + 1), ord(" "), np.uint8)
    lines[:, -1] = ord("\n")
    age = (18 + 73 * random.beta(2.2, 1.7, n)).astype(int)
    is_female = random.random(n) < 0.55
    income = np.where(random.random(n) < 0.017, -9, random.integers(1, 5, n))
    _put_numbers(lines, "AGE", age)
    _put_numbers(lines, "FEMALE", is_female.astype(int))
    _put_numbers(lines, "ZIPINC_QRTL", income)

    n_groups = max(each.group for each in planted)
    group_factors = random.standard_normal((n_groups + 1, n), np.float32)
    group_factors[0] = 0
    n_codes = np.zeros(n, int)
    for each in planted:
        liability = random.standard_normal(n, np.float32) + COMORBIDITY_LOADING * group_factors[each.group]
        if icd10.lacks_all("cm", [each.disease.name]):
            continue
        has_it = liability + each.age_slope * (age - 60) / 5 > -ndtri(0.7 * each.any_share)
        if each.disease.sex != "both":
            has_it &= is_female == (each.disease.sex == "female")
        rows = np.flatnonzero(has_it & (n_codes < N_SLOTS))
        code = list(f"{each.disease.name}9".encode())
        next_slot = FIRST_SLOT + SLOT_WIDTH * n_codes[rows, None]
        lines[rows[:, None], next_slot + np.arange(len(code))] = code
        n_codes[rows] += 1
    return lines


def _put_numbers(lines: Array, column: str, values: Array) -> None:
    first, last = LAYOUT.columns[column]
    width = last - first + 1
    text = np.char.rjust(values.astype("S"), width).astype(f"S{width}")
    lines[:, first - 1 : last] = text.view(np.uint8).reshape(len(lines), width)
