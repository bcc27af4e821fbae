"""Proximal Newton descent on several penalised models at once. Cox and logistic models both use it."""

from typing import Protocol

import numpy as np

from .arrays import Array
from .kernels.descent import steps_of

MAX_STEPS, USUAL_STEPS, MAX_ATTEMPTS = 400, 25, 10
# On unpenalised standardised columns: a prior SD of 300. It moves a sound fit's penalised coefficients by about 1e-8,
# and keeps a confounder finite when some level or age has no case.
LEAST_RIDGE = 1e-5
SINGLE_PRECISION = 5e-7


class Loss(Protocol):
    """A convex loss for each row of a matrix of coefficients."""

    rounding: float  # changes in the loss below this are noise

    def evaluate(self, coef: Array) -> tuple[Array, Array]:
        """The losses and their exact gradients."""

    def curvature(self, coef: Array) -> Array:
        """Hessians. They only steer the steps, so they may be rough."""


class Descent:
    """Minimises loss + sum(l1 * |b|) + sum(l2 * b^2) / 2, and keeps its place between sets of penalties."""

    def __init__(self, loss: Loss, coef: Array, hessians: Array | None = None) -> None:
        self.loss, self.coef = loss, coef
        self.value, self.gradient = loss.evaluate(coef)
        self.hessians = loss.curvature(coef) if hessians is None else hessians
        self.curved_at, self.damping = coef, np.zeros(len(coef))

    def moved_to(self, coef: Array) -> Descent:
        """A new descent from `coef`, with this one's Hessians."""
        other = Descent(self.loss, coef, self.hessians)
        other.curved_at = self.curved_at
        return other

    def solve(self, l1: Array, l2: Array, tolerance: float, reach: float = np.inf) -> tuple[Array, Array]:
        """The optima, and whether each converged. An infinite `l1` holds its coefficient at zero.

        `tolerance` bounds the Newton decrement of the last step, which is taken without another evaluation.
        Hessians are renewed once a penalised coefficient is over `reach` from where they were made.
        """
        is_free = l1 + l2 == 0
        l2 = np.where(is_free, LEAST_RIDGE, l2)
        previous, is_fresh = np.full(len(self.coef), np.inf), False
        for n_steps in range(MAX_STEPS):
            # A fit that is still going is near separation. Along its flat directions the gradient is mostly rounding,
            # so they are damped out of the test.
            is_late = n_steps >= USUAL_STEPS
            greatest_curvature = np.einsum("mjj->mj", self.hessians).max(axis=1)
            flat = is_late * 1e-4 * greatest_curvature
            step, decrement = steps_of(self.hessians, self.gradient, self.coef, l1, l2, flat, tolerance)
            is_done = decrement <= tolerance * (100 if is_late else 1) + self._noise()
            is_stale = np.abs(self.coef - self.curved_at)[~is_free].max(initial=0) > reach
            if is_done.all() and not is_stale:
                break
            is_slow = ~is_done & (decrement > previous / 10)
            if not is_fresh and (is_stale or is_slow.any()):
                self.hessians, self.curved_at, is_fresh = self.loss.curvature(self.coef), self.coef, True
                continue
            self._move(None if is_late else step, l1, l2, is_free, tolerance)
            previous, is_fresh = decrement, False
        return self._after(np.where(is_done[:, None], step, 0), is_free), is_done

    def predict(self, l1: Array, l2: Array, tolerance: float) -> Array:
        """The optima of the quadratic expansion about the last point evaluated. It costs no pass over the data."""
        is_free = l1 + l2 == 0
        l2 = np.where(is_free, LEAST_RIDGE, l2)
        step, _ = steps_of(self.hessians, self.gradient, self.coef, l1, l2, 0 * self.damping, tolerance)
        return self._after(step, is_free)

    def _after(self, step: Array, is_free: Array) -> Array:
        """A step that is not checked on the data. Where there is no curvature it could be of any length."""
        moved = self.coef + step
        growth = np.where(is_free, 1.0, np.maximum(np.abs(moved) - np.abs(self.coef), 1.0))
        return moved - np.sign(moved) * (growth - 1 - np.log(growth))

    def _noise(self) -> Array:
        """The decrement that rounding the coefficients to single precision leaves."""
        return np.einsum("mjj,mj->m", self.hessians, (SINGLE_PRECISION * self.coef) ** 2).clip(0)

    def _move(self, step: Array | None, l1: Array, l2: Array, is_free: Array, tolerance: float) -> None:
        """Take the step, shortened and damped (Levenberg-Marquardt) for each model that it would make worse."""

        def penalty(coef: Array) -> Array:
            return np.sum(np.where(coef == 0, 0, l1) * np.abs(coef) + l2 * coef**2 / 2, axis=1)

        to_beat = self.value + penalty(self.coef) + self.loss.rounding + 3 * np.sqrt(self._noise())
        for attempt in range(MAX_ATTEMPTS):
            if step is None or self.damping.any():
                step = steps_of(self.hessians, self.gradient, self.coef, l1, l2, self.damping, tolerance)[0]
            # Newton's step in a log hazard or log odds overshoots by about an exponential.
            longest = np.maximum(np.abs(step * ~is_free).max(axis=1, keepdims=True), 1.0)
            coef = self.coef + step * (1 + np.log(longest)) / longest
            value, gradient = self.loss.evaluate(coef)
            is_worse = ~(value + penalty(coef) <= to_beat)
            if not is_worse.any():
                self.coef, self.value, self.gradient = coef, value, gradient
                self.damping = np.where(self.damping < LEAST_RIDGE / 10, 0, self.damping / 5)
                return
            self.damping[is_worse] = np.maximum(self.damping[is_worse] * 4 ** (attempt + 1), 1e-3)
        self.loss.evaluate(self.coef)
