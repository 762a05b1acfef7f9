"""Help with large matrices that have missing values."""

import numpy as np

from annlang.plugin.scales import LOG_SCALES, possible_scales
from annlang.plugin.values import Floats, Indices, Mask


def slices(length: int, size: float) -> list[slice]:
    """Consecutive slices of nearly equal length, none longer than `size` unless that is below 1."""
    count = -(-length // max(1, int(size)))
    return [slice(length * part // count, length * (part + 1) // count) for part in range(count)]


def blocks(count: int, length: int, values: int = 2**17) -> list[slice]:
    """Slices of `count` rows or columns of this length. By default each stays in the processor's cache."""
    return slices(count, values / max(length, 1))


def gene_means(matrix: Floats) -> tuple[Floats, Indices]:
    """Each gene's mean (0 if it has no values) and its number of values."""
    sums = np.zeros(matrix.shape[1])
    counts = np.full(matrix.shape[1], len(matrix))
    for rows in blocks(*matrix.shape):
        values = matrix[rows]
        missing = np.isnan(values)
        if missing.any():
            values = np.where(missing, 0, values)
            counts -= missing.sum(axis=0)
        sums += values.sum(axis=0, dtype=np.float64)
    return sums / np.maximum(counts, 1), counts


def looks_logged(matrix: Floats) -> bool:
    """By the likeliest of `possible_scales`."""
    return possible_scales(matrix)[0] in LOG_SCALES


def varies(matrix: Floats) -> Mask:
    """For each column, whether its known values differ."""
    return np.fmax.reduce(matrix, initial=np.nan) > np.fmin.reduce(matrix, initial=np.nan)


def running_sums(terms: Floats | Mask) -> Floats:
    """Along the last axis: the sums of the first 0, 1, 2 ... terms."""
    sums = np.zeros((*terms.shape[:-1], terms.shape[-1] + 1))
    np.cumsum(terms, axis=-1, out=sums[..., 1:])
    return sums
