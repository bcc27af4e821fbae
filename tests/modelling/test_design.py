"""A design that is learned from some people applies to others."""

import numpy as np
import polars as pl
from numpy.testing import assert_allclose

from diseasemap_assets.cohort.variables import key
from diseasemap_assets.modelling.design import Design, Tertiles, adjustments, encoding_of


def people(**variables):
    n = len(next(iter(variables.values())))
    return pl.DataFrame({key(name): values for name, values in variables.items()}).with_columns(
        entry_age_days=pl.int_range(n) * 1000 + 15_000
    )


LEARNED_FROM = people(bmi=[20.0, 25, 30], diet=["mixed", "mixed", "vegan"], ill=[0.0, 1, 0], score=[1.0, 4, 7])


def test_new_people_get_the_remembered_means_levels_and_cuts():
    encodings = [encoding_of(name, LEARNED_FROM, {}) for name in ("bmi", "diet", "ill")]
    design = Design([*encodings, Tertiles.learn("third", key("score"), LEARNED_FROM, "1")])
    new = people(bmi=[35.0, None], diet=["vegan", "raw"], ill=[1.0, 1], score=[3.0, 5.1])
    assert design.names == ("bmi", "diet=vegan", "ill", "third=2", "third=3")
    assert_allclose(design.matrix(new), [[2, 1, 1, 0, 0], [np.nan, np.nan, 1, 0, 1]])


def test_one_person_gets_the_row_that_they_had_among_all():
    design = adjustments(LEARNED_FROM, ["bmi", "diet"], {"diet": "vegan"})
    assert design.names[-1] == "diet=mixed"
    assert_allclose(design.matrix(LEARNED_FROM[1]), design.matrix(LEARNED_FROM)[1:2])
    assert_allclose(design.matrix(LEARNED_FROM[1])[0, :4], [4 / 16, 6 / 16, 4 / 16, 1 / 16])  # Bernstein's, halfway
