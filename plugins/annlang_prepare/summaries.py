"""Summaries that skip missing values, raise no warning and make no copy of the matrix."""

import numpy as np

from annlang.plugin import Floats
from annlang.plugin.matrices import blocks, gene_means


def lowest(matrix: Floats) -> float:
    return float(np.fmin.reduce(matrix, axis=None, initial=np.inf))


def highest(matrix: Floats) -> float:
    return float(np.fmax.reduce(matrix, axis=None, initial=-np.inf))


def ordered_pair(values: Floats, first: int, last: int) -> tuple[float, float]:
    """The values at two places of the ascending order. NumPy's selection is vectorised only for one place at a time."""
    arranged = np.partition(values, first)
    low, rest = arranged[first], arranged[first:]
    rest.partition(last - first)
    return float(low), float(arranged[last])


def gene_variances(matrix: Floats) -> Floats:
    """Each gene's sample variance. It is exactly 0 where the values differ only by rounding."""
    means, counts = gene_means(matrix)
    squares = np.zeros(matrix.shape[1])
    for rows in blocks(*matrix.shape):
        deviations = matrix[rows] - means
        deviations[np.isnan(deviations)] = 0
        squares += np.einsum("sg,sg->g", deviations, deviations)
    variances = squares / np.maximum(counts - 1, 1)
    return np.where(variances > (np.finfo(np.float32).eps * means) ** 2, variances, 0)
