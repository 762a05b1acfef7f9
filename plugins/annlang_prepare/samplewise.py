"""The frame that all ways to normalize share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from annlang.plugin import Floats, Mask, Transform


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
