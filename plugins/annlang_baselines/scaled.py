"""Inputs on a common scale, made piece by piece so that a wide matrix is never copied."""

from collections.abc import Iterator

import numpy as np

from annlang.plugin import Floats
from annlang.plugin.matrices import blocks
from annlang_baselines.baseline import typical_deviation


class ScaledInputs:
    """Each input, centred and divided by its deviation plus the typical one.

    One more factor makes the samples' mean squared length the square root of the number of inputs. One penalty then
    suits any units, and both a small panel (which needs a firm one) and a whole array (which does not).
    """

    def __init__(self, inputs: Floats) -> None:
        self.inputs = inputs
        self.blocks = blocks(inputs.shape[1], len(inputs), 2**21)
        self.means = inputs.mean(axis=0, dtype=np.float64).astype(np.float32)
        deviations = np.concatenate([inputs[:, columns].std(axis=0, dtype=np.float64) for columns in self.blocks])
        factors = (deviations > 0) / (deviations + typical_deviation(deviations))
        squared_length = np.sqrt(np.count_nonzero(deviations))
        self.factors = factors * np.sqrt(squared_length / (np.square(factors * deviations).sum() or 1))

    def by_block(self) -> Iterator[Floats]:
        for columns in self.blocks:
            yield (self.inputs[:, columns] - self.means[columns]) * self.factors[columns]

    def whole(self) -> Floats:
        return np.hstack(list(self.by_block()))

    def gram(self) -> Floats:
        """The samples' inner products."""
        gram = np.zeros((len(self.inputs), len(self.inputs)))
        for block in self.by_block():
            gram += block @ block.T
        return gram

    def combined(self, shares: Floats) -> Floats:
        """For each row of `shares`, that weighted sum of the scaled samples."""
        return np.hstack([shares @ block for block in self.by_block()], dtype=np.float32)
