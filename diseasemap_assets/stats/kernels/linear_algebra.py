"""Small symmetric matrices that may be singular."""

import numpy as np

from diseasemap_assets.stats.arrays import Array

from .compiler import kernel

ALIAS_TOLERANCE = 1e-11


@kernel
def partial_inverse(gram: Array, size: Array) -> tuple[Array, Array]:
    """The columns that the earlier ones do not explain, and the inverse of their block with zeros elsewhere.

    Of two aliased columns the later goes. What is left of a column is judged against `size`, the scale of the sums
    that its diagonal came from, so an infinite size leaves a column out. This is Goodnight's sweep.
    """
    n = len(gram)
    swept, is_kept = gram.copy(), np.zeros(n, np.bool_)
    for j in range(n):
        pivot = swept[j, j]
        is_kept[j] = pivot > ALIAS_TOLERANCE * size[j] and size[j] > 0
        if not is_kept[j]:
            continue
        line = swept[j].copy()
        for k in range(n):
            slope = line[k] / pivot
            for i in range(n):
                swept[k, i] -= slope * line[i]
        for k in range(n):
            swept[j, k] = swept[k, j] = line[k] / pivot
        swept[j, j] = -1 / pivot
    for j in range(n):
        for k in range(j + 1):
            swept[j, k] = swept[k, j] = -swept[j, k] if is_kept[j] and is_kept[k] else 0.0
    return is_kept, swept
