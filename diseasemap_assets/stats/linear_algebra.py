"""Small symmetric matrices that may be singular."""

import numpy as np

from .arrays import Array, kernel

ALIAS_TOLERANCE = 1e-11


@kernel
def independent_columns(gram: Array, size: Array) -> Array:
    """Columns that the earlier ones do not explain: of two aliased columns, the later goes.

    What is left of a column is judged against `size`, the scale of the sums that its diagonal came from.
    """
    rest = gram.copy()
    is_kept = np.zeros(len(gram), np.bool_)
    for j in range(len(gram)):
        is_kept[j] = rest[j, j] > ALIAS_TOLERANCE * size[j] and size[j] > 0
        if is_kept[j]:
            for k in range(j + 1, len(gram)):
                slope = rest[j, k] / rest[j, j]
                for i in range(k, len(gram)):
                    rest[k, i] -= slope * rest[j, i]
    return is_kept


def inverse_of_block(matrix: Array, is_kept: Array) -> Array:
    """The inverse of the kept rows and columns, with zeros elsewhere."""
    block = np.ix_(is_kept, is_kept)
    root = np.sqrt(np.diag(matrix)[is_kept])
    scale = np.outer(root, root)
    inverse = np.zeros_like(matrix)
    inverse[block] = np.linalg.inv(matrix[block] / scale) / scale
    return (inverse + inverse.T) / 2
