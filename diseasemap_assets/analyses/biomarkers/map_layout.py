"""Places the map's points and names, in pixels, so that none lies on another."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from diseasemap_assets.stats.arrays import Array

SIZE, MARGIN = np.array([680, 560]), np.array([50, 40])
SHARE_FILLED, WIDEST_SPACING = 0.07, 15
LABEL_GRID = 6


def spacing_for(n_points: int) -> float:
    return min(WIDEST_SPACING, float(np.sqrt(SHARE_FILLED * SIZE.prod() / n_points)))


def apart(points: Array) -> Array:
    """Each point takes a cell of its own in a honeycomb, with the least movement in all."""
    low, extent = points.min(axis=0), np.ptp(points, axis=0)
    wanted = MARGIN + (points - low) / np.where(extent > 0, extent, 1) * (SIZE - 2 * MARGIN)
    spacing = spacing_for(len(points))
    rows = np.arange(spacing, SIZE[1] - spacing, spacing * np.sqrt(3) / 2)
    columns = np.arange(spacing, SIZE[0] - 1.5 * spacing, spacing)
    cells = np.array([(x + spacing / 2 * (row % 2), y) for row, y in enumerate(rows) for x in columns])
    return cells[linear_sum_assignment(cdist(wanted, cells, "sqeuclidean"))[1]]


def label_places(
    points: Array, groups: Sequence[Array], sizes: Sequence[Sequence[Array]]
) -> Iterator[tuple[Array, int]]:
    """For each group of points, the middle of its label, and which of its `sizes` of label has room there.

    A label takes the free place that is nearest to its group. A smaller one is taken only if it is much nearer.
    """
    grid = np.stack(np.meshgrid(*(np.arange(0, side, LABEL_GRID) for side in SIZE)), axis=-1).reshape(-1, 2)
    taken = [(point, np.full(2, spacing_for(len(points)) / 2 + 1)) for point in points]
    for group, choices in zip(groups, sizes, strict=True):
        middles, halves = map(np.array, zip(*taken, strict=True))
        costs = []
        for choice, size in enumerate(choices):
            is_free = ((grid >= size / 2) & (grid <= SIZE - size / 2)).all(axis=1)
            for middle, half in zip(middles, halves + size / 2, strict=True):
                is_free &= (abs(grid[:, 0] - middle[0]) >= half[0]) | (abs(grid[:, 1] - middle[1]) >= half[1])
            offset = abs(grid - np.median(group, axis=0))
            distance = np.hypot(*np.maximum(offset - size / 2, 0).T) + 0.1 * np.hypot(*offset.T)
            costs.append(np.where(is_free, distance + 70 * choice, np.inf))
        best_choice, place = divmod(int(np.argmin(costs)), len(grid))
        taken.append((grid[place], choices[best_choice] / 2 + 2))
        yield grid[place], best_choice
