"""The compiled loops of `stats.harrell`."""

import numpy as np

from diseasemap_assets.stats.arrays import Array

from .compiler import kernel


@kernel
def group(keys: Array, n_keys: int) -> tuple[Array, Array]:
    """A counting sort: the order, and where each key starts in it."""
    first = np.zeros(n_keys + 1, np.int64)
    for key in keys:
        first[key + 1] += 1
    first = np.cumsum(first)
    order, cursor = np.empty(len(keys), np.int64), first.copy()
    for row, key in enumerate(keys):
        order[cursor[key]] = row
        cursor[key] += 1
    return order, first


@kernel
def half_points(place: Array, first_row: Array, case_place: Array, first_case: Array, n_places: int) -> int:
    # A case gives 2 points to every later row placed below it and 1 to its equals. Points are kept at three
    # scales, so a row reads three numbers and a case updates three short runs.
    shift = max(1, int(np.ceil(np.log2(n_places) / 3)))
    points = np.zeros((3, n_places), np.int32)
    total = 0
    for k in range(1, len(first_row) - 1):
        for own in case_place[first_case[k - 1] : first_case[k]]:
            points[0, own] += 1
            for scale in range(3):
                cell = own >> (scale * shift)
                run = points[scale, cell >> shift << shift if scale < 2 else 0 : cell]
                for i in range(len(run)):
                    run[i] += 2
        for own in place[first_row[k] : first_row[k + 1]]:
            total += points[0, own] + points[1, own >> shift] + points[2, own >> (2 * shift)]
    return total
