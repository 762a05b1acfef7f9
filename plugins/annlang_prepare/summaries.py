"""Summaries that skip missing values without copying the matrix, and transforms that see one sample at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from annlang.plugin import Floats, Mask, Transform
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


def measured(matrix: Floats) -> Iterator[tuple[int, Mask | slice, Floats]]:
    """For each sample that has values: its row, the columns of those values, and the values in double precision."""
    for row, sample in enumerate(matrix):
        missing = np.isnan(sample)
        columns = ~missing if missing.any() else slice(None)
        values = sample[columns].astype(np.float64)
        if len(values):
            yield row, columns, values


@dataclass(frozen=True, eq=False)
class Samplewise(Transform, ABC):
    """A transform that sees one sample at a time, so that no other sample in a batch can affect it."""

    def apply(self, matrix: Floats) -> Floats:
        result = np.full(matrix.shape, np.nan, np.float32)
        for row, columns, values in measured(matrix):
            result[row][columns] = self.normalized(values, columns)
        return result

    @abstractmethod
    def normalized(self, values: Floats, columns: Mask | slice) -> Floats:
        """New values for the columns that one sample has."""
