"""The compiled loops of `stats.descent`."""

import numpy as np

from diseasemap_assets.stats.arrays import Array

from .compiler import kernel

MAX_SWEEPS = 2000


@kernel
def steps_of(
    hessians: Array, gradient: Array, coef: Array, l1: Array, l2: Array, damping: Array, tolerance: float
) -> tuple[Array, Array]:
    """Each model's proximal Newton step, and its decrement."""
    steps, decrements = np.zeros_like(coef), np.empty(len(coef))
    for model in range(len(coef)):
        size = len(coef[model])
        while size and l1[model, size - 1] == np.inf and coef[model, size - 1] == 0:
            size -= 1  # the last columns are held at zero, as in a fit of the confounders alone
        hessian, added = hessians[model, :size, :size].copy(), l2[model] + damping[model]
        for j in range(size):
            hessian[j, j] += added[j]
        slope = gradient[model] + l2[model] * coef[model]
        step = _quadratic_step(hessian, slope[:size].copy(), coef[model, :size], l1[model, :size], tolerance * 1e-4)
        decrement = 0.0
        for k in np.flatnonzero(step):  # with the l1 part, which still falls where the loss has no curvature
            decrement += slope[k] * step[k] + l1[model, k] * (abs(coef[model, k] + step[k]) - abs(coef[model, k]))
        steps[model, :size], decrements[model] = step, abs(decrement)
    return steps, decrements


@kernel
def _quadratic_step(hessian: Array, slope: Array, coef: Array, l1: Array, tolerance: float) -> Array:
    """Minimise slope.d + d'Hd / 2 + sum(l1 * |coef + d|). Overwrites `hessian` and `slope`.

    Columns with no l1 penalty are eliminated first. They can be nearly collinear, as splines are, which would
    stall the coordinate descent that handles the rest.
    """
    size = len(coef)
    floor = np.abs(np.diag(hessian)) * 1e-14
    is_eliminated = np.zeros(size, np.bool_)
    for j in np.flatnonzero(l1 == 0):
        if hessian[j, j] > floor[j]:
            is_eliminated[j] = True
            for k in np.flatnonzero(~is_eliminated):
                ratio = hessian[k, j] / hessian[j, j]
                slope[k] -= ratio * slope[j]
                for i in range(size):
                    hessian[k, i] -= ratio * hessian[j, i]

    moved = coef.copy()
    penalised = np.flatnonzero((l1 > 0) & (np.diag(hessian) > floor))
    coordinate_descent(hessian, slope.copy(), moved, l1, penalised, tolerance)
    step = moved - coef
    for j in np.flatnonzero(is_eliminated)[::-1]:
        step[j] = -(slope[j] + np.sum(hessian[j] * step)) / hessian[j, j]
    return step


@kernel
def coordinate_descent(hessian: Array, slope: Array, coef: Array, l1: Array, columns: Array, tolerance: float) -> None:
    """The lasso of a quadratic over `columns`. It moves `coef`, and keeps `slope` as the gradient there."""
    for _ in range(MAX_SWEEPS):
        progress = 0.0
        for j in columns:
            pull = hessian[j, j] * coef[j] - slope[j]
            if coef[j] == 0 and abs(pull) <= l1[j]:
                continue
            best = np.sign(pull) * max(abs(pull) - l1[j], 0.0) / hessian[j, j]
            change, coef[j] = best - coef[j], best
            for k in range(len(slope)):
                slope[k] += change * hessian[j, k]
            progress += change**2 * hessian[j, j]
        if progress <= tolerance:
            break
