"""Help with large matrices that have missing values."""

import numpy as np

from annlang.plugin.values import Floats, Indices, Mask

LARGEST_LOG = 32  # a log2 beyond this is more than any instrument measures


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
    """Unlogged values are large, or whole counts, or positive with a long upper tail."""
    values = matrix[:: max(1, matrix.size // 200_000)]
    values = values[~np.isnan(values)]
    if not values.any():
        return True
    middle, high, highest = np.quantile(values[values != 0], [0.5, 0.99, 1])
    counts = values.min() >= 0 and (values == values.round()).all()
    long_tail = values.min() > 0 and high > 3 * middle and highest > 1.75 * high
    return not (high > LARGEST_LOG or counts or long_tail)


def varies(matrix: Floats) -> Mask:
    """For each column, whether its known values differ."""
    return np.fmax.reduce(matrix, initial=np.nan) > np.fmin.reduce(matrix, initial=np.nan)


def running_sums(terms: Floats | Mask) -> Floats:
    """Along the last axis: the sums of the first 0, 1, 2 ... terms."""
    sums = np.zeros((*terms.shape[:-1], terms.shape[-1] + 1))
    np.cumsum(terms, axis=-1, out=sums[..., 1:])
    return sums
