"""Summaries that skip missing values, raise no warning and make no copy of the matrix."""

from collections.abc import Iterator

import numpy as np

from annlang.plugin import Floats, Indices

VALUES_PER_BLOCK = 2**17  # small enough to stay in the processor's cache


def row_blocks(matrix: Floats) -> Iterator[slice]:
    step = max(1, VALUES_PER_BLOCK // max(matrix.shape[1], 1))
    return (slice(start, start + step) for start in range(0, len(matrix), step))


def lowest(matrix: Floats) -> float:
    return float(np.fmin.reduce(matrix, axis=None, initial=np.inf))


def highest(matrix: Floats) -> float:
    return float(np.fmax.reduce(matrix, axis=None, initial=-np.inf))


def gene_means(matrix: Floats) -> tuple[Floats, Indices]:
    """Each gene's mean (0 if it has no values) and its number of values."""
    sums = np.zeros(matrix.shape[1])
    counts = np.full(matrix.shape[1], len(matrix))
    for rows in row_blocks(matrix):
        values = matrix[rows]
        missing = np.isnan(values)
        if missing.any():
            values = np.where(missing, 0, values)
            counts -= missing.sum(axis=0)
        sums += values.sum(axis=0, dtype=np.float64)
    return sums / np.maximum(counts, 1), counts


def gene_variances(matrix: Floats) -> Floats:
    """Each gene's sample variance. It is exactly 0 where the values differ only by rounding."""
    means, counts = gene_means(matrix)
    squares = np.zeros(matrix.shape[1])
    for rows in row_blocks(matrix):
        deviations = matrix[rows] - means
        deviations[np.isnan(deviations)] = 0
        squares += np.einsum("sg,sg->g", deviations, deviations)
    variances = squares / np.maximum(counts - 1, 1)
    return np.where(variances > (np.finfo(np.float32).eps * means) ** 2, variances, 0)
