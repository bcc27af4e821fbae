"""The logistic loss of a sparse 0/1 design: for the fit on all rows and for each fold's fit, one in each lane."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from .arrays import Array
from .kernels.lane_products import as_lanes
from .kernels.lanes import N_LANES
from .kernels.linear_algebra import partial_inverse
from .kernels.logistic_loss import Rows, hessians_of, sum_by_fold, symmetric

MAX_FOLDS = N_LANES - 1
HESSIAN_ROWS, HESSIAN_ROWS_PER_COLUMN = 40_000, 50


@dataclass(frozen=True)
class IndicatorDesign:
    """Made once and shared by every disease. Rows are in order of fold."""

    rows: Rows
    first_of_fold: Array
    case_totals: Array  # fold x indicator x column: the design summed over the rows that have the indicator
    first_case: Array  # the rows that have indicator j are cases[first_case[j]:first_case[j + 1]]
    cases: Array

    @classmethod
    def of(cls, indicators: sparse.csr_array, confounders: Array, fold: Array) -> IndicatorDesign:
        if fold.max() >= MAX_FOLDS:
            raise ValueError(f"at most {MAX_FOLDS} folds are supported")
        # Rows of equal length sit together, so that the processor predicts the loops over them.
        order = np.lexsort((np.diff(indicators.indptr), fold))
        present = sparse.csr_array(indicators[order], dtype=bool)
        present.eliminate_zeros()
        present.sort_indices()
        dense = _orthogonal_basis(confounders)[order]
        edges = np.searchsorted(fold[order], np.arange(fold.max() + 2))
        folds = ((present[low:high].astype(float), dense[low:high]) for low, high in pairwise(edges))
        totals = np.array([np.c_[part.T @ own, (part.T @ part).toarray()] for part, own in folds])
        by_column = present.tocsc()
        # Rows with a rare indicator are sampled more often for Hessians, so that each column has enough.
        wanted = HESSIAN_ROWS_PER_COLUMN / np.maximum(np.diff(by_column.indptr), 1)
        least_chance = present @ np.where(wanted > HESSIAN_ROWS / len(fold), wanted, 0)
        columns = (present.indices + dense.shape[1]).astype(np.uint16)
        rows = Rows(dense, present.indptr.astype(np.uint64), columns, least_chance.astype(np.float32))
        return cls(rows, edges, totals, by_column.indptr, by_column.indices)

    @property
    def n_rows(self) -> int:
        return len(self.rows.dense)

    @property
    def counts(self) -> Array:
        return np.diff(self.first_case).astype(np.int64)

    @property
    def varies(self) -> Array:
        return (self.counts > 0) & (self.counts < self.n_rows)


def _orthogonal_basis(confounders: Array) -> Array:
    """Confounders are not penalised, so any basis gives the same fit, and this one suits single precision."""
    centred = confounders - confounders.mean(axis=0)
    gram = centred.T @ centred / len(centred)
    is_kept, _ = partial_inverse(gram, np.mean(confounders**2, axis=0))
    whitening = np.linalg.inv(np.linalg.cholesky(gram[np.ix_(is_kept, is_kept)])).T
    return np.c_[np.ones(len(centred), np.float32), (centred[:, is_kept] @ whitening).astype(np.float32)]


class LogisticLoss:
    """Minus the log-likelihood. Model 0 is trained on all rows, and model f + 1 on all but fold f.

    With `every` above 1 it is a rough copy, on the cases and every so-manyth other row, weighted up to match.
    """

    def __init__(self, design: IndicatorDesign, outcome: int, every: int = 1) -> None:
        self.rows, self.edges, self.case_totals = design.rows, design.first_of_fold, design.case_totals[:, outcome]
        n_folds = len(self.case_totals)
        self.trains_on = np.r_[np.ones((1, n_folds)), 1 - np.eye(n_folds)]  # model x run of rows
        self.rounding = 1e-6 * (design.counts[outcome] + np.sqrt(design.n_rows))
        n_beside_cases = self.case_totals[:, design.rows.dense.shape[1] :].sum()
        self.rate = HESSIAN_ROWS / n_beside_cases if design.n_rows > HESSIAN_ROWS else np.inf
        if every > 1:
            cases = design.cases[design.first_case[outcome] : design.first_case[outcome + 1]]
            controls = np.setdiff1d(np.arange(0, design.n_rows, every), cases, assume_unique=True)
            self.rows = design.rows.take(np.r_[cases, controls])
            case_edges = np.searchsorted(cases, self.edges[:-1])
            control_edges = len(cases) + np.searchsorted(controls, self.edges)
            self.edges = np.r_[case_edges, control_edges]
            self.trains_on = np.c_[self.trains_on, every * self.trains_on]
            self.case_totals = np.r_[self.case_totals, 0 * self.case_totals]

    def evaluate(self, coef: Array) -> tuple[Array, Array]:
        lanes = as_lanes(coef)
        values, gradients = sum_by_fold(self.rows, self.edges, lanes)
        self._values = (values - self.case_totals @ lanes)[:, : len(coef)]
        self._gradients = (gradients - self.case_totals[:, :, None])[:, :, : len(coef)]
        training_values = np.einsum("mf,fm->m", self.trains_on, self._values)
        training_gradients = np.einsum("mf,fjm->mj", self.trains_on, self._gradients, order="C")
        return training_values, training_gradients

    def held_out(self) -> tuple[float, Array]:
        """At the last point evaluated: the loss of every fold under the model that left it out, and the gradients."""
        folds = np.arange(len(self._values))
        return float(self._values[folds, folds + 1].sum()), self._gradients[folds, :, folds + 1]

    def curvature(self, coef: Array) -> Array:
        lower = hessians_of(self.rows, self.edges, as_lanes(coef), as_lanes(self.trains_on), self.rate)
        self.rate *= 1.5  # a fit that keeps asking ends up with exact Hessians
        return symmetric(lower, len(coef))
